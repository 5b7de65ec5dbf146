{{- $files := include "xihan-app.files" . | mustFromJson }}
{{- if or $files.data $files.binaryData }}
{{- with include "xihan-app.mark" . }}
  {{- $_ := set $files.data ".pod-template" . }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" (include "xihan-app.configMap" .)) | nindent 2 }}
{{- include "xihan-app.configData" $files }}
{{- end }}

{{- /* Prints config.contents as JSON: the files that are UTF-8 under `data`, and the others under `binaryData`. */}}
{{- define "xihan-app.files" }}
{{- $data := dict }}
{{- $binaryData := dict }}
{{- range $file, $text := (.Values.config).contents }}
  {{- if eq $text nil }}
    {{- continue }}
  {{- else if kindIs "map" $text }}
    {{- $_ := set $data $file (print (toPrettyJson $text) "\n") }}
  {{- else if eq $text (toJson $text | mustFromJson) }}
    {{- $_ := set $data $file $text }}
  {{- else }}
    {{- $_ := set $binaryData $file (b64enc $text) }}
  {{- end }}
{{- end }}
{{- toJson (dict "data" $data "binaryData" $binaryData) }}
{{- end }}

{{- /* Takes those two maps, and prints them as a ConfigMap's fields. */}}
{{- define "xihan-app.configData" }}
{{- range $field, $files := . }}
{{- if $files }}
{{ $field }}:
  {{- include "xihan-app.textMap" (list $files) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
