{{- $v := .Values }}
{{- $configMap := include "xihan-app.configMap" . }}
{{- $lease := include "xihan-app.lease" . }}
{{- $bindings := include "xihan-app.withoutNulls" $v.bindings | fromJson }}
{{- $hasRole := include "xihan-app.hasRole" . }}

{{- /* The value that owns each variable. A setting is reserved even while unset: alone, it would lack its port or its Role. */}}
{{- $owners := dict "xihan__server__httpport" "ports.http" "xihan__server__grpcport" "ports.grpc" "xihan__server__adminport" "ports.admin"
  "xihan__kernel__stoptimeoutseconds" "shutdown.graceSeconds" "xihan__kernel__draindelayseconds" "shutdown.drainDelaySeconds"
  "xihan__configuration__kubernetes__configmap" "config.watch" "xihan__scheduling__kubernetes__lease" "leader.lease"
  "xihan_config_path" (and $configMap "config.mountPath") "dotnet_use_polling_file_watcher" (and $configMap "config")
  "xihan_pod_template" "config" "xihan_app_name" (and $lease "name") "xihan_pod_name" (and $lease "leader.lease")
  "pod_namespace" (and $hasRole "leader.lease or config.watch") "service_binding_root" (and $bindings "bindings") }}
{{- $variables := include "xihan-app.withoutNulls" $v.environment | fromJson | keys | sortAlpha }}
{{- range $v.extraEnv }}
  {{- $variables = append $variables .name }}
{{- end }}
{{- $arguments := concat ($v.command | default list) ($v.args | default list) | join "\n" }}
{{- $taken := dict }}
{{- range $i, $name := concat $variables (regexFindAll `(?m)^(--)?\w+(:\w+)+` $arguments -1) }}
  {{- $key := trimPrefix "--" $name | lower | replace ":" "__" }}
  {{- with get $owners $key }}
    {{- fail (printf "the values set %s, which the chart sets: remove it, and use %s" $name .) }}
  {{- end }}
  {{- /* Pairs such as HTTP_PROXY and http_proxy are not settings, and may both exist. An argument may override a variable. */}}
  {{- $key = contains "__" $key | ternary $key $name }}
  {{- if and (hasKey $taken $key) (lt $i (len $variables)) }}
    {{- fail (printf "environment and extraEnv set %s and %s, which are the same: keep one" (get $taken $key) $name) }}
  {{- end }}
  {{- $_ := set $taken $key $name }}
{{- end }}

{{- range $v.initContainers }}
  {{- if not (or .image .args .command) }}
    {{- fail (printf "initContainers: %s has no image, args or command, so it would serve and never end: add one" .name) }}
  {{- end }}
{{- end }}
{{- /* The kubelet makes a directory for each mount inside another, and no file can be mounted on that. */}}
{{- range $mount := $v.extraVolumeMounts }}
  {{- $isInside := and $configMap (hasPrefix (print (clean $.Values.config.mountPath) "/") (clean .mountPath)) }}
  {{- range $v.extraVolumes }}
    {{- if and $isInside $mount.subPath (eq .name $mount.name) (or .secret .configMap .projected .downwardAPI) }}
      {{- fail (printf "extraVolumeMounts puts the file %s inside config.mountPath, which cannot work: move it" $mount.mountPath) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if and $hasRole (eq (include "xihan-app.account" .) "default") }}
  {{- fail "serviceAccount.name is needed: leader and config.watch would give their rights to every Pod on the default account" }}
{{- else if and $v.serviceAccount.annotations (not $v.serviceAccount.create) }}
  {{- fail "serviceAccount.annotations has no effect with serviceAccount.create=false: annotate the existing account instead" }}
{{- end }}
