{{- /* Drops nulls from .Values, and checks what the schema leaves open. */}}
{{- define "xihan-app.tidyValues" }}
  {{- $v := .Values }}
  {{- range $key, $value := omit $v "global" }}
    {{- if kindIs "invalid" $value }}{{ $_ := unset $v $key }}
    {{- else if kindIs "map" $value }}{{ include "xihan-app.dropNulls" $value }}{{ end }}
  {{- end }}
  {{- range list "config" "leader" "scaling" "ingress" "httpRoute" "grpcRoute" "networkPolicy" "serviceMonitor" }}
    {{- if not (hasKey $v .) }}{{ $_ := set $v . dict }}{{ end }}
  {{- end }}

  {{- /* Helm deletes the default under a null, even under a bare `probes:` whose lines are commented out. */}}
  {{- range list "profile" "image.tag" "ports.http" "probes.startupSeconds" "probes.periodSeconds" "probes.timeoutSeconds"
    "shutdown.graceSeconds" "replicas" "strategy.type" "podDisruptionBudget.enabled" "service.type" "serviceAccount.create"
    "podSecurityContext" "securityContext" "tests.image" }}
    {{- $parent := $v }}
    {{- $path := list }}
    {{- range splitList "." . }}
      {{- $path = append $path . }}
      {{- if not (hasKey $parent .) }}
        {{- fail (printf "%s is empty or null, which deletes its default: give it a value, or remove the line" (join "." $path)) }}
      {{- end }}
      {{- $parent = get $parent . }}
    {{- end }}
  {{- end }}

  {{- /* In the schema, Kubernetes' types would be compiled on every run. Here they cost only where they are used. */}}
  {{- $known := .Files.Get "kubernetes-types.json" | fromJson }}
  {{- range $path, $type := $known.values }}
    {{- $keys := splitList "." $path }}
    {{- $parent := $v }}
    {{- range initial $keys }}{{ $parent = get $parent . }}{{ end }}
    {{- if or (get $parent (last $keys)) (and (eq $type "string") (hasKey $parent (last $keys))) }}
      {{- include "xihan-app.checkType" (dict "parent" $parent "key" (last $keys) "path" $path "type" $type "types" $known.types) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "xihan-app.dropNulls" }}
  {{- range $key, $value := . }}
    {{- if kindIs "invalid" $value }}{{ $_ := unset $ $key }}
    {{- else if and $value (kindIs "map" $value) }}{{ include "xihan-app.dropNulls" $value }}{{ end }}
  {{- end }}
{{- end }}

{{- /* Checks the value at .key of .parent against .type: a scalar, "[]T", "map[]T" or a struct from .types. */}}
{{- define "xihan-app.checkType" }}
  {{- $value := index .parent .key }}
  {{- $kind := kindOf $value }}
  {{- $want := "" }}
  {{- if and (eq $kind "invalid") (kindIs "map" .parent) }}
    {{- $_ := unset .parent .key }}
  {{- else if eq .type "string" }}
    {{- if eq $kind "string" }}
    {{- else if and (eq $kind "int64") (kindIs "map" .parent) }}
      {{- /* Only --set makes an int64, and it keeps the digits. A values file makes a float64. */}}
      {{- $_ := set .parent .key (toString $value) }}
    {{- else }}
      {{- fail (printf "%s must be text, and YAML changes unquoted text such as 1.10, 0123 or off: quote it, or use --set-string" .path) }}
    {{- end }}
  {{- else if eq .type "boolean" }}
    {{- if ne $kind "bool" }}{{ $want = "true or false, without quotes" }}{{ end }}
  {{- else if eq .type "integer" "integerOrString" }}
    {{- $whole := and (eq $kind "int64" "float64") (eq (floor $value) (float64 $value)) }}
    {{- if not (or $whole (and (eq $kind "string") (ne .type "integer"))) }}{{ $want = "a whole number, without quotes" }}{{ end }}
  {{- else if eq .type "quantity" }}
    {{- if not (regexMatch `^\+?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d\d?)?$` (toString $value)) }}
      {{- $want = "a quantity such as 250m, 2 or 128Mi" }}
    {{- end }}
  {{- else if hasPrefix "[]" .type }}
    {{- if ne $kind "slice" }}{{ $want = "a list" }}{{ $value = list }}{{ end }}
    {{- range $i, $_ := $value }}
      {{- include "xihan-app.checkType" (dict "parent" $value "key" $i "path" (printf "%s[%d]" $.path $i) "type" (trimPrefix "[]" $.type) "types" $.types) }}
    {{- end }}
  {{- else if ne $kind "map" }}
    {{- $want = "a map" }}
  {{- else }}
    {{- $fields := index .types .type }}
    {{- range $key, $_ := $value }}
      {{- $type := trimPrefix "map[]" $.type }}
      {{- if $fields }}{{ $type = get $fields $key }}{{ end }}
      {{- if not $type }}
        {{- fail (printf "%s.%s is not a known field: use one of %s" $.path $key (keys $fields | sortAlpha | join ", ")) }}
      {{- end }}
      {{- include "xihan-app.checkType" (dict "parent" $value "key" $key "path" (print $.path "." $key) "type" $type "types" $.types) }}
    {{- end }}
  {{- end }}
  {{- with $want }}{{ fail (printf "%s must be %s" $.path .) }}{{ end }}
{{- end }}
