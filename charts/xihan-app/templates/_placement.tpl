{{- /* The fields of the Pod's spec that choose its node. */}}
{{- define "xihan-app.placement" }}
{{- $v := .Values }}
{{- $spreadsByDefault := eq $v.topologySpreadConstraints nil -}}
tolerations:
  {{- with $v.tolerations }}
  {{- include "xihan-app.yaml" . | nindent 2 }}
  {{- end }}
  {{- /* Kubernetes would leave a Pod on a lost node for 300 s. */}}
  {{- range $taint := list "node.kubernetes.io/not-ready" "node.kubernetes.io/unreachable" }}
  {{- $covered := false }}
  {{- range $v.tolerations }}
    {{- if and (eq (.key | default $taint) $taint) (eq (.effect | default "NoExecute") "NoExecute") }}
      {{- $covered = true }}
    {{- end }}
  {{- end }}
  {{- if not $covered }}
  - key: {{ $taint }}
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 20
  {{- end }}
  {{- end }}
{{- with include "xihan-app.textMap" (list $v.nodeSelector) }}
nodeSelector:
  {{- nindent 2 . }}
{{- end }}
{{- if $spreadsByDefault }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "xihan-app.selector" . | nindent 8 }}
{{- else if $v.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- range deepCopy $v.topologySpreadConstraints }}
  {{- $_ := set . "labelSelector" (.labelSelector | default (dict "matchLabels" (include "xihan-app.selector" $ | fromYaml))) }}
  {{- include "xihan-app.yaml" (list .) | nindent 2 }}
  {{- end }}
{{- end }}
{{- $spreadsOverZones := and $spreadsByDefault (eq ($v.affinity).podAntiAffinity nil) }}
{{- $affinity := include "xihan-app.yaml" $v.affinity }}
{{- if or $affinity $spreadsOverZones }}
affinity:
  {{- with $affinity }}
  {{- nindent 2 . }}
  {{- end }}
  {{- if $spreadsOverZones }}
  {{- /* Not a second constraint: with one, the scheduler would spread over no node that lacks a zone label. */}}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: topology.kubernetes.io/zone
          {{- /* Kubernetes 1.30 drops this field, which GitOps tools would show as drift. */}}
          {{- if not (hasPrefix "v1.30." .Capabilities.KubeVersion.Version) }}
          matchLabelKeys: [pod-template-hash]
          {{- end }}
          labelSelector:
            matchLabels:
              {{- include "xihan-app.selector" . | nindent 14 }}
  {{- end }}
{{- end }}
{{- end }}
