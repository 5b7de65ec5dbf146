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
  enabled: true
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
  extraSpec:
    sessionAffinity: ClientIP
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
