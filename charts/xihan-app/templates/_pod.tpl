{{- /* The app's `env` entries. Refuses a variable or an argument that would override the chart's own. */}}
{{- define "xihan-app.env" }}
{{- $v := .Values }}
{{- $drainDelay := hasKey $v.shutdown "drainDelaySeconds" | ternary (int $v.shutdown.drainDelaySeconds | toString) "" }}
{{- $mounted := not (empty .app.configMap) }}
{{- $owners := dict }}
{{- /* Each row: the variable, the value that governs it, and its text or field. An empty one is not set. */}}
{{- range list
  (list "XiHan__Kernel__StopTimeoutSeconds" "shutdown.graceSeconds" (int $v.shutdown.graceSeconds))
  (list "XiHan__Kernel__DrainDelaySeconds" "shutdown.drainDelaySeconds" $drainDelay)
  (list "XiHan__Server__HttpPort" "ports.http" (int $v.ports.http))
  (list "XiHan__Server__GrpcPort" "ports.grpc" (int $v.ports.grpc))
  (list "XIHAN_CONFIG_PATH" "config.mountPath" (and $mounted $v.config.mountPath))
  (list "DOTNET_USE_POLLING_FILE_WATCHER" "config" (and $mounted 1))
  (list "XiHan__Configuration__Kubernetes__ConfigMap" "config.watch" (and $v.config.watch .app.configMap))
  (list "XiHan__Scheduling__Kubernetes__Lease" "leader.lease" $v.leader.lease)
  (list "XIHAN_POD_NAME" "leader.lease" (and $v.leader.lease (dict "fieldPath" "metadata.name")))
  (list "POD_NAMESPACE" "leader.lease or config.watch" (and .app.roles (dict "fieldPath" "metadata.namespace")))
  (list "SERVICE_BINDING_ROOT" "bindings" (and $v.bindings "/bindings")) }}
{{- $name := first . }}
{{- /* A setting is reserved even while unset: alone, it would lack its port, its Role or its check. */}}
{{- if or (last .) (contains "__" $name) }}{{ $_ := set $owners (lower $name) (index . 1) }}{{ end }}
{{- with last . }}
- name: {{ $name }}
  {{- if kindIs "map" . }}
  valueFrom:
    fieldRef:
      fieldPath: {{ .fieldPath }}
  {{- else }}
  value: {{ toString . | replace "$" "$$" | include "xihan-app.text" }}
  {{- end }}
{{- end }}
{{- end }}

{{- $taken := dict }}
{{- range $name, $text := $v.environment }}
{{- include "xihan-app.claimVariable" (dict "name" $name "source" "environment" "owners" $owners "taken" $taken) }}
- name: {{ quote $name }}
  {{- /* Kubernetes expands $(VAR), and reads $$ as $. */}}
  value: {{ replace "$" "$$" $text | include "xihan-app.text" }}
{{- end }}
{{- range $v.extraEnv }}
{{- $name := required "extraEnv has an entry with no name: add one" .name }}
{{- include "xihan-app.claimVariable" (dict "name" $name "source" "extraEnv" "owners" $owners "taken" $taken) }}
- {{ toJson . }}
{{- end }}

{{- range $source := list "command" "args" }}
{{- range get $v $source | default list }}
{{- $name := splitList "=" . | first | trimPrefix "--" }}
{{- with and (contains ":" $name) (get $owners (lower $name | replace ":" "__")) }}
{{- fail (printf "%s sets %s, which the chart sets: remove it, and use %s" $source $name .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Records .name in .taken, unless the chart or an earlier entry has it under any spelling that the runtime treats alike. */}}
{{- define "xihan-app.claimVariable" }}
  {{- $key := lower .name | replace ":" "__" }}
  {{- with get .owners $key }}{{ fail (printf "%s sets %s, which the chart sets: remove it, and use %s" $.source $.name .) }}{{ end }}
  {{- if contains ":" .name }}
    {{- fail (printf "%s sets %s, but shells and older clusters allow no colon in a name: write %s" .source .name (replace ":" "__" .name)) }}
  {{- end }}
  {{- /* Pairs such as HTTP_PROXY and http_proxy are not settings, and may both exist. */}}
  {{- if not (contains "__" $key) }}{{ $key = .name }}{{ end }}
  {{- with get .taken $key }}{{ fail (printf "%s sets %s, and so does %s: keep one" $.source $.name .) }}{{ end }}
  {{- $_ := set .taken $key (print .source "." .name) }}
{{- end }}

{{- /* Refuses clashes among the Pod's containers, volumes and mounts, and a mount with no volume. */}}
{{- define "xihan-app.checkPod" }}
  {{- $v := .Values }}
  {{- $volumes := dict "tmp" true }}
  {{- $paths := dict "/tmp" true }}
  {{- if .app.configMap }}{{ $_ := set $volumes "config" true }}{{ $_ := set $paths (clean $v.config.mountPath) true }}{{ end }}
  {{- range $name, $_ := $v.bindings }}
    {{- $_ := set $volumes (print "binding-" $name | include "xihan-app.shortName") true }}
    {{- $_ := set $paths (print "/bindings/" $name) true }}
  {{- end }}
  {{- range $v.extraVolumes }}
    {{- $name := required "extraVolumes has an entry with no name: add one" .name }}
    {{- if hasKey $volumes $name }}{{ fail (printf "extraVolumes has the name %s, which is taken: rename it" $name) }}{{ end }}
    {{- $_ := set $volumes $name true }}
  {{- end }}
  {{- range $v.extraVolumeMounts }}
    {{- $path := required "extraVolumeMounts has an entry with no mountPath: add one" .mountPath | clean }}
    {{- if hasKey $paths $path }}{{ fail (printf "extraVolumeMounts has the path %s, which is taken: mount it elsewhere" $path) }}{{ end }}
    {{- $_ := set $paths $path true }}
  {{- end }}

  {{- $mounts := dict "extraVolumeMounts" $v.extraVolumeMounts }}
  {{- $containers := dict "app" true }}
  {{- range $source := list "initContainers" "sidecars" }}
    {{- range $i, $_ := get $v $source | default list }}
      {{- if not (and .name .image) }}{{ fail (printf "%s[%d] needs a name and an image: add them" $source $i) }}{{ end }}
      {{- if hasKey $containers .name }}{{ fail (printf "%s has the name %s, which is taken: rename it" $source .name) }}{{ end }}
      {{- $_ := set $containers .name true }}
      {{- $_ := set $mounts (printf "%s[%d].volumeMounts" $source $i) .volumeMounts }}
    {{- end }}
  {{- end }}
  {{- range $source, $entries := $mounts }}
    {{- range $entries }}
      {{- if not (hasKey $volumes (toString .name)) }}{{ fail (printf "%s mounts %s, which is not a volume: add it to extraVolumes" $source .name) }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
