image:
  # Required. Build deploy/docker/Dockerfile, and push it where your cluster can pull it.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# The API behind the proxy, such as https://api.openai.com. Required unless `config` has upstreams.
upstream: ""

# The text of shapegate.toml. A change to it or to `files` reaches running pods with no restart.
config: ""
# Files beside it, such as schemas, as name: text. Names cannot have folders.
files: {}
# The source of a volume that holds NAME.wasm files, such as `configMap: {name: plugins}`.
plugins: {}

tls:
  # A Secret of type kubernetes.io/tls. With it, apps connect over HTTPS.
  secretName: ""

console:
  # A Secret whose key `token` opens the console. Without one, the console is closed.
  secretName: ""

# More variables, as in a container's `env`.
env: []

replicas: 3
autoscaling:
  # Takes the place of `replicas`. It needs the cluster's metrics server.
  enabled: false
  minReplicas: 3
  maxReplicas: 12
  # Of the CPU request.
  cpuPercent: 70
# How many pods may be evicted at once.
maxUnavailable: 1

# How long a stopping pod still takes requests, while the cluster's load balancers forget it.
preStopSeconds: 10

resources:
  requests:
    cpu: 500m
    memory: 256Mi
  limits:
    # The default of limits.buffered follows this, so that overload ends in a 503 and not in a killed pod.
    memory: 2Gi
# Room for the journal and compiled plugins, which last as long as the pod.
dataSize: 2Gi

service:
  type: ClusterIP
  port: 8700
  annotations: {}

serviceMonitor:
  # For the Prometheus Operator.
  enabled: false
  interval: 15s
  labels: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
