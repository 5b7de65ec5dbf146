{{- /*
The files of this directory render nothing. They refuse only what would otherwise be wrong in silence, and what the schema
cannot say. All else is left to the schema, the API server and the rollout.
*/}}

{{- /* Not kubeVersion in Chart.yaml: without a cluster, a Helm 3 built by `go install` claims v1.20.0. */}}
{{- $kubernetes := .Capabilities.KubeVersion.Version }}
{{- if and (semverCompare "<1.30.0-0" $kubernetes) (ne $kubernetes "v1.20.0") }}
  {{- fail (printf "Kubernetes %s is too old: native sidecars and the sleep hook need 1.30 or later" $kubernetes) }}
{{- end }}
{{- if and .Chart.IsRoot (eq (toString .Values.enabled) "false") }}
  {{- fail "enabled=false only has an effect as a parent chart's condition: remove it, or uninstall the release" }}
{{- end }}
{{- range $map, $entries := pick .Values "environment" "bindings" }}
  {{- range $key, $_ := pick ($entries | default dict) "true" "false" }}
    {{- fail (printf "%s has the key %s, which is how YAML reads an unquoted y, n, yes, no, on or off: quote the key" $map $key) }}
  {{- end }}
{{- end }}

{{- /* Only --set makes an int64, which keeps its digits. A values file makes a float64. */}}
{{- $texts := pick .Values "environment" "podLabels" "podAnnotations" "commonLabels" "commonAnnotations" "nodeSelector" }}
{{- $_ := set $texts "image" (pick .Values.image "tag") }}
{{- $_ := set $texts "serviceMonitor.labels" (.Values.serviceMonitor).labels }}
{{- range $name, $section := pick .Values "service" "serviceAccount" "ingress" "httpRoute" "grpcRoute" }}
  {{- $_ := set $texts (print $name ".annotations") ($section).annotations }}
{{- end }}
{{- range $i, $variable := .Values.extraEnv }}
  {{- $_ := set $texts (printf "extraEnv[%d]" $i) (pick $variable "value") }}
{{- end }}
{{- range $path, $map := $texts }}
  {{- range $key, $value := $map }}
    {{- if eq (kindOf $value) "float64" "bool" }}
      {{- fail (printf "%s.%s must be text, and YAML changes unquoted text such as 1.10, 0123 or off: quote it" $path $key) }}
    {{- end }}
  {{- end }}
{{- end }}
