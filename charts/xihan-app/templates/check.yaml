{{- /*
Before an upgrade changes the files, the new image compares them with the live ones. Helm runs this before it applies
anything, so the Job may count on no object of the new release.
*/}}
{{- if include "xihan-app.checks" . }}
{{- $name := print (include "xihan-app.name" .) "-check" }}
{{- $files := include "xihan-app.files" . | mustFromJson | include "xihan-app.configData" }}
{{- $hook := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-weight" "-2" }}
{{- $_ := set $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" $name "annotations" $hook) | nindent 2 }}
{{- $files }}
---
{{- $_ := set $hook "helm.sh/hook-weight" "-1" }}
{{- $_ := set $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- /* Flux's helm-controller 1.4 to 1.6.3 crashes when Helm prints a hook's log. */}}
{{- if not (.Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/v2") }}
  {{- $_ := set $hook "helm.sh/hook-output-log-policy" "hook-failed" }}
{{- end }}
{{- $pod := include "xihan-app.checkPod" . }}
{{- /* A Job cannot change, so `kubectl apply` needs a new name for each new check. */}}
{{- $job := print (trunc 54 $name) "-" (print $pod $files | sha256sum | trunc 8) }}
{{- $labels := dict "xihan.check" (include "xihan-app.name" .) }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" $job "labels" $labels "annotations" $hook) | nindent 2 }}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ .Values.config.checkTimeoutSeconds | default 120 | int }}
  ttlSecondsAfterFinished: 3600
  template:
    {{- nindent 4 $pod }}
{{- end }}
