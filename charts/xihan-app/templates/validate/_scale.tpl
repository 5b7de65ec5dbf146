{{- define "xihan-app.validate.scaling" }}
{{- $v := .values }}
{{- range $name, $request := $v.resources.requests }}
  {{- $limit := dig "limits" $name $request $v.resources }}
  {{- if gt (include "xihan-app.quantity" $request | float64) (include "xihan-app.quantity" $limit | float64) }}
    {{- fail (printf "resources.requests.%s is above resources.limits.%s: lower the request, or raise the limit" $name $name) }}
  {{- end }}
{{- end }}
{{- if omit $v.scaling "external" | values | compact }}
  {{- if not (and $v.scaling.min $v.scaling.max) }}{{ fail "scaling needs both scaling.min and scaling.max: set them, or set scaling to null" }}{{ end }}
  {{- if lt (int $v.scaling.max) (int $v.scaling.min) }}
    {{- fail (printf "scaling.max (%d) is below scaling.min (%d): raise it" (int $v.scaling.max) (int $v.scaling.min)) }}
  {{- end }}
  {{- $usesCPU := ne (toString $v.scaling.cpuPercent) "0" }}
  {{- if not (or $usesCPU $v.scaling.metrics) }}{{ fail "scaling.cpuPercent is 0, which leaves nothing to scale on: add scaling.metrics" }}{{ end }}
  {{- /* The autoscaler gives up if any running container has no request. A limit stands in for a missing one. */}}
  {{- $containers := dict "resources" $v.resources }}
  {{- range $i, $sidecar := $v.sidecars }}{{ $_ := set $containers (printf "sidecars[%d].resources" $i) (.resources | default dict) }}{{ end }}
  {{- range $path, $_ := $containers }}
    {{- if and $usesCPU (not (dig "requests" "cpu" (dig "limits" "cpu" 0 .) . | include "xihan-app.quantity" | float64)) }}
      {{- fail (printf "scaling measures use against the CPU request, so it would never scale: set %s.requests.cpu" $path) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "xihan-app.validate.rollout" }}
{{- $v := .values }}
{{- if eq $v.strategy.type "RollingUpdate" }}
  {{- $rolling := $v.strategy.rollingUpdate | default dict }}
  {{- if not (hasKey $rolling "maxUnavailable") }}
    {{- fail "strategy.rollingUpdate.maxUnavailable is empty or null, which Kubernetes takes for 25%: give it a value, or remove the line" }}
  {{- end }}
  {{- if and (eq (toString $rolling.maxSurge) "0" "0%") (eq (toString $rolling.maxUnavailable) "0" "0%") }}
    {{- fail "strategy.rollingUpdate.maxSurge and maxUnavailable are both zero, so no rollout could start: set strategy.rollingUpdate.maxUnavailable to 1" }}
  {{- end }}
{{- end }}
{{- if and (hasKey $v.podDisruptionBudget "minAvailable") (hasKey $v.podDisruptionBudget "maxUnavailable") }}
  {{- fail "podDisruptionBudget.minAvailable and maxUnavailable are both set: keep one" }}
{{- end }}
{{- end }}
