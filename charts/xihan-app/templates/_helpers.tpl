{{- /*
No helper changes .Values. Any section of it may be null or absent, hence (.Values.section).key.
A helper takes the root context unless it says otherwise, and answers a question with "true" or nothing.
*/}}

{{- define "xihan-app.name" }}
{{- .Values.name | default (ternary .Release.Name (print .Release.Name "-" .Chart.Name) .Chart.IsRoot) }}
{{- end }}

{{- define "xihan-app.runtime" }}
{{- .Values.runtime | default (empty .Values.project | ternary "go" "dotnet") }}
{{- end }}

{{- define "xihan-app.podsService" }}
{{- print (include "xihan-app.name" .) "-pods" | include "xihan-app.shortName" }}
{{- end }}

{{- define "xihan-app.selector" -}}
app.kubernetes.io/name: {{ include "xihan-app.name" . | quote }}
{{- end }}

{{- /* The labels of the Pods and of every object, each on a new line. Takes root, and optionally defaults and labels, which win. */}}
{{- define "xihan-app.labels" }}
{{- $version := toString .root.Values.image.tag | splitList "@" | first | trunc 63 | trimAll "_.-" }}
{{- $labels := dict "app.kubernetes.io/name" (include "xihan-app.name" .root) "app.kubernetes.io/instance" .root.Release.Name
  "app.kubernetes.io/version" $version "xihan.profile" .root.Values.profile }}
{{- range list .defaults .root.Values.commonLabels .labels }}
  {{- range $key, $value := . }}
    {{- $_ := set $labels $key (eq $value nil | ternary (index $labels $key) $value) }}
  {{- end }}
{{- end }}
{{- range $key, $value := $labels }}
{{- if ne $value nil }}
{{ contains "/" $key | ternary $key (quote $key) }}: {{ quote $value }}
{{- end }}
{{- end }}
{{- end }}

{{- /* The fields of an object's metadata. Takes root, and optionally name, labels and annotations. */}}
{{- define "xihan-app.metadata" }}
{{- $chart := print "xihan-app-" .root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "_.-" }}
{{- $helm := dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" .root.Release.Service -}}
name: {{ or .name (include "xihan-app.name" .root) | quote }}
namespace: {{ quote .root.Release.Namespace }}
labels:
  {{- include "xihan-app.labels" (dict "root" .root "labels" .labels "defaults" $helm) | trim | nindent 2 }}
{{- with include "xihan-app.textMap" (list .root.Values.commonAnnotations .annotations) }}
annotations:
  {{- nindent 2 . }}
{{- end }}
{{- end }}

{{- define "xihan-app.account" }}
{{- .Values.serviceAccount.name | default (ternary (include "xihan-app.name" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- /* The name of the app's ConfigMap, if it has one. */}}
{{- define "xihan-app.configMap" }}
{{- $name := (.Values.config).existingConfigMap | default "" }}
{{- range (.Values.config).contents }}
  {{- if ne . nil }}
    {{- $name = print (include "xihan-app.name" $) "-config" }}
  {{- end }}
{{- end }}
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
{{- $canWatch := and (eq (include "xihan-app.runtime" .) "go") (include "xihan-app.configMap" .) (not $config.restartOnChange) }}
{{- if or $config.watch (and (eq $config.watch nil) $canWatch (include "xihan-app.lease" .)) }}true{{ end }}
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
{{- le (len .) 63 | ternary . (print (trunc 54 .) "-" (sha256sum . | trunc 8)) }}
{{- end }}
