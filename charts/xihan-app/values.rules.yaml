# The source of values.schema.json. Run `make generate` after a change.
#
# A rule is a JSON Schema, or the name of one: a definition below, a Kubernetes type, or []name for a list.
# A value is required if it has a default that the templates need: Helm deletes the default under a null, even under a bare `probes:`.
# The generator closes each object that has properties, admits null for each property that is not required, and takes descriptions from values.yaml.
required: [profile, image, ports, probes, shutdown, strategy, podDisruptionBudget, service, serviceAccount, podSecurityContext, securityContext, tests]
properties:
  $schema: {type: string, description: Of a XiHan manifest. Unused.}
  project: {type: string, description: Of a XiHan manifest. It makes dotnet the default runtime.}
  build:
    properties:
      context: {type: string, description: Of a XiHan manifest. Unused.}
  global: {type: object, description: Of a parent chart. Unused.}
  enabled: {type: boolean, description: For a parent chart's condition.}
  name: {type: string, pattern: '^([a-z]([a-z0-9-]*[a-z0-9])?)?$', maxLength: 63}
  profile: {enum: [minimal, standard, full]}
  runtime: {enum: [go, dotnet, other]}
  image:
    required: [tag]
    properties:
      repository: {type: string, pattern: '^[A-Za-z0-9][\w.-]*((:\d+)?(/[\w.-]+)+)?$'}
      tag: {type: &text [string, number, boolean], pattern: '^\w[\w.-]*(@sha256:[0-9a-f]{64})?$', maxLength: 200}
      digest: {type: string, pattern: '^sha256:[0-9a-f]+$', minLength: 71, maxLength: 71}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
      aot: {type: boolean, description: Of a XiHan manifest. Unused.}
  imagePullSecrets: '[]core.LocalObjectReference'
  command: '[]string'
  args: '[]string'
  ports:
    required: [http]
    properties:
      http: port
      grpc: port
      admin: port
  resources: core.ResourceRequirements
  config:
    properties:
      mountPath: {type: string, pattern: '^/[^:]*$'}
      files: {type: array, uniqueItems: true, items: string}
      contents:
        type: object
        propertyNames: {pattern: '^\.?[\w-][\w.-]*$', maxLength: 253, not: {enum: [.pod-template]}}
        additionalProperties: {type: [string, object]}
      harmlessKeys: '[]string'
      existingConfigMap: objectName
      watch: boolean
      restartOnChange: boolean
      check: boolean
      checkTimeoutSeconds: seconds
  environment:
    type: object
    propertyNames: {pattern: '^[A-Za-z_][\w.:-]*$'}
    additionalProperties: {type: *text}
  extraEnv:
    type: array
    items:
      required: [name]
      properties:
        name: string
        value: {type: *text}
        valueFrom: core.EnvVarSource
  envFrom: '[]core.EnvFromSource'
  bindings:
    type: object
    propertyNames: {pattern: '^[a-z]([a-z0-9-]*[a-z0-9])?$', maxLength: 128}
    additionalProperties:
      properties:
        type: {type: string, minLength: 1}
        secret: objectName
        defaultMode: {type: integer, minimum: 0, maximum: 511}
  probes:
    required: [startupSeconds, periodSeconds, timeoutSeconds]
    properties:
      startupSeconds: seconds
      startupPeriodSeconds: seconds
      periodSeconds: seconds
      timeoutSeconds: seconds
      startupPath: urlPath
      readinessPath: urlPath
      livenessPath: urlPath
  shutdown:
    required: [graceSeconds]
    properties:
      graceSeconds: seconds
      drainDelaySeconds: secondsOrZero
      preStopSeconds: secondsOrZero
  leader:
    properties:
      enabled: boolean
      lease: dnsLabel
      watch: boolean
  replicas: countOrZero
  scaling:
    properties:
      external: boolean
      min: count
      max: count
      cpuPercent: countOrZero
      metrics: '[]autoscaling.MetricSpec'
      behavior: autoscaling.HorizontalPodAutoscalerBehavior
  strategy:
    required: [type]
    properties:
      type: {enum: [RollingUpdate, Recreate]}
      rollingUpdate:
        properties:
          maxUnavailable: countOrPercent
          maxSurge: countOrPercent
  minReadySeconds: secondsOrZero
  progressDeadlineSeconds: count
  revisionHistoryLimit: countOrZero
  podDisruptionBudget:
    required: [enabled]
    properties:
      enabled: boolean
      minAvailable: countOrPercent
      maxUnavailable: countOrPercent
      unhealthyPodEvictionPolicy: {enum: [AlwaysAllow, IfHealthyBudget]}
  service:
    required: [type]
    properties:
      type: {enum: [ClusterIP, NodePort, LoadBalancer]}
      port: port
      grpcPort: port
      extraPorts: '[]core.ServicePort'
      nodePort: port
      externalTrafficPolicy: {enum: [Cluster, Local]}
      loadBalancerSourceRanges: '[]string'
      extraSpec: core.ServiceSpec
      annotations: annotations
  ingress:
    properties:
      enabled: boolean
      className: objectName
      hosts:
        type: array
        items:
          properties:
            host: {type: string, pattern: '^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$'}
            paths:
              type: array
              items:
                properties:
                  path: {type: string, pattern: '^/'}
                  pathType: {enum: [Prefix, Exact, ImplementationSpecific]}
                  port: dnsLabel
                  backend: networking.IngressBackend
      tls: '[]networking.IngressTLS'
      annotations: annotations
  httpRoute:
    properties:
      enabled: boolean
      parentRefs: '[]gateway.ParentReference'
      hostnames: '[]string'
      rules: '[]gateway.HTTPRouteRule'
      annotations: annotations
  grpcRoute:
    properties:
      enabled: boolean
      parentRefs: '[]gateway.ParentReference'
      hostnames: '[]string'
      rules: '[]gateway.GRPCRouteRule'
      annotations: annotations
  networkPolicy:
    properties:
      enabled: boolean
      from: '[]networking.NetworkPolicyPeer'
      adminFrom: '[]networking.NetworkPolicyPeer'
      extraIngress: '[]networking.NetworkPolicyIngressRule'
      egress: '[]networking.NetworkPolicyEgressRule'
      apiServerPorts: {type: array, minItems: 1, items: {type: integer, minimum: 1, maximum: 65535}}
      apiServerCIDRs: {type: array, items: {type: string, pattern: '^[0-9a-f.:]+/[0-9]+$'}}
  serviceMonitor:
    properties:
      enabled: boolean
      path: urlPath
      allowExposed: boolean
      interval: duration
      scrapeTimeout: duration
      labels: labels
      relabelings: '[]monitoring.RelabelConfig'
      metricRelabelings: '[]monitoring.RelabelConfig'
  serviceAccount:
    required: [create]
    properties:
      create: boolean
      name: objectName
      automount: boolean
      annotations: annotations
  podSecurityContext: core.PodSecurityContext
  securityContext: core.SecurityContext
  podLabels: labels
  podAnnotations: annotations
  commonLabels: labels
  commonAnnotations: annotations
  nodeSelector: labels
  tolerations: '[]core.Toleration'
  affinity: core.Affinity
  topologySpreadConstraints: '[]core.TopologySpreadConstraint'
  priorityClassName: objectName
  initContainers: '[]core.Container'
  sidecars: {type: array, items: {allOf: [core.Container], required: [image]}}
  tmpVolume: core.EmptyDirVolumeSource
  extraVolumes: '[]core.Volume'
  extraVolumeMounts: '[]core.VolumeMount'
  extraPodSpec: core.PodSpec
  openShift: boolean
  extraObjects: {type: array, items: {type: object, required: [apiVersion, kind, metadata]}}
  tests:
    required: [image]
    properties:
      image: {type: string, minLength: 1}

definitions:
  # Helm compiles a reference to these faster than a nullable type spelled out each time.
  string: {type: string}
  integer: {type: integer}
  boolean: {type: boolean}
  object: {type: object}
  integerOrString: {type: [integer, string]}
  port: {type: integer, minimum: 1, maximum: 65535}
  seconds: {type: integer, minimum: 1, maximum: 86400}
  secondsOrZero: {type: integer, minimum: 0, maximum: 86400}
  count: {type: integer, minimum: 1, maximum: 2147483647}
  countOrZero: {type: integer, minimum: 0, maximum: 2147483647}
  countOrPercent: {type: [integer, string], minimum: 0, maximum: 2147483647, pattern: '^(100|[1-9]?[0-9])%$'}
  quantity: {type: [number, string], minimum: 0, pattern: '^\+?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d\d?)?$'}
  urlPath: {type: string, pattern: '^/\S*$'}
  duration: {type: string, pattern: '^([0-9]+(h|m|s|ms))+$'}
  dnsLabel: {type: string, pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$', maxLength: 63}
  objectName: {type: string, pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$', maxLength: 253}
  metadataKey: {pattern: '^([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$'}
  # Text admits numbers here, as a whole one from --set is fine. A template refuses the others, and says how to fix them.
  labels:
    type: object
    propertyNames: metadataKey
    additionalProperties: {type: *text, pattern: '^([A-Za-z0-9]([\w.-]*[A-Za-z0-9])?)?$', maxLength: 63}
  annotations:
    type: object
    propertyNames: metadataKey
    additionalProperties: {type: *text}
