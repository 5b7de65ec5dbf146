{{- /* How users' values are printed. Their text must arrive exactly, whatever it holds. */}}

{{- /* Takes a map or a list, and prints its entries as YAML, without the fields that are null. */}}
{{- define "xihan-app.yaml" }}
{{- include "xihan-app.withoutNulls" . | mustFromJson | include "xihan-app.exactYaml" }}
{{- end }}

{{- /* The same for a map, but it leaves out the fields that are empty. */}}
{{- define "xihan-app.fields" }}
{{- $fields := . }}
{{- range $field, $value := . }}
  {{- if not $value }}
    {{- $fields = omit $fields $field }}
  {{- end }}
{{- end }}
{{- include "xihan-app.yaml" $fields }}
{{- end }}

{{- /*
Takes a map or a list, and prints its entries. Block YAML can lose text that is not plain ASCII: control characters, blank
lines at the end, and "<no value>", which Helm deletes. There, an entry that would not read back is printed as JSON.
*/}}
{{- define "xihan-app.exactYaml" }}
{{- if and . (not (regexMatch `[^ -~]|\\` (toJson .))) }}
  {{- toYaml . }}
{{- else }}
  {{- $isMap := kindIs "map" . }}
  {{- $entries := list }}
  {{- range $key, $value := . }}
    {{- $entry := ternary (dict (toString $key) $value) (list $value) $isMap }}
    {{- $yaml := toYaml $entry | replace "<no value>" "" | trim }}
    {{- $readBack := print "entry:" (nindent 2 $yaml) "\n" | fromYaml }}
    {{- if ne (toJson $entry) (toJson $readBack.entry) }}
      {{- $yaml = print (ternary (print (toJson $key) ": ") "- " $isMap) (toJson $value) }}
      {{- /* JSON leaves these bare, and YAML refuses or folds them. */}}
      {{- range regexFindAll `[\x7f-\x9f\x{feff}\x{fffe}\x{ffff}]` $yaml -1 | uniq }}
        {{- $yaml = replace . (quote . | trimAll `"`) $yaml }}
      {{- end }}
    {{- end }}
    {{- $entries = append $entries $yaml }}
  {{- end }}
  {{- join "\n" $entries }}
{{- end }}
{{- end }}

{{- /* Takes any value, and prints it as JSON without the fields that are null. */}}
{{- define "xihan-app.withoutNulls" }}
{{- $json := toJson . }}
{{- if contains `":null` $json }}
  {{- /* Strings are matched too, so that their contents stay. */}}
  {{- $string := `"(?:[^"\\]|\\.)*"` }}
  {{- $json = regexReplaceAll (printf `%[1]s:null,?|(%[1]s)` $string) $json "${1}" }}
  {{- $json = regexReplaceAll (printf `(%s)|,(})` $string) $json "${1}${2}" }}
{{- end }}
{{- $json }}
{{- end }}

{{- /* Takes a list of maps, of which later ones win, and prints as text the entries that are not null. */}}
{{- define "xihan-app.textMap" }}
{{- $texts := dict }}
{{- range . }}
  {{- range $key, $value := . }}
    {{- if ne $value nil }}
      {{- $_ := set $texts $key (toString $value) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- include "xihan-app.exactYaml" $texts }}
{{- end }}

{{- /* Takes any text, and prints it as one quoted string. */}}
{{- define "xihan-app.text" }}
{{- quote . | replace "<no value>" `\x3cno value>` }}
{{- end }}
