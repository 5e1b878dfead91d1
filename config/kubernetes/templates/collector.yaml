apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-collector
  labels: {{- include "ibmedic.labels" . | nindent 4 }}
spec:
  # A proxy in between could hide the agents' addresses.
  clusterIP: None
  selector: {{- include "ibmedic.labels" . | nindent 4 }}
    app.kubernetes.io/component: collector
  ports:
    - {name: http, port: 19470}
    - {name: agents, port: 19472}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-collector
  labels: {{- include "ibmedic.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-collector
  selector:
    matchLabels: {{- include "ibmedic.labels" . | nindent 6 }}
      app.kubernetes.io/component: collector
  template:
    metadata:
      labels: {{- include "ibmedic.labels" . | nindent 8 }}
        app.kubernetes.io/component: collector
      annotations:
        ibmedic/settings: {{ include "ibmedic.settings" . | sha256sum }}
    spec: {{- include "ibmedic.pod" . | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-collector
      nodeSelector: {{ toJson .Values.collector.nodeSelector }}
      # Were its own node cordoned, it could not come back to end that.
      tolerations: {{ append .Values.collector.tolerations (dict "key" "node.kubernetes.io/unschedulable" "operator" "Exists") | toJson }}
      securityContext: {fsGroup: 65532}
      containers:
        - name: collector
          image: {{ include "ibmedic.image" . | quote }}
          args: [collector]
          ports:
            - {name: http, containerPort: 19470}
          readinessProbe:
            tcpSocket: {port: 19470}
          resources: {{ toJson .Values.collector.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            {{- if .Values.collector.sweep }}
            privileged: true
            {{- else }}
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/ibmedic, readOnly: true}
            - {name: state, mountPath: /var/lib/ibmedic}
            - {name: scratch, mountPath: /tmp}
      volumes: {{- include "ibmedic.configVolume" . | nindent 8 }}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.collector.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.collector.storage }}}
