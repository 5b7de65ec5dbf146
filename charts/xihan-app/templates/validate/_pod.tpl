{{- define "xihan-app.validate.variables" }}
{{- $v := .values }}
{{- $configMap := include "xihan-app.configMap" .root }}
{{- /* A setting is reserved even while unset: alone, it would lack its port, its Role or its check. */}}
{{- $owners := dict "xihan__kernel__stoptimeoutseconds" "shutdown.graceSeconds" "xihan__kernel__draindelayseconds" "shutdown.drainDelaySeconds"
  "xihan__server__httpport" "ports.http" "xihan__server__grpcport" "ports.grpc" "xihan__server__adminport" "ports.admin"
  "xihan__configuration__kubernetes__configmap" "config.watch" "xihan__scheduling__kubernetes__lease" "leader.lease"
  "xihan_config_path" (and $configMap "config.mountPath") "dotnet_use_polling_file_watcher" (and $configMap "config")
  "xihan_pod_name" (and (include "xihan-app.lease" .root) "leader.lease") "pod_namespace" (and (include "xihan-app.hasRole" .root) "leader.lease or config.watch")
  "service_binding_root" (and $v.bindings "bindings") }}
{{- $variables := list }}
{{- range $variable, $_ := $v.environment }}{{ $variables = append $variables (dict "source" "environment" "name" $variable) }}{{ end }}
{{- range $v.extraEnv }}{{ $variables = append $variables (dict "source" "extraEnv" "name" (required "extraEnv has an entry with no name: add one" .name)) }}{{ end }}
{{- $taken := dict }}
{{- range $variable := $variables }}
  {{- $key := lower .name | replace ":" "__" }}
  {{- with get $owners $key }}{{ fail (printf "%s sets %s, which the chart sets: remove it, and use %s" $variable.source $variable.name .) }}{{ end }}
  {{- if contains ":" .name }}{{ fail (printf "%s sets %s, but shells and older clusters allow no colon in a name: write %s" .source .name (replace ":" "__" .name)) }}{{ end }}
  {{- /* Pairs such as HTTP_PROXY and http_proxy are not settings, and may both exist. */}}
  {{- if not (contains "__" $key) }}{{ $key = .name }}{{ end }}
  {{- with get $taken $key }}{{ fail (printf "%s sets %s, and so does %s: keep one" $variable.source $variable.name .) }}{{ end }}
  {{- $_ := set $taken $key (print .source "." .name) }}
{{- end }}
{{- range $source, $words := pick $v "command" "args" }}
  {{- range $words }}
    {{- $setting := splitList "=" . | first | trimPrefix "--" }}
    {{- with and (contains ":" $setting) (get $owners (lower $setting | replace ":" "__")) }}
      {{- fail (printf "%s sets %s, which the chart sets: remove it, and use %s" $source $setting .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "xihan-app.validate.containers" }}
{{- $v := .values }}
{{- $volumes := list }}
{{- range include "xihan-app.volumes" .root | fromYamlArray }}
  {{- if has .name $volumes }}{{ fail (printf "extraVolumes has the name %s, which is taken: rename it" .name) }}{{ end }}
  {{- $volumes = required "extraVolumes has an entry with no name: add one" .name | append $volumes }}
{{- end }}
{{- $paths := list }}
{{- range (include "xihan-app.app" .root | fromYaml).volumeMounts }}
  {{- $path := required "extraVolumeMounts has an entry with no mountPath: add one" .mountPath | clean }}
  {{- if has $path $paths }}{{ fail (printf "extraVolumeMounts has the path %s, which is taken: mount it elsewhere" $path) }}{{ end }}
  {{- $paths = append $paths $path }}
{{- end }}
{{- $mounts := pick $v "extraVolumeMounts" }}
{{- $containers := list "app" }}
{{- range $source, $entries := pick $v "initContainers" "sidecars" }}
  {{- range $i, $_ := $entries }}
    {{- if not .name }}{{ fail (printf "%s[%d] has no name: add one" $source $i) }}{{ end }}
    {{- if not (or .image (and (eq $source "initContainers") (or .args .command))) }}
      {{- fail (printf "%s[%d] has no image: add one. Only an init container with args or a command can be the app itself" $source $i) }}
    {{- end }}
    {{- if has .name $containers }}{{ fail (printf "%s has the name %s, which is taken: rename it" $source .name) }}{{ end }}
    {{- $containers = append $containers .name }}
    {{- $_ := set $mounts (printf "%s[%d].volumeMounts" $source $i) .volumeMounts }}
  {{- end }}
{{- end }}
{{- range $source, $entries := $mounts }}
  {{- range $entries }}{{ if not (has .name $volumes) }}{{ fail (printf "%s mounts %s, which is not a volume: add it to extraVolumes" $source .name) }}{{ end }}{{ end }}
{{- end }}
{{- end }}

{{- define "xihan-app.validate.extraPodSpec" }}
{{- $v := .values }}
{{- $podFields := dict "containers" "sidecars" "volumes" "extraVolumes" "securityContext" "podSecurityContext" "serviceAccount" "serviceAccount.name"
  "serviceAccountName" "serviceAccount.name" "automountServiceAccountToken" "serviceAccount.automount" "terminationGracePeriodSeconds" "shutdown.graceSeconds" }}
{{- range $field, $value := $v.extraPodSpec }}
  {{- if or (hasKey $podFields $field) (eq $field "initContainers" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName") }}
    {{- fail (printf "extraPodSpec sets %s, which the chart sets: remove it, and use %s" $field (get $podFields $field | default $field)) }}
  {{- else if and $value (eq $field "hostNetwork" "hostPID" "hostIPC" "restartPolicy" "activeDeadlineSeconds" "ephemeralContainers") }}
    {{- fail (printf "extraPodSpec sets %s, which is not for a Deployment at the restricted level: remove it" $field) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "xihan-app.validate.account" }}
{{- $v := .values }}
{{- if and (include "xihan-app.hasRole" .root) (eq (include "xihan-app.account" .root) "default") }}
  {{- fail "serviceAccount.name is needed: leader.lease and config.watch would give their rights to every Pod on the default account" }}
{{- end }}
{{- if and $v.serviceAccount.annotations (not $v.serviceAccount.create) }}
  {{- fail "serviceAccount.annotations has no effect with serviceAccount.create=false: annotate the existing account instead" }}
{{- end }}
{{- end }}
