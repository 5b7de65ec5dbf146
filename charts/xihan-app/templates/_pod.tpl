{{- /* The Pod template, of the Deployment and of the config check. The root context may have a `mark`. */}}
{{- define "xihan-app.pod" }}
{{- $v := .Values }}
{{- $files := dict }}
{{- if ($v.config).restartOnChange }}
  {{- range $file, $text := (include "xihan-app.files" . | mustFromJson).data }}
    {{- $_ := set $files (include "xihan-app.fileAnnotation" $file) $text }}
  {{- end }}
{{- end -}}
metadata:
  labels:
    {{- include "xihan-app.labels" (dict "root" . "labels" $v.podLabels) | trim | nindent 4 }}
  {{- with include "xihan-app.textMap" (list $v.podAnnotations $files) }}
  annotations:
    {{- nindent 4 . }}
  {{- end }}
spec:
  serviceAccountName: {{ include "xihan-app.account" . | quote }}
  automountServiceAccountToken: {{ include "xihan-app.hasToken" . | default false }}
  terminationGracePeriodSeconds: {{ include "xihan-app.gracePeriod" . }}
  {{- $fields := set (pick $v "imagePullSecrets" "priorityClassName") "securityContext" $v.podSecurityContext }}
  {{- include "xihan-app.fields" $fields | nindent 2 }}
  {{- with include "xihan-app.yaml" $v.extraPodSpec }}
  {{- nindent 2 . }}
  {{- end }}
  {{- include "xihan-app.placement" . | nindent 2 }}
  {{- with include "xihan-app.initContainers" . }}
  initContainers:
    {{- nindent 4 . }}
  {{- end }}
  containers:
    - name: app
      {{- include "xihan-app.app" . | nindent 6 }}
      {{- with $v.args }}
      args:
        {{- include "xihan-app.yaml" . | nindent 8 }}
      {{- end }}
      ports:
        {{- range $name := list "http" "grpc" "admin" }}
        {{- with get $v.ports $name }}
        - name: {{ $name }}
          containerPort: {{ int . }}
        {{- end }}
        {{- end }}
      {{- range $probe := list "startup" "readiness" "liveness" }}
      {{- $isStartup := eq $probe "startup" }}
      {{- $period := and $isStartup $v.probes.startupPeriodSeconds | default $v.probes.periodSeconds | int }}
      {{ $probe }}Probe:
        httpGet:
          path: {{ include "xihan-app.probePath" (list $ $probe) | quote }}
          port: http
        periodSeconds: {{ $period }}
        timeoutSeconds: {{ int $v.probes.timeoutSeconds }}
        failureThreshold: {{ ternary (div (add $v.probes.startupSeconds $period -1) $period) 3 $isStartup }}
      {{- end }}
      {{- /* Only the Go runtime keeps serving after SIGTERM while endpoints catch up. Others sleep, out of the 5 s margin. */}}
      {{- $needsSleep := and (eq $v.shutdown.preStopSeconds nil) (ne (include "xihan-app.runtime" .) "go") }}
      {{- with ternary 3 $v.shutdown.preStopSeconds $needsSleep }}
      lifecycle:
        preStop:
          sleep:
            seconds: {{ int . }}
      {{- end }}
  volumes:
    {{- include "xihan-app.volumes" . | nindent 4 }}
{{- end }}

{{- /*
The mark: a digest of the Pod template, which the Pods and the ConfigMap both carry. By it the Go runtime
tells an edit of its own files from the files of another version.
*/}}
{{- define "xihan-app.mark" }}
{{- $config := .Values.config | default dict }}
{{- $mountsOwnConfigMap := and (include "xihan-app.configMap" .) (not $config.existingConfigMap) (not $config.restartOnChange) }}
{{- if and $mountsOwnConfigMap (eq (include "xihan-app.runtime" .) "go") }}
  {{- include "xihan-app.pod" . | sha256sum | trunc 12 }}
{{- end }}
{{- end }}

{{- /* Takes the root context and a probe's name. */}}
{{- define "xihan-app.probePath" }}
{{- $defaults := dict "startup" "/health/startup" "readiness" "/health/ready" "liveness" "/health/live" }}
{{- get (first .).Values.probes (print (last .) "Path") | default (get $defaults (last .)) }}
{{- end }}

{{- define "xihan-app.gracePeriod" }}
{{- add .Values.shutdown.graceSeconds 5 .Values.shutdown.preStopSeconds }}
{{- end }}

{{- /* Takes a config file's name, and prints the Pod annotation that holds it under config.restartOnChange. */}}
{{- define "xihan-app.fileAnnotation" -}}
xihan.config-{{ sha256sum . | trunc 16 }}
{{- end }}

{{- define "xihan-app.volumes" -}}
- name: tmp
  {{- include "xihan-app.yaml" (dict "emptyDir" (.Values.tmpVolume | default dict)) | nindent 2 }}
{{- with include "xihan-app.configMap" . }}
- name: config
  {{- if $.Values.config.restartOnChange }}
  {{- /* The files are part of the Pod template, so an old ReplicaSet keeps its own for as long as it can make a Pod. */}}
  downwardAPI:
    items:
      {{- range $file, $text := $.Values.config.contents }}
      {{- if ne $text nil }}
      - path: {{ quote $file }}
        fieldRef:
          fieldPath: metadata.annotations['{{ include "xihan-app.fileAnnotation" $file }}']
      {{- end }}
      {{- end }}
  {{- else }}
  configMap:
    name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $name, $binding := include "xihan-app.withoutNulls" .Values.bindings | fromJson }}
- name: {{ print "binding-" $name | include "xihan-app.shortName" }}
  secret:
    secretName: {{ $binding.secret | default (print (include "xihan-app.name" $) "-" $name) | quote }}
    {{- with $binding.defaultMode }}
    defaultMode: {{ int . }}
    {{- end }}
{{- end }}
{{- with .Values.extraVolumes }}
{{ include "xihan-app.yaml" . }}
{{- end }}
{{- end }}
