{{- $config := .Values.config | default dict }}
{{- $configMap := include "xihan-app.configMap" . }}
{{- $runtime := include "xihan-app.runtime" . }}
{{- if and $config.watch (ne $runtime "go") }}
  {{- fail "config.watch is a feature of the Go runtime: remove it, or set runtime to go if that is in the image" }}
{{- else if and $config.watch (not $configMap) }}
  {{- fail "config.watch has no ConfigMap to follow: set config.contents or config.existingConfigMap" }}
{{- else if and $config.restartOnChange (or $config.watch $config.existingConfigMap) }}
  {{- fail "config.restartOnChange gives each Pod a fixed copy of the files: remove it, or watch and existingConfigMap" }}
{{- end }}
{{- $path := $config.mountPath | default "/" | clean }}
{{- if and $configMap (regexMatch "^/(tmp|etc|var|run|var/run|(bindings|dev|proc|sys|(var/)?run/secrets)(/.*)?)?$" $path) }}
  {{- fail (printf "config.mountPath %q would hide other files: use a directory of its own, such as /etc/xihan" $path) }}
{{- end }}

{{- $files := include "xihan-app.files" . | mustFromJson }}
{{- $names := keys $files.data $files.binaryData | sortAlpha }}
{{- if and $config.existingConfigMap $names }}
  {{- fail "config.existingConfigMap and config.contents are both set: keep one" }}
{{- end }}
{{- range $file, $_ := $files.binaryData }}
  {{- if or $config.restartOnChange (regexMatch `^[^.].*\.json$` $file) }}
    {{- fail (printf "config.contents: %s is not UTF-8, as JSON and any file under config.restartOnChange must be" $file) }}
  {{- end }}
{{- end }}

{{- $environments := dict }}
{{- range $names }}
  {{- if kindIs "map" (get $config.contents .) }}
    {{- include "xihan-app.validate.mapFile" (dict "file" . "json" (get $files.data .)) }}
  {{- else if and (eq $runtime "go") (hasPrefix "appsettings" (lower .)) (not (hasSuffix ".json" .)) }}
    {{- fail (printf "config.contents: %s would be mounted and never read, since the runtime reads only *.json" .) }}
  {{- end }}
  {{- with regexFind `\.(development|test|staging|production)\.json$` (lower .) }}
    {{- $_ := set $environments . true }}
  {{- end }}
{{- end }}
{{- if and (gt (len $environments) 1) (ne $runtime "other") }}
  {{- $endings := keys $environments | sortAlpha | join " and *" }}
  {{- fail (printf "config.contents has *%s, and every file applies in every environment: give only this one's" $endings) }}
{{- end }}
{{- range $config.files }}
  {{- if not (or $config.existingConfigMap (has . $names)) }}
    {{- fail (printf "config.files lists %s, which has no contents: add --set-file 'config.contents.%s=%[1]s'" . (replace "." `\.` .)) }}
  {{- end }}
{{- end }}

{{- /* Takes the name of a file that was given as a map, and its JSON. */}}
{{- define "xihan-app.validate.mapFile" }}
{{- if not (hasSuffix ".json" .file) }}
  {{- /* Helm reads `a.b.json=text` as nested maps. */}}
  {{- fail (printf "config.contents.%s is a map, and only a .json file can be one: in a flag, write a\\.json for a.json" .file) }}
{{- end }}
{{- range regexFindAll `(?m)^ *("(?:[^"\\]|\\.)*": )?-?(\d{16,}|[\d.]+e\+\d+),?$` .json -1 }}
  {{- if ge (regexFind `[\d.e+]+,?$` . | trimSuffix "," | float64) 0x1p53 }}
    {{- $key := regexFind `".*"` . | default "in a list" }}
    {{- fail (printf "config.contents: %s has a number of 2^53 or more (%s), which Helm rounds: quote it" $.file $key) }}
  {{- end }}
{{- end }}
{{- end }}
