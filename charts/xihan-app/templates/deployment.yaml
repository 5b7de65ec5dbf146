{{- $v := .Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "xihan-app.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- with include "xihan-app.replicas" . }}
  replicas: {{ . }}
  {{- end }}
  {{- with $v.minReadySeconds }}
  minReadySeconds: {{ int . }}
  {{- end }}
  {{- $oldPodsStop := eq $v.strategy.type "Recreate" | ternary (include "xihan-app.gracePeriod" .) 0 }}
  {{- $deadline := add 540 $v.probes.startupSeconds $v.minReadySeconds $oldPodsStop | max 600 }}
  progressDeadlineSeconds: {{ $v.progressDeadlineSeconds | default $deadline | int }}
  {{- if ne $v.revisionHistoryLimit nil }}
  revisionHistoryLimit: {{ int $v.revisionHistoryLimit }}
  {{- end }}
  strategy:
    type: {{ $v.strategy.type }}
    {{- if eq $v.strategy.type "RollingUpdate" }}
    rollingUpdate:
      maxUnavailable: {{ ($v.strategy.rollingUpdate).maxUnavailable | default 0 | toJson }}
      {{- if ne ($v.strategy.rollingUpdate).maxSurge nil }}
      maxSurge: {{ toJson $v.strategy.rollingUpdate.maxSurge }}
      {{- end }}
    {{- end }}
  selector:
    matchLabels:
      {{- include "xihan-app.selector" . | nindent 6 }}
  template:
    {{- $marked := set (pick . "Values" "Release" "Chart" "Capabilities") "mark" (include "xihan-app.mark" .) }}
    {{- include "xihan-app.pod" $marked | nindent 4 }}
