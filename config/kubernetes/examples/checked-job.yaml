# A job that starts only where `ibmedic check` finds nothing critical. Put in your own images, and
# your device plugin's resource.
apiVersion: batch/v1
kind: Job
metadata:
  name: checked-job
spec:
  backoffLimit: 3
  template:
    spec:
      # Otherwise a failed check is tried again on the same node, for ever.
      restartPolicy: Never
      initContainers:
        - name: check
          image: ibmedic:0.1.0
          # Status 2, a check that could not be made, stops the job too.
          args: [check]
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - name: IBMEDIC_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources: &rdma
            limits: {rdma/shared: 1}
          securityContext: &locks-memory
            capabilities: {add: [IPC_LOCK]}
          # Through the agent's socket it probes peers too. Where hostPath is forbidden, leave it
          # out, and the check is of this pod's own adapters alone.
          volumeMounts:
            - {name: agent, mountPath: /run/ibmedic}
      containers:
        - name: train
          image: train:latest
          resources: *rdma
          securityContext: *locks-memory
      volumes:
        - name: agent
          hostPath: {path: /run/ibmedic, type: Directory}
