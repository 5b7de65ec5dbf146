{{- range $purpose, $needed := dict "leader" (include "xihan-app.lease" .) "config" (include "xihan-app.watchesConfig" .) }}
{{- if $needed }}
{{- $role := print (include "xihan-app.name" $) "-" $purpose }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "xihan-app.metadata" (dict "root" $ "name" $role) | nindent 2 }}
subjects:
  - kind: ServiceAccount
    name: {{ include "xihan-app.account" $ | quote }}
    namespace: {{ quote $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
{{- end }}
{{- end }}
