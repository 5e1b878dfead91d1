image:
  # Where you have pushed the image that `./dev package` writes.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullSecrets: []

# True lets the collector cordon faulty nodes, within the limits of [drain].
cordon: false

# A Secret with the entries `key` and `token`, each as `ibmedic keygen` writes it. By default, the
# chart makes one.
existingSecret: ""

# More of ibmedic.toml, as in {probes: {traffic_class: 106}}.
settings: {}

agent:
  nodeSelector: {}
  # A faulty node must stay watched, whoever has tainted it.
  tolerations:
    - operator: Exists
  # Only a privileged container may open /dev/infiniband, unless a device plugin's resource is among
  # its limits.
  privileged: true
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}

collector:
  nodeSelector: {}
  tolerations: []
  # True makes it privileged, so that it can sweep the InfiniBand fabric that its node is on.
  sweep: false
  storage: 2Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
