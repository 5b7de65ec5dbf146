{{- /* Reads config.contents and environment, and refuses their credentials: all in one error, which shows no value. */}}
{{- $sources := dict "environment" (include "xihan-app.settings" (list "" .Values.environment)) }}
{{- range $file, $text := (.Values.config).contents }}
  {{- $settings := "" }}
  {{- if not (kindIs "string" $text) }}
    {{- $settings = include "xihan-app.settings" (list "" $text) }}
  {{- else if regexMatch `^[^.].*\.json$` $file }}
    {{- $parsed := include "xihan-app.plainJson" (dict "file" $file "text" $text) | fromJson }}
    {{- /* Comments reach the ConfigMap too, with the settings that were switched off. */}}
    {{- $comments := regexReplaceAll `(?:"(?:[^"\\]|\\.)*"|[^"/])+|(//.*|/\*(?s:.*?)\*/)` $text "${1}\n" }}
    {{- $switchedOff := include "xihan-app.looseSettings" (list `"([\w.:-]+)" *: *"([^"\n]+)` $comments) }}
    {{- $settings = print (include "xihan-app.settings" (list "" $parsed)) $switchedOff }}
  {{- else }}
    {{- $pair := `([\w.-]+)(?:["']? *[:=] *["']?|>|" value=")([^\s"'<,;{\[][^\s"'<,;]*)` }}
    {{- $settings = include "xihan-app.looseSettings" (list $pair (replace `<add key="` "" $text)) }}
  {{- end }}
  {{- $_ := set $sources $file (print (get $sources $file) $settings) }}
{{- end }}
{{- $harmless := (.Values.config).harmlessKeys | join "\n" | lower | replace "__" ":" | splitList "\n" }}
{{- $found := "" }}
{{- range $source, $settings := $sources }}
  {{- if $settings }}
    {{- $found = print $found (include "xihan-app.credentials" (dict "source" $source "settings" $settings "harmless" $harmless)) }}
  {{- end }}
{{- end }}
{{- with $found }}
  {{- $step := "move these to a Secret (bindings, extraEnv or envFrom), or list a path that holds none in config.harmlessKeys" }}
  {{- fail (printf "config.contents and environment must hold no credentials: %s%s" $step .) }}
{{- end }}

{{- /* Takes a prefix and a node, and prints "path<tab>value" for each text and each named number. Long paths are cut. */}}
{{- define "xihan-app.settings" }}
{{- range $key, $value := last . }}
  {{- $path := print (first $) $key | trunc -200 }}
  {{- $mayBeJson := and (kindIs "string" $value) (hasPrefix "{" (trimAll "[ \t\r\n" $value)) }}
  {{- $parsed := and $mayBeJson (print "[" $value "]" | fromJsonArray) | default list }}
  {{- if and (eq (len $parsed) 1) (not (kindIs "string" (first $parsed))) }}
    {{- /* Text that is JSON counts under its own name, and is searched as JSON. */}}
    {{- include "xihan-app.settings" (list (first $) (dict (toString $key) "JSON")) }}
    {{- include "xihan-app.settings" (list (print $path ":") (first $parsed)) }}
  {{- else if eq (kindOf $value) "map" "slice" }}
    {{- include "xihan-app.settings" (list (print $path ":") $value) }}
  {{- else if or (kindIs "string" $value) (and (kindIs "string" $key) (eq (kindOf $value) "float64" "int64")) }}
    {{- print (replace "\t" " " $path) "\t" (toString $value | replace "\t" " ") | replace "\n" " " | println }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* The same for text that is not parsed. Takes a pattern and the text: the pairs that it finds, then each line with no path. */}}
{{- define "xihan-app.looseSettings" }}
{{- $text := last . | replace "\t" " " | replace "\x00" "" }}
{{- regexReplaceAll (first .) (regexFindAll (first .) $text -1 | join "\n") "${1}\t${2}" }}
{{- regexReplaceAll `\n\s*` (print "\n" $text) "\n\t:" }}
{{- end }}

{{- /* Takes source, settings and harmless, and prints the findings. Each call compiles its pattern, so it gets all lines at once. */}}
{{- define "xihan-app.credentials" }}
{{- $placeholder := `\$\{[\w.:]+\}|\$\(\w+\)|\$[A-Z_][A-Z\d_]*\b|#?\{+ *[\w.]+ *\}+#?|<[\w -]+>|%s\b` }}
{{- $parameter := `= *(?:\$\d+|:[A-Za-z]\w*|\?| @\w+)([\s;,&)])` }}
{{- $lines := regexReplaceAll (print $placeholder "|" $parameter) (print .settings "\n") "${1}" }}

{{- /* A name counts unless it is of something public, or its value is a switch, a level, a time, a path or a URL. */}}
{{- $publicName := print `(?:(?:public|publishable|site|idempotency|partition|routing|cache)[_.: -]*keys?`
  `|cancellation_?token|hash|sha\d+|thumbprint|pins?)(?::\d+)?\t.*` }}
{{- $plainValue := print `\t(?: *|true|false|none|trace|debug|information|warning|error|critical|[\d.]+:\d\d:\d\d|\d\d?\d?[smhd]`
  `|[.~]*/[a-z/_-]*|[.~]*/[\w/.-]+\.[a-z]\w+|[\w/.-]*/[\w.-]+\.(?:key|pem|crt|der|pfx|p8|p12|jks|json|txt|xml|ya?ml)`
  `|https?://\S*|Bearer *)$` }}
{{- $suspects := regexReplaceAll (print `(?im)^.*(?:` $plainValue `|` $publicName `)`) $lines "" }}
{{- $end := `(?:[_.: -]*(?:value|base64|hex|\d+))*\t` }}
{{- $secretName := print `(?:pass[_ -]?(?:words?|wd|phrase)|pwd|(?-i:Pass|(?:^|[^A-Za-z\n])(?:pass|PASS))|secrets?|credentials?`
  `|(?:api|access|account|app|auth|client|crypt(?:ion)?|hmac|jwt|licen[cs]e|master|private|secret|security|shared`
  `|sign(?:ing)?|subscription|token|webhook)s?(?:settings|options|config)?[_.: -]*keys?)` $end }}
{{- /* Under these names a number of up to eight digits is a count. */}}
{{- $tokenName := print `(?:(?:token|authorization|conn_?str(?:ing)?)` $end `|(?:^|[:_])(?:api_?keys|passwords|secrets)(?::|__).*\t)`
  `(?:.*[^\d\n.e+-]|\d{9}|.*e\+(?:0[89]|[1-9]))` }}
{{- /* Any other key or salt counts if its value looks generated, as do 32 or 64 bytes in Base64 under any name. */}}
{{- $generated := print `(?im)^.+(?:(?:keys?|salt|pepper)` $end `[^\s:]{16,}|\t[\w+/]{43}(?:[\w+/]{43}=)?=)$` }}
{{- $connectionString := `connection[_ -]?strings?(?:(?::|__).*)?` }}
{{- $byName := concat (regexFindAll (print `(?im)^.*(?:` $secretName `|` $tokenName `).*`) $suspects -1)
  (regexFindAll `(?m)^.+\t.*\d.*` (regexFindAll $generated $suspects -1 | join "\n") -1)
  (regexFindAll (print `(?im)^.*(?:` $connectionString `\t *\S|secret\thttps?:)`) $lines -1) }}

{{- $secretValue := print `PRIVATE KEY(?: BLOCK)?-----|://[^\s/:@"]*:[^\s/@"]+@|\w:[^\s:@]+@(?:tcp|unix)\(`
  `|hooks\.slack\.com/services/\w|discord\.com/api/webhooks/\d|\beyJ[\w-]+\.eyJ[\w-]+\.[\w-]`
  `|\b(?:gh[opsur]_|github_pat_|glpat-|[rs]k_(?:live|test)_|whsec_|xox[abprs]-|sk-(?:proj|ant)-|Bearer )[\w-]{16}`
  `|(?i:[\t ;,&?](?:password|pwd)|[\t;,&?] ?(?:\w*(?:secret|password|api_?key|access_?key|account_?key|access_?token)|token|sig))`
  `(?:=| += *)["']?[^\s;,&"']` }}
{{- $byValue := regexFindAll (print `(?m)^.*(?:` $secretValue `).*`) $lines -1 }}

{{- $found := dict }}
{{- range $i, $line := concat $byName $byValue }}
  {{- $path := splitList "\t" $line | first }}
  {{- $holdsOne := ge $i (len $byName) }}
  {{- $why := ternary "has a password, key or token in it" "looks like a credential" $holdsOne }}
  {{- $isWaived := has ($path | default $.source | lower | replace "__" ":") $.harmless }}
  {{- /* A connection string with a password is no guess, and its path may have been waived before it had one. */}}
  {{- if or (not $isWaived) (and $holdsOne (regexMatch (print `(?i)` $connectionString `$`) $path)) }}
    {{- $_ := set $found $path (print $.source ": " ($path | default "a line or comment") "\t" $why) }}
  {{- end }}
{{- end }}
{{- /* A key can hold a password too, if it is an address. */}}
{{- with values $found | sortAlpha | join "\n" }}
  {{- regexReplaceAll (print `(?:` $secretValue `)[^\t\n]*`) . "…" | replace "\t" " " | nindent 2 }}
{{- end }}
{{- end }}

{{- /* Takes file and text, and prints the JSON without its comments and trailing commas. Refuses bad syntax. */}}
{{- define "xihan-app.plainJson" }}
{{- $json := trimPrefix "\ufeff" .text }}
{{- /* In a list, a parse error (a string) cannot be taken for the file's own content (a map). */}}
{{- $parsed := fromJsonArray (print "[" $json "]") }}
{{- if kindIs "string" (first $parsed) }}
  {{- /* Strings are matched first, so that their contents stay. */}}
  {{- $string := `"(?:[^"\\]|\\.)*"` }}
  {{- $json = regexReplaceAll (print "(" $string `)|//[^\r\n]*|/\*(?s:.*?)\*/`) $json "${1} " }}
  {{- $json = regexReplaceAll (print "(" $string `|[\[{]\s*,)|,(\s*[}\]])`) $json "${1}${2}" }}
  {{- $parsed = fromJsonArray (print "[" $json "]") }}
{{- end }}
{{- if not (and (hasPrefix "{" (trim $json)) (eq (len $parsed) 1)) }}
  {{- fail (printf "config.contents: %s must hold one JSON object in UTF-8: write {} for a file with no settings" .file) }}
{{- else if kindIs "string" (first $parsed) }}
  {{- fail (printf "config.contents: %s is not valid JSON (%s): it may have comments and trailing commas" .file (first $parsed)) }}
{{- end }}
{{- $json }}
{{- end }}
