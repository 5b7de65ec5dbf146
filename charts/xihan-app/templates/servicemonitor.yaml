{{- include "xihan-app.prepare" . }}
{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "xihan-app.metadata" (dict "root" . "labels" $monitor.labels) }}
spec:
  selector:
    matchLabels: {{ toJson .app.selector }}
  endpoints:
    - port: http
      {{- include "xihan-app.fields" (omit $monitor "enabled" "labels") | replace "\n" "\n      " }}
{{- end }}
