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
