{{- /*
Every template starts with this. Once a release, it tidies .Values and works out what several templates share, as .app.
*/}}
{{- define "xihan-app.prepare" }}
{{- if not .app }}
  {{- include "xihan-app.tidyValues" . }}
  {{- $v := .Values }}
  {{- $name := $v.name | default (.Chart.IsRoot | ternary .Release.Name (print .Release.Name "-" .Chart.Name)) }}
  {{- $selector := dict "app.kubernetes.io/name" $name }}
  {{- $version := splitList "@" $v.image.tag | first | trunc 63 | trimAll "_.-" }}
  {{- $labels := dict "app.kubernetes.io/instance" .Release.Name "app.kubernetes.io/version" $version "xihan.profile" $v.profile }}
  {{- $configMap := $v.config.existingConfigMap | default (empty $v.config.contents | ternary "" (print $name "-config")) }}

  {{- $roles := dict }}
  {{- with $v.leader.lease }}
    {{- $verbs := $v.leader.watch | empty | ternary (list "get" "update" "patch") (list "get" "update" "patch" "watch") }}
    {{- /* RBAC cannot limit `create` by name. */}}
    {{- $_ := set $roles (print $name "-leader") (list
      (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list .) "verbs" $verbs)
      (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "create"))) }}
  {{- end }}
  {{- if $v.config.watch }}
    {{- $_ := set $roles (print $name "-config") (list
      (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $configMap) "verbs" (list "get" "watch"))) }}
  {{- end }}

  {{- $ports := dict "http" (int ($v.service.port | default $v.ports.http)) }}
  {{- with $v.ports.grpc }}{{ $_ := set $ports "grpc" (int ($v.service.grpcPort | default .)) }}{{ end }}

  {{- $_ := set . "app" (dict
    "name" $name
    "selector" $selector
    "labels" (mergeOverwrite $labels $selector ($v.commonLabels | default dict))
    "configMap" $configMap
    "roles" $roles
    "hasToken" (not (empty (or $roles $v.serviceAccount.automount)))
    "account" ($v.serviceAccount.name | default ($v.serviceAccount.create | ternary $name "default"))
    "servicePorts" $ports
    "leastReplicas" (int ($v.scaling.min | default $v.replicas))
    "startupPeriod" (int ($v.probes.startupPeriodSeconds | default $v.probes.periodSeconds))) }}
{{- end }}
{{- end }}

{{- /* An object's metadata. Takes root, and optionally name, labels and annotations. */}}
{{- define "xihan-app.metadata" }}
{{- $root := .root }}
{{- $chart := print "xihan-app-" $root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "_.-" }}
{{- $labels := dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" $root.Release.Service -}}
metadata:
  name: {{ .name | default $root.app.name | quote }}
  namespace: {{ quote $root.Release.Namespace }}
  labels:
    {{- range $key, $value := mergeOverwrite $labels $root.app.labels (.labels | default dict) }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
  {{- with mergeOverwrite dict ($root.Values.commonAnnotations | default dict) (.annotations | default dict) }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}

{{- /*
The entries of a dict that are not empty, one a line.
Users' structures go out as JSON: toYaml would leave "<no value>" for Helm to delete, and can lose a final newline.
*/}}
{{- define "xihan-app.fields" }}
{{- range $key, $value := . }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- /* A name cut to the 63 characters of a DNS label, and still distinct. */}}
{{- define "xihan-app.shortName" }}
{{- if le (len .) 63 }}{{ . }}{{ else }}{{ trunc 54 . }}-{{ sha256sum . | trunc 8 }}{{ end }}
{{- end }}

{{- /* Any UTF-8 text as one YAML string. Unlike toJson, quote escapes every character that YAML refuses or folds. */}}
{{- define "xihan-app.text" }}
{{- quote . | replace "<no value>" `\x3cno value>` }}
{{- end }}

{{- /* The spec of an HTTPRoute or a GRPCRoute. Takes route, service and port. */}}
{{- define "xihan-app.routeSpec" -}}
spec:
  {{- include "xihan-app.fields" (pick .route "parentRefs" "hostnames") | replace "\n" "\n  " }}
  rules:
    {{- range .route.rules | default (list dict) }}
    {{- /* Gateway API forbids a backend beside a redirect. */}}
    {{- $needsBackend := not (hasKey . "backendRefs") }}
    {{- range .filters }}{{ if .requestRedirect }}{{ $needsBackend = false }}{{ end }}{{ end }}
    {{- if $needsBackend }}{{ $_ := set . "backendRefs" (list (dict "name" $.service "port" $.port)) }}{{ end }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- /* A Kubernetes quantity as a plain number. */}}
{{- define "xihan-app.quantity" }}
{{- $units := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) }}
{{- end }}
