{{- include "xihan-app.prepare" . }}
{{- $config := .Values.config }}
{{- $harmless := dict }}
{{- range $config.harmlessKeys }}{{ $_ := set $harmless (lower .) true }}{{ end }}
{{- $data := dict }}
{{- $binaryData := dict }}
{{- $size := 0 }}

{{- range $file, $text := $config.contents }}
  {{- $isJSON := hasSuffix ".json" $file }}
  {{- if kindIs "map" $text }}
    {{- if not $isJSON }}
      {{- $meant := print $file (include "xihan-app.splitFileName" $text) | replace "." `\.` }}
      {{- fail (printf "config.contents.%s is a map, and only a .json file can be one. In a flag, escape the dots of the file name: --set-file 'config.contents.%s=FILE'" $file $meant) }}
    {{- end }}
    {{- $text = print (toPrettyJson $text) "\n" }}
    {{- range regexFindAll `(?m)^ *("(?:[^"\\]|\\.)*": )?-?(\d{16,}|[\d.]+e\+\d+),?$` $text -1 }}
      {{- if ge (regexFind `[\d.e+]+,?$` . | trimSuffix "," | float64) 0x1p53 }}
        {{- fail (printf "config.contents: %s has a number of 2^53 or more (%s), which Helm rounds: quote it, or use --set-file" $file (regexFind `".*"` . | default "in a list")) }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- $size = add $size (len $text) }}
  {{- if gt $size 1048576 }}
    {{- fail (printf "config.contents passes a ConfigMap's limit of 1 MiB (1048576 bytes) at %s: move large files to the image or to extraVolumes" $file) }}
  {{- end }}

  {{- $isUTF8 := eq $text (toJson $text | mustFromJson) }}
  {{- $_ := set ($isUTF8 | ternary $data $binaryData) $file $text }}
  {{- $settings := "" }}
  {{- if and $isJSON (not (hasPrefix "." $file)) }}
    {{- if not $isUTF8 }}{{ fail (printf "config.contents: %s is not UTF-8: save it as UTF-8" $file) }}{{ end }}
    {{- $settings = include "xihan-app.jsonSettings" (dict "file" $file "text" $text) }}
  {{- else }}
    {{- /* Other formats are not parsed. This finds `key: value` and `key=value`. */}}
    {{- $pairs := regexFindAll `[\w.-]+["']?[ \t]*[:=][ \t]*["']?[^\s"']` $text -1 | join "\n" }}
    {{- $settings = regexReplaceAll `["' \t:=].*` $pairs "" }}
  {{- end }}
  {{- include "xihan-app.refuseCredentials" (dict "file" $file "settings" $settings "harmless" $harmless) }}
{{- end }}

{{- range $config.files }}
  {{- if not (or $config.existingConfigMap (hasKey $data .) (hasKey $binaryData .)) }}
    {{- fail (printf "config.files lists %s, which has no contents: add --set-file 'config.contents.%s=%s'" . (replace "." `\.` .) .) }}
  {{- end }}
{{- end }}

{{- if $config.contents }}
apiVersion: v1
kind: ConfigMap
{{ include "xihan-app.metadata" (dict "root" . "name" .app.configMap) }}
{{- with $data }}
data:
  {{- range $file, $text := . }}
  {{ quote $file }}: {{ include "xihan-app.text" $text }}
  {{- end }}
{{- end }}
{{- with $binaryData }}
binaryData:
  {{- range $file, $bytes := . }}
  {{ quote $file }}: {{ b64enc $bytes | quote }}
  {{- end }}
{{- end }}
{{- end }}
