{{- /* The rules that span several values, or whose fix a schema cannot word. This file renders nothing. */}}
{{- include "xihan-app.prepare" . }}
{{- $v := .Values }}

{{- if and .Chart.IsRoot (hasKey $v "enabled") (not $v.enabled) }}
  {{- fail "enabled=false only has an effect as a parent chart's condition: remove it, or uninstall the release" }}
{{- end }}
{{- if or (gt (len .app.name) 63) (not (regexMatch "^[a-z]([a-z0-9-]*[a-z0-9])?$" .app.name)) }}
  {{- fail (printf "name %q cannot name a Service: set name to at most 63 lower-case letters, digits and hyphens, with a letter first and no hyphen last" .app.name) }}
{{- end }}
{{- range list "commonLabels" "podLabels" }}
  {{- if hasKey (get $v . | default dict) "app.kubernetes.io/name" }}
    {{- fail (printf "%s sets app.kubernetes.io/name, which is the selector: remove it, and set name instead" .) }}
  {{- end }}
{{- end }}
{{- range $map := list "environment" "bindings" }}
  {{- range $key, $_ := pick (get $v $map | default dict) "true" "false" }}
    {{- fail (printf "%s has the key %s, which is how YAML reads an unquoted y, n, yes, no, on or off: quote the key" $map $key) }}
  {{- end }}
{{- end }}

{{- /* Image and ports */}}
{{- with $v.image.repository }}
  {{- if or (contains "@" .) (contains ":" (base .)) (contains "//" .) }}
    {{- fail (printf "image.repository %q has a scheme, a tag or a digest: keep the bare name, and use image.tag or image.digest" .) }}
  {{- end }}
{{- end }}
{{- if not (splitList "@" $v.image.tag | first | len | ge 128) }}{{ fail "image.tag is longer than a tag's limit of 128 characters: shorten it" }}{{ end }}
{{- if and $v.image.digest (contains "@" $v.image.tag) }}{{ fail "image.tag holds a digest, and image.digest is set too: keep one" }}{{ end }}
{{- if eq (int $v.ports.http) (int $v.ports.grpc) }}{{ fail "ports.grpc equals ports.http: give gRPC a port of its own" }}{{ end }}

{{- /* Timing */}}
{{- if lt (int $v.probes.startupSeconds) .app.startupPeriod }}
  {{- fail (printf "probes.startupSeconds (%d) is less than one probe period (%d): raise it, or lower probes.startupPeriodSeconds" (int $v.probes.startupSeconds) .app.startupPeriod) }}
{{- end }}
{{- if gt (mul 2 $v.shutdown.drainDelaySeconds) (int $v.shutdown.graceSeconds) }}
  {{- fail (printf "shutdown.drainDelaySeconds (%d) is more than half of shutdown.graceSeconds (%d): lower it, or raise the grace" (int $v.shutdown.drainDelaySeconds) (int $v.shutdown.graceSeconds)) }}
{{- end }}

{{- /* Config and API access */}}
{{- if and $v.config.existingConfigMap $v.config.contents }}{{ fail "config.existingConfigMap and config.contents are both set: keep one" }}{{ end }}
{{- if and $v.config.watch (not .app.configMap) }}{{ fail "config.watch has no ConfigMap to follow: set config.contents or config.existingConfigMap" }}{{ end }}
{{- if or $v.config.mountPath .app.configMap }}
  {{- $path := $v.config.mountPath | default "/" | clean }}
  {{- if regexMatch "^/(tmp|etc|var|run|var/run|(bindings|dev|proc|sys|(var/)?run/secrets)(/.*)?)?$" $path }}
    {{- fail (printf "config.mountPath %q would hide or collide with another mount: use a directory of its own, such as /etc/xihan" $path) }}
  {{- end }}
{{- end }}
{{- if and .app.roles (eq .app.account "default") }}
  {{- fail "serviceAccount.name is needed: leader.lease and config.watch would give their rights to every Pod on the default account" }}
{{- end }}
{{- if and $v.serviceAccount.annotations (not $v.serviceAccount.create) }}
  {{- fail "serviceAccount.annotations has no effect with serviceAccount.create=false: annotate the existing account instead" }}
{{- end }}

{{- /* Resources and scale */}}
{{- $resources := $v.resources | default dict }}
{{- range $name, $request := $resources.requests }}
  {{- $limit := dig "limits" $name $request $resources }}
  {{- if gt (include "xihan-app.quantity" $request | float64) (include "xihan-app.quantity" $limit | float64) }}
    {{- fail (printf "resources.requests.%s is above resources.limits.%s: lower the request, or raise the limit" $name $name) }}
  {{- end }}
{{- end }}
{{- if values $v.scaling | compact }}
  {{- if not (and $v.scaling.min $v.scaling.max) }}{{ fail "scaling needs both scaling.min and scaling.max: set them, or set scaling to null" }}{{ end }}
  {{- if lt (int $v.scaling.max) (int $v.scaling.min) }}
    {{- fail (printf "scaling.max (%d) is below scaling.min (%d): raise it" (int $v.scaling.max) (int $v.scaling.min)) }}
  {{- end }}
  {{- /* The autoscaler gives up if any running container has no request. A limit stands in for a missing one. */}}
  {{- $containers := dict "resources" $resources }}
  {{- range $i, $sidecar := $v.sidecars }}{{ $_ := set $containers (printf "sidecars[%d].resources" $i) (.resources | default dict) }}{{ end }}
  {{- range $path, $_ := $containers }}
    {{- if not (dig "requests" "cpu" (dig "limits" "cpu" 0 .) . | include "xihan-app.quantity" | float64) }}
      {{- fail (printf "scaling measures use against the CPU request, so it would never scale: set %s.requests.cpu" $path) }}
    {{- end }}
  {{- end }}
{{- end }}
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

{{- /* Traffic */}}
{{- if eq (int .app.servicePorts.http) (int .app.servicePorts.grpc) }}{{ fail "service.port and service.grpcPort come to the same port: change one" }}{{ end }}
{{- if and (eq $v.service.type "ClusterIP") (or $v.service.nodePort $v.service.externalTrafficPolicy) }}
  {{- fail "service.nodePort and service.externalTrafficPolicy do not apply to ClusterIP: set service.type to NodePort or LoadBalancer" }}
{{- end }}
{{- if and $v.service.loadBalancerSourceRanges (ne $v.service.type "LoadBalancer") }}
  {{- fail "service.loadBalancerSourceRanges only applies to a load balancer: set service.type to LoadBalancer" }}
{{- end }}
{{- if and $v.ingress.enabled (not $v.ingress.hosts) }}{{ fail "ingress.hosts is empty: add an entry such as {host: app.example.com}" }}{{ end }}
{{- range list "httpRoute" "grpcRoute" }}
  {{- if and (get $v .).enabled (not (get $v .).parentRefs) }}
    {{- fail (printf "%s.parentRefs is empty, so no Gateway would serve the route: add an entry such as {name: my-gateway}" .) }}
  {{- end }}
{{- end }}
{{- if not $v.ports.grpc }}
  {{- if $v.grpcRoute.enabled }}{{ fail "grpcRoute.enabled needs a gRPC port: set ports.grpc" }}{{ end }}
  {{- if $v.service.grpcPort }}{{ fail "service.grpcPort needs a gRPC port: set ports.grpc" }}{{ end }}
  {{- range $v.ingress.hosts }}
    {{- range .paths }}{{ if eq (toString .port) "grpc" }}{{ fail "ingress.hosts has a path that needs a gRPC port: set ports.grpc" }}{{ end }}{{ end }}
  {{- end }}
{{- end }}
{{- $calledFromOutside := or $v.ingress.enabled $v.httpRoute.enabled $v.grpcRoute.enabled $v.serviceMonitor.enabled (ne $v.service.type "ClusterIP") }}
{{- if and $v.networkPolicy.enabled $calledFromOutside (not (or $v.networkPolicy.from $v.networkPolicy.extraIngress)) }}
  {{- fail "networkPolicy.from is empty, which admits only this namespace: list the ingress controller, Gateway, Prometheus or outside clients there" }}
{{- end }}
