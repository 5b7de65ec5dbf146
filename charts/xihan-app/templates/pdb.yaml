{{- include "xihan-app.prepare" . }}
{{- $budget := .Values.podDisruptionBudget }}
{{- $figure := pick $budget "minAvailable" "maxUnavailable" }}
{{- if and $budget.enabled (or $figure (gt .app.leastReplicas 1)) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "xihan-app.metadata" (dict "root" .) }}
spec:
  {{- range $field, $value := $figure | default (dict "minAvailable" 1) }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- with $budget.unhealthyPodEvictionPolicy }}
  unhealthyPodEvictionPolicy: {{ . }}
  {{- end }}
  selector:
    matchLabels: {{ toJson .app.selector }}
{{- end }}
