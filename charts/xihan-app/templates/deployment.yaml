{{- include "xihan-app.prepare" . }}
{{- include "xihan-app.checkPod" . }}
{{- $v := .Values }}
{{- $image := $v.image.repository | default .app.name }}
{{- if not (and $v.image.digest (eq $v.image.tag "latest")) }}{{ $image = print $image ":" $v.image.tag }}{{ end }}
{{- with $v.image.digest }}{{ $image = print $image "@" . }}{{ end }}
{{- $spread := $v.topologySpreadConstraints }}
{{- if and (not (hasKey $v "topologySpreadConstraints")) (gt (int ($v.scaling.max | default $v.replicas)) 1) }}
  {{- $spread = list (dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "matchLabelKeys" (list "pod-template-hash")) }}
{{- end }}
{{- range $spread }}{{ if not .labelSelector }}{{ $_ := set . "labelSelector" (dict "matchLabels" $.app.selector) }}{{ end }}{{ end }}
{{- range $v.sidecars }}{{ $_ := set . "restartPolicy" "Always" }}{{ end }}
apiVersion: apps/v1
kind: Deployment
{{ include "xihan-app.metadata" (dict "root" .) }}
spec:
  {{- /* With an autoscaler, any count here would undo its work on an upgrade or a rollback. */}}
  {{- if not $v.scaling.min }}
  replicas: {{ int $v.replicas }}
  {{- end }}
  {{- with $v.minReadySeconds }}
  minReadySeconds: {{ int . }}
  {{- end }}
  {{- if hasKey $v "revisionHistoryLimit" }}
  revisionHistoryLimit: {{ int $v.revisionHistoryLimit }}
  {{- end }}
  strategy: {{ eq $v.strategy.type "Recreate" | ternary (pick $v.strategy "type") $v.strategy | toJson }}
  selector:
    matchLabels: {{ toJson .app.selector }}
  template:
    metadata:
      labels:
        {{- range $key, $value := mergeOverwrite dict .app.labels ($v.podLabels | default dict) }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
      {{- with $v.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .app.account }}
      automountServiceAccountToken: {{ .app.hasToken }}
      {{- /* The kubelet counts the preStop sleep against this period. */}}
      terminationGracePeriodSeconds: {{ add $v.shutdown.graceSeconds 5 $v.shutdown.preStopSeconds }}
      securityContext: {{ toJson $v.podSecurityContext }}
      {{- include "xihan-app.fields" (pick $v "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName") | replace "\n" "\n      " }}
      {{- with $spread }}
      topologySpreadConstraints: {{ toJson . }}
      {{- end }}
      {{- with concat ($v.initContainers | default list) ($v.sidecars | default list) }}
      initContainers:
        {{- range . }}
        {{- $context := deepCopy $v.securityContext }}
        {{- range $field, $value := .securityContext }}{{ $_ := set $context $field $value }}{{ end }}
        - {{ set . "securityContext" $context | toJson }}
        {{- end }}
      {{- end }}
      containers:
        - name: app
          image: {{ quote $image }}
          {{- with $v.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- include "xihan-app.fields" (pick $v "command" "args" "envFrom" "resources" "securityContext") | replace "\n" "\n          " }}
          ports:
            {{- range $name := list "http" "grpc" }}
            {{- with get $v.ports $name }}
            - name: {{ $name }}
              containerPort: {{ int . }}
            {{- end }}
            {{- end }}
          env:
            {{- include "xihan-app.env" . | replace "\n" "\n            " }}
          startupProbe:
            httpGet: {path: /health/startup, port: http}
            periodSeconds: {{ .app.startupPeriod }}
            timeoutSeconds: {{ int $v.probes.timeoutSeconds }}
            failureThreshold: {{ div (add $v.probes.startupSeconds .app.startupPeriod -1) .app.startupPeriod }}
          {{- range $probe, $path := dict "readinessProbe" "ready" "livenessProbe" "live" }}
          {{ $probe }}:
            httpGet: {path: /health/{{ $path }}, port: http}
            periodSeconds: {{ int $v.probes.periodSeconds }}
            timeoutSeconds: {{ int $v.probes.timeoutSeconds }}
            failureThreshold: 3
          {{- end }}
          {{- with $v.shutdown.preStopSeconds }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ int . }}}
          {{- end }}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- if .app.configMap }}
            - name: config
              mountPath: {{ toJson $v.config.mountPath }}
              readOnly: true
            {{- end }}
            {{- range $name, $_ := $v.bindings }}
            - name: {{ print "binding-" $name | include "xihan-app.shortName" }}
              mountPath: /bindings/{{ $name }}
              readOnly: true
            {{- end }}
            {{- range $v.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {{ $v.tmpVolume | default dict | toJson }}
        {{- with .app.configMap }}
        - name: config
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- range $name, $binding := $v.bindings }}
        - name: {{ print "binding-" $name | include "xihan-app.shortName" }}
          secret:
            secretName: {{ $binding.secret | default (print $.app.name "-" $name) | quote }}
        {{- end }}
        {{- range $v.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
