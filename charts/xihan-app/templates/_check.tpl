{{- /* What check.yaml works out. Where `lookup` finds nothing, as under Argo CD, every answer must hold for an empty namespace. */}}

{{- define "xihan-app.checks" }}
{{- $isOn := and (ne (toString (.Values.config).check) "false") (eq (include "xihan-app.runtime" .) "go") }}
{{- $files := include "xihan-app.files" . | mustFromJson }}
{{- if and $isOn (or $files.data $files.binaryData) }}
  {{- $live := lookup "v1" "ConfigMap" .Release.Namespace (include "xihan-app.configMap" .) }}
  {{- $liveFiles := dict "data" (omit ($live.data | default dict) ".pod-template") "binaryData" ($live.binaryData | default dict) }}
  {{- $checks := not (deepEqual $files $liveFiles) }}
  {{- /* A new pull Secret or class may not exist yet. It changes the Pod template, so the rollout is the check. */}}
  {{- with and $checks (lookup "apps/v1" "Deployment" .Release.Namespace (include "xihan-app.name" .)) }}
    {{- $liveSpec := .spec.template.spec }}
    {{- range $field, $value := pick (include "xihan-app.pod" $ | fromYaml).spec "imagePullSecrets" "priorityClassName" "runtimeClassName" }}
      {{- $checks = and $checks (deepEqual $value (get $liveSpec $field)) }}
    {{- end }}
  {{- end }}
  {{- if $checks }}true{{ end }}
{{- end }}
{{- end }}

{{- /* The app's Pod template, changed so that it starts whatever exists, disturbs nothing, and ends. */}}
{{- define "xihan-app.checkPod" }}
{{- $name := include "xihan-app.name" . }}
{{- $pod := include "xihan-app.pod" . | fromYaml }}
{{- $app := first $pod.spec.containers }}
{{- include "xihan-app.checkMetadata" (dict "root" . "pod" $pod) }}
{{- include "xihan-app.checkInputs" (dict "root" . "spec" $pod.spec "app" $app) }}

{{- /* It opens no port, and a host port would clash. A device may have none to spare. */}}
{{- $app = omit $app "ports" "lifecycle" }}
{{- with $app.resources }}
  {{- $_ := unset . "claims" }}
  {{- range $side, $amounts := . }}
    {{- $_ := set $app.resources $side (pick $amounts "cpu" "memory" "ephemeral-storage") }}
  {{- end }}
{{- end }}
{{- $spec := omit $pod.spec "initContainers" "affinity" "topologySpreadConstraints" "resourceClaims" }}
{{- with ($pod.spec.affinity).nodeAffinity }}
  {{- $_ := set $spec "affinity" (dict "nodeAffinity" .) }}
{{- end }}
{{- $_ := set $spec "containers" (list $app) }}
{{- $_ := set $spec "restartPolicy" "Never" }}
{{- $_ := set $spec "terminationGracePeriodSeconds" 1 }}
{{- $_ := set $spec "automountServiceAccountToken" false }}
{{- /* Never met, so that no Service sends it a request, whatever it selects. */}}
{{- $_ := set $spec "readinessGates" (list (dict "conditionType" "xihan.check/never")) }}

{{- /* It keeps the app's account if that exists already, since an account can carry pull Secrets and admission rights. */}}
{{- $accountExists := and (not .Values.serviceAccount.create) .Chart.IsRoot }}
{{- range .Values.extraObjects }}
  {{- $accountExists = and $accountExists (ne (toString .kind) "ServiceAccount") }}
{{- end }}
{{- $liveAccount := lookup "apps/v1" "Deployment" .Release.Namespace $name | dig "spec" "template" "spec" "serviceAccountName" "" }}
{{- if not (or $accountExists (eq $liveAccount $spec.serviceAccountName)) }}
  {{- $_ := set $spec "serviceAccountName" "default" }}
{{- end }}
{{- include "xihan-app.exactYaml" (dict "metadata" $pod.metadata "spec" $spec) }}
{{- end }}

{{- /* Takes root and pod, and changes its metadata: each label by which the release selects the app gets another value. */}}
{{- define "xihan-app.checkMetadata" }}
{{- $name := include "xihan-app.name" .root }}
{{- $selectors := list (.pod.spec.affinity).podAntiAffinity .pod.spec.topologySpreadConstraints }}
{{- range .root.Values.extraObjects }}
  {{- if eq (toString .kind) "Service" "PodDisruptionBudget" }}
    {{- $selectors = append $selectors (.spec).selector }}
  {{- end }}
{{- end }}
{{- $metadata := include "xihan-app.noInjection" . | fromYaml }}
{{- $_ := set $metadata.labels "xihan.check" $name }}
{{- range $key, $value := omit .pod.metadata.labels "sidecar.istio.io/inject" "kuma.io/sidecar-injection" }}
  {{- $isSelected := or (eq $key "app.kubernetes.io/name" "app.kubernetes.io/instance") (contains (quote $key) (toJson $selectors)) }}
  {{- $_ := set $metadata.labels $key (ternary (print "check." $name | trunc 63 | trimAll "-") $value $isSelected) }}
{{- end }}
{{- range $key, $value := .pod.metadata.annotations }}
  {{- $isForOtherContainer := and (hasPrefix "container.apparmor." $key) (not (hasSuffix "/app" $key)) }}
  {{- if not (or (hasKey $metadata.annotations $key) (hasPrefix "xihan.config-" $key) $isForOtherContainer) }}
    {{- $_ := set $metadata.annotations $key $value }}
  {{- end }}
{{- end }}
{{- $_ := set .pod "metadata" $metadata }}
{{- end }}

{{- /* Takes root, spec and app, and changes them: the app gets both sets of files, and waits for no Secret, ConfigMap or claim. */}}
{{- define "xihan-app.checkInputs" }}
{{- $volumes := list }}
{{- $sources := .app.envFrom | default list }}
{{- range .spec.volumes }}
  {{- if eq .name "config" }}
    {{- $volumes = append $volumes (dict "name" .name "configMap" (dict "name" (print (include "xihan-app.name" $.root) "-check"))) }}
  {{- else if pick . "emptyDir" "secret" "configMap" "projected" "downwardAPI" "image" }}
    {{- $volumes = append $volumes . }}
    {{- $sources = concat $sources ((.projected).sources | default (list .)) }}
  {{- else }}
    {{- $volumes = append $volumes (dict "name" .name "emptyDir" dict) }}
  {{- end }}
{{- end }}
{{- $livePath := "/xihan-live-config" }}
{{- $live := dict "name" "xihan-live-config" "configMap" (dict "name" (include "xihan-app.configMap" .root) "optional" true) }}
{{- $_ := set .spec "volumes" (append $volumes $live) }}
{{- $_ := set .app "volumeMounts" (append .app.volumeMounts (dict "name" $live.name "mountPath" $livePath "readOnly" true)) }}

{{- /* A runtime with no check mode would start the app. With this ConfigMap and no token it exits first, and prints the text. */}}
{{- $text := "(this image has no check mode: rebuild it with the current runtime, or set config.check=false)" }}
{{- $own := dict "XIHAN_CHECK_CONFIG" "true" "XIHAN_LIVE_CONFIG_PATH" $livePath "XiHan__Configuration__Kubernetes__ConfigMap" $text }}
{{- $env := list }}
{{- range $name, $value := $own }}
  {{- $env = append $env (dict "name" $name "value" $value) }}
{{- end }}
{{- range .app.env }}
  {{- if not (hasKey $own .name) }}
    {{- $env = append $env . }}
    {{- $sources = append $sources (.valueFrom | default dict) }}
  {{- end }}
{{- end }}
{{- $_ := set .app "env" $env }}

{{- range $sources }}
  {{- range pick . "secret" "secretRef" "secretKeyRef" "configMap" "configMapRef" "configMapKeyRef" "fileKeyRef" }}
    {{- $_ := set . "optional" true }}
  {{- end }}
  {{- /* It may name a sidecar, which this Pod lacks. */}}
  {{- range (.downwardAPI).items | default (list .) }}
    {{- $_ := set (.resourceFieldRef | default dict) "containerName" "app" }}
  {{- end }}
{{- end }}
{{- end }}
