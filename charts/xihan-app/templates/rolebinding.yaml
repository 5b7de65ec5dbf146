{{- include "xihan-app.prepare" . }}
{{- range $name, $_ := .app.roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "xihan-app.metadata" (dict "root" $ "name" $name) }}
subjects:
  - kind: ServiceAccount
    name: {{ quote $.app.account }}
    namespace: {{ quote $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{- end }}
