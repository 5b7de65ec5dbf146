{{- /*
No helper changes .Values. Any section of it may be null or absent, hence (.Values.section).key.
A helper takes the root context unless it says otherwise, and answers a question with "true" or nothing.
*/}}

{{- define "xihan-app.name" }}
{{- if .Values.name }}{{ .Values.name }}{{ else if .Chart.IsRoot }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
{{- end }}

{{- define "xihan-app.runtime" }}
{{- if .Values.runtime }}{{ .Values.runtime }}{{ else if .Values.project }}dotnet{{ else }}go{{ end }}
{{- end }}

{{- define "xihan-app.podsService" }}
{{- print (include "xihan-app.name" .) "-pods" | include "xihan-app.shortName" }}
{{- end }}

{{- define "xihan-app.selector" -}}
app.kubernetes.io/name: {{ include "xihan-app.name" . | quote }}
{{- end }}

{{- /* The labels of the Pods and of every object. Takes root, and optionally more labels, which win. */}}
{{- define "xihan-app.labels" }}
{{- $version := toString .root.Values.image.tag | splitList "@" | first | trunc 63 | trimAll "_.-" }}
{{- $own := dict "app.kubernetes.io/name" (include "xihan-app.name" .root) "app.kubernetes.io/instance" .root.Release.Name
  "app.kubernetes.io/version" $version "xihan.profile" .root.Values.profile }}
{{- include "xihan-app.textMap" (list .defaults $own .root.Values.commonLabels .labels) }}
{{- end }}

{{- /* The fields of an object's metadata. Takes root, and optionally name, labels and annotations. */}}
{{- define "xihan-app.metadata" }}
{{- $chart := print "xihan-app-" .root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "_.-" }}
{{- $helm := dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" .root.Release.Service -}}
name: {{ or .name (include "xihan-app.name" .root) | quote }}
namespace: {{ quote .root.Release.Namespace }}
labels:
  {{- include "xihan-app.labels" (dict "root" .root "labels" .labels "defaults" $helm) | nindent 2 }}
{{- with include "xihan-app.textMap" (list .root.Values.commonAnnotations .annotations) }}
annotations:
  {{- nindent 2 . }}
{{- end }}
{{- end }}

{{- define "xihan-app.account" }}
{{- with .Values.serviceAccount }}{{ if .name }}{{ .name }}{{ else if .create }}{{ include "xihan-app.name" $ }}{{ else }}default{{ end }}{{ end }}
{{- end }}

{{- /* The name of the app's ConfigMap, if it has one. */}}
{{- define "xihan-app.configMap" }}
{{- $name := (.Values.config).existingConfigMap | default "" }}
{{- range (.Values.config).contents }}{{ if ne . nil }}{{ $name = print (include "xihan-app.name" $) "-config" }}{{ end }}{{ end }}
{{- $name }}
{{- end }}

{{- /* The name of the app's Lease, if it has one. */}}
{{- define "xihan-app.lease" }}
{{- $leader := .Values.leader | default dict }}
{{- if or $leader.enabled (and $leader.lease (eq $leader.enabled nil)) }}
  {{- $leader.lease | default (include "xihan-app.name" .) }}
{{- end }}
{{- end }}

{{- /* The Deployment's count, unless an autoscaler owns it. */}}
{{- define "xihan-app.replicas" }}
{{- if not (or (.Values.scaling).min (.Values.scaling).external (eq .Values.replicas nil)) }}
  {{- int .Values.replicas }}
{{- end }}
{{- end }}

{{- /* What keeps injectors from adding a container that would never exit. A hook's Pod has these. */}}
{{- define "xihan-app.noInjection" }}
labels:
  sidecar.istio.io/inject: "false"
  kuma.io/sidecar-injection: disabled
annotations:
  linkerd.io/inject: disabled
  consul.hashicorp.com/connect-inject: "false"
  vault.hashicorp.com/agent-inject: "false"
  dapr.io/enabled: "false"
  sidecar.opentelemetry.io/inject: "false"
{{- end }}

{{- define "xihan-app.watchesConfig" }}
{{- $config := .Values.config | default dict }}
{{- $isFree := and (include "xihan-app.lease" .) (eq (include "xihan-app.runtime" .) "go") (include "xihan-app.configMap" .) (not $config.restartOnChange) }}
{{- if or $config.watch (and (eq $config.watch nil) $isFree) }}true{{ end }}
{{- end }}

{{- define "xihan-app.hasRole" }}
{{- if or (include "xihan-app.lease" .) (include "xihan-app.watchesConfig" .) }}true{{ end }}
{{- end }}

{{- define "xihan-app.hasToken" }}
{{- if or .Values.serviceAccount.automount (include "xihan-app.hasRole" .) }}true{{ end }}
{{- end }}

{{- define "xihan-app.openShift" }}
{{- if or .Values.openShift (and (eq .Values.openShift nil) (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}true{{ end }}
{{- end }}

{{- /* A name cut to the 63 characters of a DNS label, and still distinct. Takes the name. */}}
{{- define "xihan-app.shortName" }}
{{- if le (len .) 63 }}{{ . }}{{ else }}{{ trunc 54 . }}-{{ sha256sum . | trunc 8 }}{{ end }}
{{- end }}

{{- /* Takes a user's structure, and prints it on one line without its null fields. toYaml would not keep all text exact. */}}
{{- define "xihan-app.json" }}
{{- $json := toJson . }}
{{- if contains `":null` $json }}
  {{- $string := `"(?:[^"\\]|\\.)*"` }}
  {{- $json = regexReplaceAll (printf `%[1]s:null,?|(%[1]s)` $string) $json "${1}" }}
  {{- $json = regexReplaceAll (printf `(%s)|,(})` $string) $json "${1}${2}" }}
{{- end }}
{{- include "xihan-app.jsonAsYaml" $json }}
{{- end }}

{{- /* Takes JSON text, and escapes the characters that JSON leaves bare and YAML refuses or folds. */}}
{{- define "xihan-app.jsonAsYaml" }}
{{- $json := . }}
{{- range regexFindAll `[\x7f-\x9f\x{fffe}\x{ffff}]` $json -1 | uniq }}{{ $json = replace . (quote . | trimAll `"` | replace `\x` `\u00`) $json }}{{ end }}
{{- $json }}
{{- end }}

{{- /* Takes a Kubernetes quantity, and prints a plain number. */}}
{{- define "xihan-app.quantity" }}
{{- $units := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) }}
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
  {{- fail (printf "config.contents: %s must hold one JSON object: write {} for a file with no settings" .file) }}
{{- else if kindIs "string" (first $parsed) }}
  {{- fail (printf "config.contents: %s is not valid JSON (%s): fix the file, which may have comments and trailing commas" .file (first $parsed)) }}
{{- end }}
{{- $json }}
{{- end }}
