{{- $scaling := .Values.scaling | default dict }}
{{- if $scaling.min }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "xihan-app.metadata" (dict "root" .) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "xihan-app.name" . | quote }}
  minReplicas: {{ int $scaling.min }}
  maxReplicas: {{ int $scaling.max }}
  metrics:
    {{- if ne (toString $scaling.cpuPercent) "0" }}
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ $scaling.cpuPercent | default 70 | int }}
    {{- end }}
    {{- with $scaling.metrics }}
    {{- include "xihan-app.yaml" . | nindent 4 }}
    {{- end }}
  {{- with $scaling.behavior }}
  behavior:
    {{- include "xihan-app.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
