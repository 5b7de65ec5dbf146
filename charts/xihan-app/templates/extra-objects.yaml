{{- include "xihan-app.prepare" . }}
{{- range .Values.extraObjects }}
---
{{ toJson . }}
{{- end }}
