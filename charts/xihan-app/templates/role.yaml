{{- include "xihan-app.prepare" . }}
{{- range $name, $rules := .app.roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "xihan-app.metadata" (dict "root" $ "name" $name) }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
