{{- range .Values.extraObjects }}
---
{{ include "xihan-app.exactYaml" . }}
{{- end }}
