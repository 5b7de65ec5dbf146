{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "labels" $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "xihan-app.selector" . | nindent 6 }}
  {{- if .Values.ports.admin }}
  {{- /* The job would be named after the headless Service. */}}
  jobLabel: app.kubernetes.io/name
  {{- end }}
  {{- /* The CRD's default, which GitOps tools would otherwise show as drift. */}}
  {{- $endpoint := pick $monitor "path" "interval" "scrapeTimeout" "relabelings" "metricRelabelings" | deepCopy }}
  {{- range concat ($endpoint.relabelings | default list) ($endpoint.metricRelabelings | default list) }}
    {{- $_ := set . "action" (.action | default "replace") }}
  {{- end }}
  {{- $_ := set $endpoint "port" (empty .Values.ports.admin | ternary "http" "admin") }}
  endpoints:
    - {{ include "xihan-app.fields" $endpoint | indent 6 | trim }}
{{- end }}
