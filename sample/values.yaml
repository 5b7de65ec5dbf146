name: sample

image:
  repository: localhost/xihan-sample
  tag: dev
  pullPolicy: IfNotPresent

replicas: 2

ports:
  admin: 9090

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
