# docs/chart.md
initContainers:
  - {name: migrate, args: [migrate]}
---
# docs/chart.md
tolerations:
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
---
# docs/chart.md
ports: {grpc: 8081, admin: 9090}
ingress:
  enabled: true
  hosts: [{host: shop.example.com}]
  tls: [{hosts: [shop.example.com], secretName: shop-tls}]
httpRoute: {enabled: true, parentRefs: [{name: edge}], hostnames: [shop.example.com]}
grpcRoute: {enabled: true, parentRefs: [{name: edge}], hostnames: [rpc.example.com]}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
---
# docs/chart.md
service:
  extraPorts: [{name: auth, port: 80, targetPort: 4180}]
ingress:
  enabled: true
  hosts:
    - host: shop.example.com
      paths:
        - {path: /, port: auth}
        - {path: /static, backend: {service: {name: assets, port: {number: 80}}}}
---
# docs/chart.md
ports: {admin: 9090}
networkPolicy:
  enabled: true
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  adminFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  egress:
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: db}}}]
  apiServerPorts: [6443]
  apiServerCIDRs: [10.0.0.10/32]
---
# docs/configuration.md
bindings:
  db: {type: postgresql} # the Secret <name>-db; `secret` names another
---
# docs/first-service.md
image:
  repository: localhost/hello
  tag: dev
replicas: 2
probes:
  startupPeriodSeconds: 1
leader:
  lease: hello-scheduler # without it the app refuses to start, since both Pods would run the job
config:
  contents:
    appsettings.json:
      Hello:
        Greeting: Hello from the cluster
---
# docs/jobs.md
config:
  contents:
    appsettings.Production.json:
      XiHan:
        Jobs:
          invoices:
            Suspend: true
            Schedule: 0 4 * * * # or "every 10m"
            Zone: Europe/Paris
---
# docs/recipes.md
initContainers:
  - name: migrate
    args: [migrate]
---
# charts/xihan-app/ci/minimal-values.yaml
# One Pod with no API access.
name: minimal
image:
  repository: localhost/xihan-sample
  tag: dev
  pullPolicy: Never
tests:
  image: localhost/xihan-busybox:dev
probes:
  startupPeriodSeconds: 1
environment:
  XiHan__Scheduling__AllowInProcessElection: "true"
---
# charts/xihan-app/ci/contract-values.yaml
# Everything that xihan.app.json describes, and the additions that the runtime follows.
name: contract
image:
  repository: localhost/xihan-sample
  tag: dev
  pullPolicy: Never
tests:
  image: localhost/xihan-busybox:dev
probes:
  startupPeriodSeconds: 1
profile: full
ports:
  grpc: 8081
config:
  watch: true
  files: [appsettings.Production.json]
  contents:
    appsettings.Production.json:
      Sample:
        Banner: Hello from the ConfigMap
bindings:
  db:
    type: connection:relational
shutdown:
  graceSeconds: 25
  drainDelaySeconds: 1
resources:
  requests: {cpu: 20m, memory: 32Mi}
  limits: {memory: 128Mi}
scaling:
  min: 2
  max: 4
leader:
  lease: contract-scheduler
extraObjects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: contract-db
    stringData:
      type: connection:relational
      uri: postgres://db.example/app
---
# charts/xihan-app/ci/platform-values.yaml
# The platform options that need no CRD.
name: platform
image:
  repository: localhost/xihan-sample
  tag: dev
  pullPolicy: Never
tests:
  image: localhost/xihan-busybox:dev
probes:
  startupPeriodSeconds: 1
imagePullSecrets:
  - name: registry
args: ["--Sample:Banner=Hello from $(NODE)"]
replicas: 2
ports:
  admin: 9090
config:
  restartOnChange: true
  contents:
    appsettings.Production.json:
      Sample:
        Banner: Hello from the Pod template
shutdown:
  drainDelaySeconds: 0
  preStopSeconds: 1
leader:
  lease: platform-scheduler
  watch: false
extraEnv:
  - name: NODE
    valueFrom:
      fieldRef:
        fieldPath: spec.nodeName
envFrom:
  - secretRef:
      name: overrides
      optional: true
strategy:
  rollingUpdate:
    maxSurge: 0
    maxUnavailable: 1
podDisruptionBudget:
  maxUnavailable: 50%
service:
  type: NodePort
  port: 80
  extraPorts:
    - {name: proxy, port: 4180}
  externalTrafficPolicy: Local
  annotations:
    example.com/tier: edge
ingress:
  enabled: true
  className: example
  hosts:
    - host: app.example.com
  tls:
    - hosts: [app.example.com]
      secretName: app-tls
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: ingress
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: db
serviceAccount:
  annotations:
    example.com/role: reader
podSecurityContext:
  fsGroup: 65532
commonLabels:
  team: payments
commonAnnotations:
  example.com/owner: payments
podLabels:
  tier: web
podAnnotations:
  example.com/scrape: "true"
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: spot, operator: Exists}
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference:
          matchExpressions:
            - {key: spot, operator: DoesNotExist}
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
initContainers:
  - name: prepare
    image: localhost/xihan-busybox:dev
    command: [sh, -c, echo ready > /cache/state]
    volumeMounts:
      - {name: cache, mountPath: /cache}
sidecars:
  - name: idle
    image: localhost/xihan-busybox:dev
    command: [sh, -c, "trap exit TERM; while sleep 1; do :; done"]
tmpVolume:
  sizeLimit: 16Mi
extraVolumes:
  - name: cache
    emptyDir: {}
extraVolumeMounts:
  - {name: cache, mountPath: /cache, readOnly: true}
extraPodSpec:
  enableServiceLinks: false
  hostAliases:
    - {ip: 192.0.2.1, hostnames: [db.example]}
---
# sample/values.yaml
name: sample

image:
  repository: localhost/xihan-sample
  tag: dev
  pullPolicy: IfNotPresent

replicas: 2

shutdown:
  graceSeconds: 25

leader:
  lease: sample-scheduler

config:
  contents:
    appsettings.Production.json:
      Sample:
        Banner: Hello from the ConfigMap

resources:
  requests:
    cpu: 50m
    memory: 32Mi
  limits:
    memory: 128Mi
---
# tests/billing/values.yaml
name: billing

image:
  repository: localhost/xihan-billing
  tag: v1

replicas: 2

ports:
  admin: 9090

# The Secret billing-db, with the key "uri".
bindings:
  db:
    type: postgresql

initContainers:
  - name: migrate
    args: [migrate]

leader:
  lease: billing-scheduler

config:
  contents:
    appsettings.json:
      Billing:
        Tariff: standard
        TaxPercent: 19

ingress:
  enabled: true
  hosts:
    - host: billing.example.com

probes:
  startupPeriodSeconds: 1

resources:
  requests:
    cpu: 50m
    memory: 32Mi
  limits:
    memory: 128Mi
