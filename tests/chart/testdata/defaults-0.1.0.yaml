# The default values of chart 0.1.0, which `helm upgrade --reuse-values` keeps.
name: null
profile: standard
image:
  repository: null
  tag: latest
  digest: null
  pullPolicy: null
imagePullSecrets: []
command: []
args: []
ports:
  http: 8080
  grpc: null
resources: {}
config:
  mountPath: /etc/xihan
  files: []
  contents: {}
  harmlessKeys: []
  existingConfigMap: null
  watch: false
environment: {}
extraEnv: []
envFrom: []
bindings: {}
probes:
  startupSeconds: 60
  startupPeriodSeconds: null
  periodSeconds: 10
  timeoutSeconds: 2
shutdown:
  graceSeconds: 30
  drainDelaySeconds: null
  preStopSeconds: 0
leader:
  lease: null
  watch: true
replicas: 1
scaling:
  min: null
  max: null
  cpuPercent: null
  metrics: []
  behavior: {}
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 0
    maxSurge: 25%
minReadySeconds: 0
revisionHistoryLimit: 10
podDisruptionBudget:
  enabled: true
  minAvailable: null
  maxUnavailable: null
  unhealthyPodEvictionPolicy: AlwaysAllow
service:
  type: ClusterIP
  port: null
  grpcPort: null
  nodePort: null
  externalTrafficPolicy: null
  loadBalancerSourceRanges: []
  annotations: {}
ingress:
  enabled: false
  className: null
  hosts: []
  tls: []
  annotations: {}
httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  rules: []
  annotations: {}
grpcRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  rules: []
  annotations: {}
networkPolicy:
  enabled: false
  from: []
  extraIngress: []
  egress: null
  apiServerPorts: [443, 6443]
  apiServerCIDRs: []
serviceMonitor:
  enabled: false
  path: /metrics
  interval: null
  scrapeTimeout: null
  labels: {}
  relabelings: []
  metricRelabelings: []
serviceAccount:
  create: true
  name: null
  automount: false
  annotations: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
podLabels: {}
podAnnotations: {}
commonLabels: {}
commonAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: null
priorityClassName: null
initContainers: []
sidecars: []
tmpVolume: {}
extraVolumes: []
extraVolumeMounts: []
extraObjects: []
tests:
  image: busybox:1.37.0
