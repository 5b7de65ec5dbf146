apiVersion: v2
name: billing
version: 1.0.0
dependencies:
  - {name: xihan-app, version: ^0.3.0, alias: web}
  - {name: xihan-app, version: ^0.3.0, alias: worker}
