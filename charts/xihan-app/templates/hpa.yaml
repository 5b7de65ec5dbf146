{{- include "xihan-app.prepare" . }}
{{- $scaling := .Values.scaling }}
{{- if $scaling.min }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "xihan-app.metadata" (dict "root" .) }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ quote .app.name }}
  minReplicas: {{ int $scaling.min }}
  maxReplicas: {{ int $scaling.max }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ $scaling.cpuPercent | default 70 | int }}
    {{- range $scaling.metrics }}
    - {{ toJson . }}
    {{- end }}
  {{- with $scaling.behavior }}
  behavior: {{ toJson . }}
  {{- end }}
{{- end }}
