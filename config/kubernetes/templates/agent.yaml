apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-agent
  labels: {{- include "ibmedic.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ibmedic.labels" . | nindent 6 }}
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{- include "ibmedic.labels" . | nindent 8 }}
        app.kubernetes.io/component: agent
      annotations:
        ibmedic/settings: {{ include "ibmedic.settings" . | sha256sum }}
    spec: {{- include "ibmedic.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      containers:
        - name: agent
          image: {{ include "ibmedic.image" . | quote }}
          args: [agent]
          env:
            - name: IBMEDIC_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: agent-http, containerPort: 19471}
          resources: {{ toJson .Values.agent.resources }}
          securityContext:
            privileged: {{ .Values.agent.privileged }}
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [IPC_LOCK]}
          volumeMounts:
            - {name: config, mountPath: /etc/ibmedic, readOnly: true}
            - {name: state, mountPath: /var/lib/ibmedic}
            - {name: socket, mountPath: /run/ibmedic}
            {{- if .Values.agent.privileged }}
            # A container's own /dev would lack an adapter that comes after its start.
            - {name: devices, mountPath: /dev/infiniband}
            {{- end }}
      volumes: {{- include "ibmedic.configVolume" . | nindent 8 }}
        # The collector remembers the ports of a node that has no state.
        - {name: state, emptyDir: {}}
        - name: socket
          hostPath: {path: /run/ibmedic, type: DirectoryOrCreate}
        {{- if .Values.agent.privileged }}
        - name: devices
          hostPath: {path: /dev/infiniband, type: DirectoryOrCreate}
        {{- end }}
