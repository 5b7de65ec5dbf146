{{- define "xihan-app.validate.config" }}
{{- $config := .Values.config | default dict }}
{{- $configMap := include "xihan-app.configMap" . }}
{{- if and $config.watch (ne (include "xihan-app.runtime" .) "go") }}{{ fail "config.watch is a feature of the Go runtime: remove it, or set runtime to go if that is in the image" }}{{ end }}
{{- if and $config.restartOnChange (or $config.watch $config.existingConfigMap) }}
  {{- fail "config.restartOnChange gives each Pod a fixed copy of config.contents: remove it, or config.watch and config.existingConfigMap" }}
{{- end }}
{{- if and $config.existingConfigMap (ne $configMap $config.existingConfigMap) }}{{ fail "config.existingConfigMap and config.contents are both set: keep one" }}{{ end }}
{{- if and $config.watch (not $configMap) }}{{ fail "config.watch has no ConfigMap to follow: set config.contents or config.existingConfigMap" }}{{ end }}
{{- if or $config.mountPath $configMap }}
  {{- $path := $config.mountPath | default "/" | clean }}
  {{- if regexMatch "^/(tmp|etc|var|run|var/run|(bindings|dev|proc|sys|(var/)?run/secrets)(/.*)?)?$" $path }}
    {{- fail (printf "config.mountPath %q would hide or collide with another mount: use a directory of its own, such as /etc/xihan" $path) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "xihan-app.validate.files" }}
{{- $config := .Values.config | default dict }}
{{- $size := 0 }}
{{- range $file, $text := $config.contents }}
  {{- if kindIs "map" $text }}
    {{- $text = print (toPrettyJson $text) "\n" }}
    {{- include "xihan-app.validate.mapFile" (dict "file" $file "json" $text) }}
  {{- end }}
  {{- $size = add $size (len ($text | default "")) }}
  {{- if gt $size 1048576 }}{{ fail (printf "config.contents passes a ConfigMap's limit of 1 MiB (1048576 bytes) at %s: move large files to the image or to extraVolumes" $file) }}{{ end }}
  {{- if and $config.restartOnChange (or (gt $size 204800) (ne $text (toJson $text | mustFromJson))) }}
    {{- fail (printf "config.restartOnChange keeps the files in Pod annotations, which take 200 KiB of UTF-8 text, and %s does not fit: move it to the image or to extraVolumes" $file) }}
  {{- end }}
  {{- if and (ne $text nil) (regexMatch `^[^.].*\.json$` $file) }}
    {{- if ne $text (toJson $text | mustFromJson) }}{{ fail (printf "config.contents: %s is not UTF-8: save it as UTF-8" $file) }}{{ end }}
    {{- $_ := include "xihan-app.plainJson" (dict "file" $file "text" $text) }}
  {{- end }}
{{- end }}
{{- range $config.files }}
  {{- if and (not $config.existingConfigMap) (eq (index ($config.contents | default dict) .) nil) }}
    {{- fail (printf "config.files lists %s, which has no contents: add --set-file 'config.contents.%s=%s'" . (replace "." `\.` .) .) }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* Takes the name of a file that was given as a map, and its JSON. */}}
{{- define "xihan-app.validate.mapFile" }}
{{- if not (hasSuffix ".json" .file) }}
  {{- /* Helm reads `a.b.json=text` as nested maps. */}}
  {{- $meant := regexReplaceAll `\{\s*"([^"]*)": ` (regexFind `^(\{\s*"[^"]*": )*` .json) ".${1}" | print .file | replace "." `\.` }}
  {{- fail (printf "config.contents.%s is a map, and only a .json file can be one. In a flag, escape the dots of the file name: --set-file 'config.contents.%s=FILE'" .file $meant) }}
{{- end }}
{{- range regexFindAll `(?m)^ *("(?:[^"\\]|\\.)*": )?-?(\d{16,}|[\d.]+e\+\d+),?$` .json -1 }}
  {{- if ge (regexFind `[\d.e+]+,?$` . | trimSuffix "," | float64) 0x1p53 }}
    {{- fail (printf "config.contents: %s has a number of 2^53 or more (%s), which Helm rounds: quote it, or use --set-file" $.file (regexFind `".*"` . | default "in a list")) }}
  {{- end }}
{{- end }}
{{- end }}
