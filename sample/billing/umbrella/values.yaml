web:
  <<: &shared
    image: {repository: localhost/billing, tag: v1}
    replicas: 2
    bindings:
      db: {secret: billing-db}
    initContainers:
      - {name: migrate, args: [migrate]}
    probes: {startupPeriodSeconds: 1}
    config:
      watch: true
      contents:
        appsettings.json:
          Billing:
            Tariff: standard
            TaxPercent: 19
  environment: {Role: web}

worker:
  <<: *shared
  environment: {Role: worker}
  leader: {enabled: true}
