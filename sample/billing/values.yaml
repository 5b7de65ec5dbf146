image:
  repository: localhost/billing
  tag: v1

replicas: 2

ports:
  admin: 9090

# You create this Secret, with the key "uri".
bindings:
  db:
    secret: billing-db

initContainers:
  - name: migrate
    args: [migrate]

leader:
  enabled: true

config:
  contents:
    appsettings.json:
      Billing:
        Tariff: standard
        TaxPercent: 19

probes:
  startupPeriodSeconds: 1

resources:
  requests:
    cpu: 50m
    memory: 32Mi
  limits:
    memory: 128Mi
