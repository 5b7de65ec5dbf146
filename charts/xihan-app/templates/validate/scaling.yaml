{{- $scaling := .Values.scaling | default dict }}
{{- if omit $scaling "external" | values | compact }}
  {{- $usesCPU := ne (toString $scaling.cpuPercent) "0" }}
  {{- if or $scaling.external (not $scaling.min) (not $scaling.max) }}
    {{- fail "scaling needs both scaling.min and scaling.max, or else scaling.external alone" }}
  {{- else if not (or $usesCPU $scaling.metrics) }}
    {{- fail "scaling.cpuPercent is 0, which leaves nothing to scale on: add scaling.metrics" }}
  {{- end }}
  {{- /* The autoscaler gives up if any running container has no request. A limit stands in for a missing one. */}}
  {{- $app := dict "name" "app" "restartPolicy" "Always" "resources" .Values.resources }}
  {{- range prepend (include "xihan-app.initContainers" . | fromYamlArray) $app }}
    {{- $request := ((.resources).requests).cpu }}
    {{- $cpu := ternary ((.resources).limits).cpu $request (eq $request nil) }}
    {{- if and $usesCPU .restartPolicy (not (regexMatch "[1-9]" (toString $cpu))) }}
      {{- fail (printf "scaling would never scale, since the container %s has no CPU request: set its resources.requests.cpu" .name) }}
    {{- end }}
  {{- end }}
{{- end }}
