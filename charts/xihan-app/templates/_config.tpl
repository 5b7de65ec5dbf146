{{- /* Refuses a .json file that the runtime could not parse, and prints the path of each value that is not empty. Takes file and text. */}}
{{- define "xihan-app.jsonSettings" }}
  {{- $string := `"(?:[^"\\]|\\.)*"` }}
  {{- $json := trimPrefix "\ufeff" .text }}
  {{- /* In a list, a parse error (a string) cannot be taken for the file's own content (a map). */}}
  {{- $parsed := fromJsonArray (print "[" $json "]") }}
  {{- if kindIs "string" (first $parsed) }}
    {{- /* Comments, then trailing commas. Strings are matched first, so that their contents stay. */}}
    {{- $json = regexReplaceAll (print "(" $string `)|//[^\n\x{2028}\x{2029}]*|/\*(?s:.*?)\*/`) $json "${1} " }}
    {{- $json = regexReplaceAll (print "(" $string `|[\[{]\s*,)|,(\s*[}\]])`) $json "${1}${2}" }}
    {{- $parsed = fromJsonArray (print "[" $json "]") }}
  {{- end }}
  {{- if not (and (hasPrefix "{" (trim $json)) (eq (len $parsed) 1)) }}
    {{- fail (printf "config.contents: %s must hold one JSON object: write {} for a file with no settings" .file) }}
  {{- else if kindIs "string" (first $parsed) }}
    {{- fail (printf "config.contents: %s is not valid JSON (%s): fix the file, which may have comments and trailing commas" .file (first $parsed)) }}
  {{- else }}
    {{- $members := dict }}
    {{- include "xihan-app.walkSettings" (dict "file" .file "node" (first $parsed) "prefix" "" "depth" 1 "members" $members "isSection" dict) }}

    {{- /* The parser keeps only the last of two equal keys, so look for a key that the text has more often than the result. */}}
    {{- $keysOnly := print "(" $string `)\s*:|` $string `|[^"]+` }}
    {{- $written := regexReplaceAll $keysOnly $json "${1}\n" | splitList "\n" | compact }}
    {{- if ne (len $written) (len $members) }}
      {{- $counts := dict }}
      {{- range $members }}{{ $_ := set $counts . (add1 (get $counts .)) }}{{ end }}
      {{- range fromJsonArray (print "[" (join "," $written) "]") }}
        {{- if not (get $counts .) }}{{ fail (printf "config.contents: %s has the key %s twice: keep one" $.file .) }}{{ end }}
        {{- $_ := set $counts . (sub (get $counts .) 1) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Prints the path of each value under .node that is not empty. Records each key in .members, and in .isSection whether it holds a map. */}}
{{- define "xihan-app.walkSettings" }}
  {{- $tooDeep := "config.contents: %s nests deeper than 64 levels: flatten it" }}
  {{- if gt .depth 64 }}{{ fail (printf $tooDeep .file) }}{{ end }}
  {{- $isMap := kindIs "map" .node }}
  {{- range $key, $value := .node }}
    {{- $path := print $.prefix $key }}
    {{- $kind := kindOf $value }}
    {{- if $isMap }}
      {{- $folded := lower $path }}
      {{- if gt (splitList ":" $path | len) 64 }}{{ fail (printf $tooDeep $.file) }}{{ end }}
      {{- $twice := or (hasKey $.members $folded) (and (ne $kind "map") (hasKey $.isSection $folded)) }}
      {{- /* The key "A:B" makes A a section, so A cannot also be a value. */}}
      {{- if contains ":" $key }}
        {{- $prefix := lower $.prefix }}
        {{- range splitList ":" (lower $key) | initial }}
          {{- if not (dig (print $prefix .) true $.isSection) }}{{ $twice = true }}{{ end }}
          {{- $_ := set $.isSection (print $prefix .) true }}
          {{- $prefix = print $prefix . ":" }}
        {{- end }}
      {{- end }}
      {{- if $twice }}{{ fail (printf "config.contents: %s has the key %s twice: keep one" $.file $path) }}{{ end }}
      {{- $_ := set $.members $folded $key }}
      {{- $_ := set $.isSection $folded (eq $kind "map") }}
    {{- end }}
    {{- if eq $kind "map" "slice" }}
      {{- include "xihan-app.walkSettings" (dict "file" $.file "node" $value "prefix" (print $path ":") "depth" (add1 $.depth) "members" $.members "isSection" $.isSection) }}
    {{- else if or $value (eq $kind "float64" "bool") }}
      {{- println $path }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Refuses a credential by its key, without printing the value. Takes file, settings (one path a line) and harmless. */}}
{{- define "xihan-app.refuseCredentials" }}
  {{- $endings := "password|passphrase|secret|secretkey|accesskey|accesskeyid|apikey|privatekey|connectionstrings?|credentials?" }}
  {{- $key := print "(?im)(" $endings "|(^|:)(access|refresh|bearer|session)?token)(:|$)" }}
  {{- if regexMatch $key .settings }}
    {{- range regexFindAll (print "(?m)^.*" $key ".*") .settings -1 }}
      {{- if not (hasKey $.harmless (lower .)) }}
        {{- fail (printf "config.contents: %s sets %s, which looks like a credential: move it to a Secret (bindings, extraEnv or envFrom), or list %q in config.harmlessKeys" $.file . .) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Helm reads `a.b.json=text` as nested maps. Prints the rest of the name that was meant. */}}
{{- define "xihan-app.splitFileName" }}
  {{- if and (kindIs "map" .) . }}
    {{- $key := keys . | sortAlpha | first }}
    {{- print "." $key (include "xihan-app.splitFileName" (get . $key)) }}
  {{- end }}
{{- end }}
