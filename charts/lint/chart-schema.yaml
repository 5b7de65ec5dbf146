# The fields of Chart.yaml, for yamale.
apiVersion: enum('v2')
name: str()
description: str()
type: enum('application')
version: str()
keywords: list(str())
annotations: map(str())
