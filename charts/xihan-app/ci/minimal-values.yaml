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
