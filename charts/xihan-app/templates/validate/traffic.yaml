{{- $v := .Values }}
{{- $name := include "xihan-app.name" . }}
{{- $policy := $v.networkPolicy | default dict }}
{{- $monitor := $v.serviceMonitor | default dict }}
{{- if and (or ($v.grpcRoute).enabled $v.service.grpcPort) (not $v.ports.grpc) }}
  {{- fail "grpcRoute and service.grpcPort need a gRPC port: set ports.grpc" }}
{{- else if and $v.ports.admin (eq (int $v.ports.admin) (int $v.ports.http) (int $v.ports.grpc)) }}
  {{- fail "ports.admin is private, so it must differ from ports.http and ports.grpc" }}
{{- else if and $policy.adminFrom (not $v.ports.admin) }}
  {{- fail "networkPolicy.adminFrom needs an admin port: set ports.admin" }}
{{- end }}

{{- /* Where each port of the Service leads, by its name and by its number. */}}
{{- $targets := dict }}
{{- range include "xihan-app.servicePorts" . | fromYamlArray }}
  {{- $target := .targetPort | default .port | toString }}
  {{- if and $v.ports.admin (eq $target "admin" (toString $v.ports.admin)) }}
    {{- fail "service.extraPorts leads to ports.admin, which is private: remove that entry" }}
  {{- end }}
  {{- $targets = merge $targets (dict .name $target (toString .port) $target) }}
{{- end }}

{{- /* Each way in from outside: its source, the Service and port that it leads to, and the path that it admits. */}}
{{- $ways := list }}
{{- if ne $v.service.type "ClusterIP" }}
  {{- $ways = list (dict "source" "service.type" "service" $name "port" "http") }}
{{- end }}
{{- range include (print .Template.BasePath "/ingress.yaml") . | fromYaml | dig "spec" "rules" list }}
  {{- range .http.paths }}
    {{- $to := .backend.service | default dict }}
    {{- $port := or ($to.port).name ($to.port).number }}
    {{- $ways = append $ways (dict "source" "ingress" "service" $to.name "port" $port "path" .path "type" .pathType) }}
  {{- end }}
{{- end }}
{{- range $source := list "httpRoute" "grpcRoute" }}
  {{- range include (print $.Template.BasePath "/" (lower $source) ".yaml") $ | fromYaml | dig "spec" "rules" list }}
    {{- $matches := .matches | default (list dict) }}
    {{- range .filters }}
      {{- with (.urlRewrite).path }}
        {{- $matches = list (dict "path" (dict "value" (or .replaceFullPath .replacePrefixMatch) "type" (and .replaceFullPath "Exact"))) }}
      {{- end }}
    {{- end }}
    {{- range $to := .backendRefs }}
      {{- range $matches }}
        {{- $ways = append $ways (dict "source" $source "service" $to.name "port" $to.port "path" (.path).value "type" (.path).type) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $scraped := and $monitor.enabled (not $v.ports.admin) (not $monitor.allowExposed) ($monitor.path | default "/metrics") }}
{{- range $ways }}
  {{- $target := and (eq .service $name) (get $targets (toString .port)) }}
  {{- if and $v.ports.admin (eq .service (include "xihan-app.podsService" $)) }}
    {{- fail (printf "%s leads to ports.admin, which is private: remove that backend" .source) }}
  {{- else if and (eq .service $name) (not $target) }}
    {{- fail (printf "%s leads to the port %v, which the Service does not have" .source .port) }}
  {{- else if and $scraped (has $target (list "http" (toString $v.ports.http))) }}
    {{- /* Controllers differ on what a prefix or a pattern admits, so take the widest reading: also all after its plain start. */}}
    {{- $path := .path | default "/" | trimSuffix "/" }}
    {{- $mayAdmit := or (hasPrefix (regexFind `^[\w/-]*` $path) $scraped) (regexMatch (print "^" $path) $scraped) }}
    {{- if ternary (eq $path $scraped) $mayAdmit (eq (toString .type) "Exact") }}
      {{- fail (printf "%s would publish %s: serve the metrics on ports.admin, or set serviceMonitor.allowExposed" .source $scraped) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $calledFromOutside := or $ways (and $monitor.enabled (not $policy.adminFrom)) }}
{{- if and $policy.enabled $calledFromOutside (not (or $policy.from $policy.extraIngress)) }}
  {{- fail "networkPolicy.from is empty, which admits only this namespace: list the ingress, Gateway, Prometheus or clients there" }}
{{- end }}
