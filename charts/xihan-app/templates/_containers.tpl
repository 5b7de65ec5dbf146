{{- /* The fields that every container which runs the app's image has. */}}
{{- define "xihan-app.app" }}
{{- $image := .Values.image }}
{{- $reference := $image.repository | default (include "xihan-app.name" .) }}
{{- if not (and $image.digest (eq (toString $image.tag) "latest")) }}
  {{- $reference = print $reference ":" $image.tag }}
{{- end -}}
image: {{ list $reference $image.digest | compact | join "@" | quote }}
{{- with $image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "xihan-app.fields" (pick .Values "command" "envFrom" "resources" "securityContext") }}
env:
  {{- include "xihan-app.env" . | nindent 2 }}
volumeMounts:
  - name: tmp
    mountPath: /tmp
  {{- if include "xihan-app.configMap" . }}
  - name: config
    mountPath: {{ include "xihan-app.text" .Values.config.mountPath }}
    readOnly: true
  {{- end }}
  {{- range $name, $_ := include "xihan-app.withoutNulls" .Values.bindings | fromJson }}
  - name: {{ print "binding-" $name | include "xihan-app.shortName" }}
    mountPath: /bindings/{{ $name }}
    readOnly: true
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- include "xihan-app.yaml" . | nindent 2 }}
  {{- end }}
{{- end }}

{{- /* Kubernetes expands $(VAR) in a value, and reads $$ as $. */}}
{{- define "xihan-app.env" -}}
- name: XiHan__Kernel__StopTimeoutSeconds
  value: "{{ int .Values.shutdown.graceSeconds }}"
{{- if ne .Values.shutdown.drainDelaySeconds nil }}
- name: XiHan__Kernel__DrainDelaySeconds
  value: "{{ int .Values.shutdown.drainDelaySeconds }}"
{{- end }}
{{- range $name := list "http" "grpc" "admin" }}
{{- with get $.Values.ports $name }}
- name: XiHan__Server__{{ title $name }}Port
  value: "{{ int . }}"
{{- end }}
{{- end }}
{{- if eq (include "xihan-app.runtime" .) "dotnet" }}
{{- include "xihan-app.kestrelEnv" . }}
{{- end }}
{{- if include "xihan-app.configMap" . }}
- name: XIHAN_CONFIG_PATH
  value: {{ toString .Values.config.mountPath | replace "$" "$$" | include "xihan-app.text" }}
- name: DOTNET_USE_POLLING_FILE_WATCHER
  value: "1"
{{- end }}
{{- with .mark }}
- name: XIHAN_POD_TEMPLATE
  value: {{ quote . }}
{{- end }}
{{- if include "xihan-app.watchesConfig" . }}
- name: XiHan__Configuration__Kubernetes__ConfigMap
  value: {{ include "xihan-app.configMap" . | quote }}
{{- end }}
{{- with include "xihan-app.lease" . }}
- name: XiHan__Scheduling__Kubernetes__Lease
  value: {{ quote . }}
- name: XIHAN_APP_NAME
  value: {{ include "xihan-app.name" $ | quote }}
- name: XIHAN_POD_NAME
  valueFrom:
    fieldRef:
      fieldPath: metadata.name
{{- end }}
{{- if include "xihan-app.hasRole" . }}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
{{- end }}
{{- if include "xihan-app.withoutNulls" .Values.bindings | fromJson }}
- name: SERVICE_BINDING_ROOT
  value: /bindings
{{- end }}
{{- range $name, $text := .Values.environment }}
{{- if ne $text nil }}
- name: {{ quote $name }}
  value: {{ toString $text | replace "$" "$$" | include "xihan-app.text" }}
{{- end }}
{{- end }}
{{- range .Values.extraEnv }}
- name: {{ quote .name }}
  {{- if ne .value nil }}
  value: {{ include "xihan-app.text" .value }}
  {{- end }}
  {{- with .valueFrom }}
  valueFrom:
    {{- include "xihan-app.yaml" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* Users' own variables win here, as an endpoint may need TLS or other protocols. */}}
{{- define "xihan-app.kestrelEnv" }}
{{- $variables := dict }}
{{- range $name, $port := include "xihan-app.withoutNulls" .Values.ports | fromJson }}
  {{- $_ := set $variables (printf "Kestrel__Endpoints__%s__Url" (title $name)) (printf "http://+:%d" (int $port)) }}
{{- end }}
{{- if .Values.ports.grpc }}
  {{- $_ := set $variables "Kestrel__Endpoints__Grpc__Protocols" "Http2" }}
{{- end }}
{{- $own := list .Values.environment .Values.extraEnv | include "xihan-app.withoutNulls" | lower }}
{{- range $name, $value := $variables }}
{{- if not (contains (lower $name | quote) $own) }}
- name: {{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}
{{- end }}

{{- /* The sidecars start before the first init container that is the app itself, since the app may need them. */}}
{{- define "xihan-app.initContainers" }}
{{- $early := list }}
{{- $late := list }}
{{- range .Values.initContainers }}
  {{- if or $late (not .image) }}
    {{- $late = append $late . }}
  {{- else }}
    {{- $early = append $early . }}
  {{- end }}
{{- end }}
{{- range .Values.sidecars }}
  {{- $early = append $early (set (deepCopy .) "restartPolicy" "Always") }}
{{- end }}
{{- $containers := list }}
{{- range $own := concat $early $late | include "xihan-app.withoutNulls" | fromJsonArray }}
  {{- $base := dict "securityContext" (deepCopy $.Values.securityContext) }}
  {{- if not $own.image }}
    {{- $base = include "xihan-app.app" $ | fromYaml }}
    {{- $own = omit $own "image" }}
  {{- end }}
  {{- $containers = append $containers (include "xihan-app.amended" (dict "base" $base "own" $own) | fromJson) }}
{{- end }}
{{- include "xihan-app.yaml" $containers }}
{{- end }}

{{- /* Takes two containers, base and own, and prints as JSON the first with the fields of the second. */}}
{{- define "xihan-app.amended" }}
{{- $container := .base }}
{{- range $field, $value := .own }}
  {{- $inherited := get $container $field }}
  {{- if not $inherited }}
  {{- else if eq $field "securityContext" }}
    {{- range $setting, $choice := $value }}
      {{- $_ := set $inherited $setting $choice }}
    {{- end }}
    {{- $value = $inherited }}
  {{- else if eq $field "envFrom" }}
    {{- $value = concat $inherited $value }}
  {{- else if eq $field "env" "volumeMounts" }}
    {{- /* An entry takes the place of its namesake, since later variables may refer to it. One that refers to others goes last. */}}
    {{- $key := eq $field "env" | ternary "name" "mountPath" }}
    {{- $entries := list }}
    {{- range $entry := $inherited }}
      {{- range $value }}
        {{- if eq (get . $key) (get $entry $key) }}
          {{- $entry = ternary dict . (contains "$(" (toString .value)) }}
        {{- end }}
      {{- end }}
      {{- $entries = append $entries $entry }}
    {{- end }}
    {{- $value = concat $entries $value | compact | uniq }}
  {{- end }}
  {{- $_ := set $container $field $value }}
{{- end }}
{{- toJson $container }}
{{- end }}
