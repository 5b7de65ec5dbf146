# A xihan.app.json is a valid values file. A null means "not set", and in an overlay it removes the item.
# Comments that start with "--" become the reference in README.md and the descriptions in values.schema.json.

## Application

# -- Names every object, and is the whole selector. Unset, it is the release's name, or `<release>-<alias>` in a subchart.
name: null
# -- `minimal`, `standard` or `full`. It only becomes the label `xihan.profile`.
profile: standard
# -- What is in the image: `go` (this project's runtime), `dotnet` or `other`. Unset, it is `dotnet` for a XiHan manifest (one with `project`), and otherwise `go`.
runtime: null
image:
  # -- Without tag or digest. Unset, it is `name`.
  repository: null
  # -- Also the label `app.kubernetes.io/version`. Quote one that looks like a number.
  tag: latest
  # -- `sha256:…`, to pin the image whatever the tag points to.
  digest: null
  # -- Unset, Kubernetes pulls `latest` always and other tags once.
  pullPolicy: null
# -- Secrets for private registries, as `[{name: registry}]`.
imagePullSecrets: []
# -- Replaces the image's entrypoint. A shell here must `exec` the app, or SIGTERM never reaches it.
command: []
# -- Replaces the image's arguments. Kubernetes expands `$(VAR)` in them.
args: []
ports:
  # -- Serves requests and the probes. The runtime is told every port, so they cannot disagree.
  http: 8080
  # -- A second port, for gRPC.
  grpc: null
  # -- A private port for metrics and pprof, which no Ingress, route or load balancer reaches.
  admin: null
# -- Requests and limits. Unset, since no figure fits every app; `scaling` needs one for CPU.
resources: {}

## Configuration

config:
  # -- The whole ConfigMap is mounted here, so that edits reach running Pods.
  mountPath: /etc/xihan
  # -- File names that must have `contents`. It catches a forgotten `--set-file`.
  files: []
  # -- File name to text, kept byte for byte. A `.json` file may be a YAML map. A `null` inside such a map stays in the file.
  contents: {}
  # -- What looks like a credential and is not: whole paths such as `Paging:NextToken`, names in `environment`, or a file's name for its lines and comments.
  harmlessKeys: []
  # -- Mounts a ConfigMap that someone else manages, in place of `contents`. The chart cannot check it.
  existingConfigMap: null
  # -- Follows the ConfigMap through the API server, so an edit need not wait for the kubelet. Only for `runtime: go`. Unset, it is on with a Lease, which needs a token anyway.
  watch: null
  # -- Rolls the Pods when `contents` changes, for apps that read settings once. Old Pods keep the old files. For text files of less than 256 KiB in all.
  restartOnChange: false
  # -- Before an upgrade changes the files, the new image checks them in a hook Job. Only for `runtime: go`.
  check: true
  # -- The check's deadline. It includes waiting for a node and pulling the image.
  checkTimeoutSeconds: 120
# -- Variable name to text, which the process sees exactly. `A__B` overrides the setting `A:B` of every file.
environment: {}
# -- Kubernetes `env` entries, for `valueFrom` and `$(VAR)`.
extraEnv: []
# -- Kubernetes `envFrom` entries. The chart's own variables win over them.
envFrom: []
# -- Name to `{type, secret, defaultMode}`, all optional. Mounts the Secret (`<name>-<binding>` by default) at `/bindings/<binding>`. You create it, so that no credential passes through Helm.
bindings: {}

## Lifecycle

probes:
  # -- How long the app may take to start before it is restarted.
  startupSeconds: 60
  # -- At 1, a fast app is Ready in 2 s instead of 11 s. Unset, it is `periodSeconds`.
  startupPeriodSeconds: null
  # -- Between readiness probes, and between liveness probes. Three failures in a row count.
  periodSeconds: 10
  # -- For each probe's answer.
  timeoutSeconds: 2
  # -- The startup probe's path, on the port `http`.
  startupPath: /health/startup
  # -- The readiness probe's path.
  readinessPath: /health/ready
  # -- The liveness probe's path.
  livenessPath: /health/live
shutdown:
  # -- The app's whole time to stop. The Pod gets 5 s more, so the kubelet never kills an app that keeps to it.
  graceSeconds: 30
  # -- How long requests are still served after SIGTERM, while endpoints catch up. At most half of `graceSeconds`. Unset, the runtime chooses.
  drainDelaySeconds: null
  # -- A sleep before SIGTERM, which is added to the Pod's termination period. Unset, `runtime: go` has none, and other images sleep 3 s of the 5 s margin.
  preStopSeconds: null
leader:
  # -- Elects a leader on a Lease. The app creates it, so an upgrade never resets it. Unset, it is on if `lease` is set.
  enabled: null
  # -- The Lease's name, which no other app in the namespace may use. Unset, it is `name`.
  lease: null
  # -- Lets followers watch the Lease. Without it they poll.
  watch: true

## Scale and rollout

# -- `0` parks the app. It is unused under `scaling`.
replicas: 1
scaling:
  # -- Leaves the count to an outside autoscaler, such as KEDA.
  external: false
  # -- With `max`, adds a HorizontalPodAutoscaler. Best set from the first install: adding it later drops to one Pod for a moment.
  min: null
  # -- At least `min`.
  max: null
  # -- Target use of the CPU request. Unset, it is 70. `0` scales on `metrics` alone.
  cpuPercent: null
  # -- Autoscaler metrics beside CPU.
  metrics: []
  # -- The autoscaler's `behavior`.
  behavior: {}
strategy:
  # -- `RollingUpdate`, or `Recreate` where two versions must never run together.
  type: RollingUpdate
  rollingUpdate:
    # -- Zero, so that an old Pod stops only once its replacement is Ready.
    maxUnavailable: 0
    # -- Extra Pods during a rollout.
    maxSurge: 25%
# -- How long a new Pod must stay Ready before the rollout goes on.
minReadySeconds: 0
# -- How long a rollout may make no progress before it counts as failed. Unset, it is 540 s more than `probes.startupSeconds` and `minReadySeconds`, and at least 600.
progressDeadlineSeconds: null
# -- Old ReplicaSets to keep. `helm rollback` needs none.
revisionHistoryLimit: 10
podDisruptionBudget:
  # -- The budget exists with at least two replicas, or when you set a figure below. On a single Pod it would block node drains.
  enabled: true
  # -- A number or a percentage. With neither this nor `maxUnavailable`, it is 1; under `scaling.external`, `maxUnavailable` is.
  minAvailable: null
  # -- In place of `minAvailable`.
  maxUnavailable: null
  # -- So that a crashing Pod never blocks a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow

## Traffic

service:
  # -- `ClusterIP`, `NodePort` or `LoadBalancer`.
  type: ClusterIP
  # -- The Service's `http` port. Unset, it is `ports.http`.
  port: null
  # -- The Service's `grpc` port. Unset, it is `ports.grpc`.
  grpcPort: null
  # -- More Kubernetes Service ports, such as a sidecar's. Each needs a `name`. The NetworkPolicy admits them too.
  extraPorts: []
  # -- A fixed node port for `http`. Not for `ClusterIP`.
  nodePort: null
  # -- `Local` keeps the client's address. Not for `ClusterIP`.
  externalTrafficPolicy: null
  # -- The CIDRs that may reach a `LoadBalancer`.
  loadBalancerSourceRanges: []
  # -- Any other field of the Service's spec, such as `loadBalancerClass`, `ipFamilyPolicy` or `sessionAffinity`.
  extraSpec: {}
  # -- For a cloud's load balancer, for instance.
  annotations: {}
ingress:
  # -- Adds an Ingress.
  enabled: false
  # -- Unset, the cluster's default class applies.
  className: null
  # -- Entries of `{host, paths: [{path, pathType, port, backend}]}`. By default a host sends the prefix `/` to the port `http`. `port` names a port of the Service; `backend` is any other Ingress backend.
  hosts: []
  # -- The Ingress's `tls` entries.
  tls: []
  # -- For the ingress controller or cert-manager.
  annotations: {}
httpRoute:
  # -- Adds a Gateway API HTTPRoute.
  enabled: false
  # -- The Gateways to attach to.
  parentRefs: []
  # -- Empty, the listener's host names apply.
  hostnames: []
  # -- Route rules. One without `backendRefs` goes to this Service, unless it redirects. Empty, every request does.
  rules: []
  # -- For the HTTPRoute.
  annotations: {}
grpcRoute:
  # -- Adds a Gateway API GRPCRoute. It needs `ports.grpc`.
  enabled: false
  # -- The Gateways to attach to.
  parentRefs: []
  # -- Empty, the listener's host names apply.
  hostnames: []
  # -- Route rules. One without `backendRefs` goes to this Service. Empty, every call does.
  rules: []
  # -- For the GRPCRoute.
  annotations: {}
networkPolicy:
  # -- Adds a NetworkPolicy that admits only the app's ports.
  enabled: false
  # -- The peers that may call. Empty, they are the Pods of this namespace. The `helm test` Pod always may.
  from: []
  # -- The peers that may reach `ports.admin`, such as Prometheus. Empty, they are those of `from`.
  adminFrom: []
  # -- More ingress rules.
  extraIngress: []
  # -- Unset, egress is open. Any list, even `[]`, limits it to these rules, DNS, and the API server if the Pod has a token.
  egress: null
  # -- The ports of the API server's endpoints. A policy sees those, not the `kubernetes` Service's.
  apiServerPorts: [443, 6443]
  # -- The addresses of those endpoints. Empty, the ports above are open to any address.
  apiServerCIDRs: []
serviceMonitor:
  # -- Adds a Prometheus Operator ServiceMonitor for `ports.admin`, or else for the port `http`, whose path must then not be public.
  enabled: false
  # -- Where the runtime's metrics package serves.
  path: /metrics
  # -- With no `ports.admin`, lets an Ingress, a route or a load balancer reach `path`, as an internal one may.
  allowExposed: false
  # -- Such as `30s`. Unset, Prometheus's own applies.
  interval: null
  # -- Unset, Prometheus's own applies.
  scrapeTimeout: null
  # -- The labels by which your Prometheus selects ServiceMonitors.
  labels: {}
  # -- Applied to the target.
  relabelings: []
  # -- Applied to the samples.
  metricRelabelings: []

## Identity and security

serviceAccount:
  # -- False uses an existing account. The Roles for `leader` and `config.watch` are still bound to it.
  create: true
  # -- Unset, a created account is called `name`.
  name: null
  # -- Mounts an API token for the app's own use. `leader` and `config.watch` get one anyway.
  automount: false
  # -- For cloud workload identity, for instance.
  annotations: {}
# -- Passes the `restricted` Pod Security level. Add `runAsUser` if the image has no numeric non-root user.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# -- For the app, and field by field the default for init containers and sidecars.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

## Pod

# -- For the Pods. The selector, `app.kubernetes.io/name`, cannot be overridden.
podLabels: {}
# -- For the Pods.
podAnnotations: {}
# -- For the Pods and every object but `extraObjects`.
commonLabels: {}
# -- For every object but `extraObjects`.
commonAnnotations: {}
# -- Also applies to the `helm test` Pod.
nodeSelector: {}
# -- Also apply to the `helm test` Pod. Unless one covers it, a Pod leaves an unreachable or not-ready node after 20 s.
tolerations: []
# -- The Pods' `affinity`.
affinity: {}
# -- Unset, replicas prefer different nodes and zones; `[]` turns that off. An entry without `labelSelector` selects this app.
topologySpreadConstraints: null
# -- An existing PriorityClass.
priorityClassName: null
# -- Containers that run to their end, in order, before the app starts. One with no `image` is the app itself, as in `{name: migrate, args: [migrate]}`; the sidecars start before the first of those.
initContainers: []
# -- Containers beside the app. They start before it and stop after it, so a proxy outlives the drain.
sidecars: []
# -- Options of the emptyDir at `/tmp`, the only writable path, such as `sizeLimit`.
tmpVolume: {}
# -- Volumes beside `tmp`, `config` and `binding-<binding>`.
extraVolumes: []
# -- Mounts for the app's container.
extraVolumeMounts: []
# -- Any other field of the Pod's spec, such as `hostAliases`, `dnsConfig`, `runtimeClassName` or `hostNetwork`.
extraPodSpec: {}

## Other

# -- Lets OpenShift choose the test Pod's user, and opens its DNS port 5353 in limited egress. Unset, the cluster's API groups tell.
openShift: null
# -- Whole Kubernetes objects, installed as they are. They are not templates.
extraObjects: []
tests:
  # -- The image of the `helm test` Pod. It needs `sh`, `sleep`, `timeout` and `wget`.
  image: busybox:1.37.0
