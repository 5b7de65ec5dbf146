{{- with include "xihan-app.lease" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "xihan-app.metadata" (dict "root" $ "name" (print (include "xihan-app.name" $) "-leader")) | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote . }}]
    verbs: [get, update, patch{{ if $.Values.leader.watch }}, watch{{ end }}]
  {{- /* RBAC cannot limit `create` by name. */}}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
{{- end }}
{{- if include "xihan-app.watchesConfig" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" (print (include "xihan-app.name" .) "-config")) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "xihan-app.configMap" . | quote }}]
    verbs: [get, watch]
{{- end }}
