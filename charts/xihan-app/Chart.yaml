apiVersion: v2
name: xihan-app
description: A stateless service with probes, ordered shutdown, live configuration and Lease election
type: application
version: 0.3.0
keywords: [xihan, application, leader-election, graceful-shutdown]
annotations:
  licenses: MIT
