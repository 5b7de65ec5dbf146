{{- include "xihan-app.prepare" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "xihan-app.metadata" (dict "root" . "name" .app.account "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
