{{- $budget := .Values.podDisruptionBudget }}
{{- $figure := pick $budget "minAvailable" "maxUnavailable" | include "xihan-app.withoutNulls" | fromJson }}
{{- $least := (.Values.scaling).min | default (include "xihan-app.replicas" .) }}
{{- /* An outside autoscaler may go down to one Pod, where minAvailable would block node drains. */}}
{{- $default := dict (empty $least | ternary "maxUnavailable" "minAvailable") 1 }}
{{- if and $budget.enabled (or $figure (empty $least) (gt (int $least) 1)) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "xihan-app.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- range $field, $value := $figure | default $default }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- with $budget.unhealthyPodEvictionPolicy }}
  unhealthyPodEvictionPolicy: {{ . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "xihan-app.selector" . | nindent 6 }}
{{- end }}
