{{- include "xihan-app.prepare" . }}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "xihan-app.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels: {{ toJson .app.selector }}
  policyTypes: [Ingress{{ if hasKey $policy "egress" }}, Egress{{ end }}]
  ingress:
    - ports:
        {{- range $name, $port := .Values.ports }}
        - port: {{ int $port }}
        {{- end }}
      from:
        {{- range $policy.from | default (list (dict "podSelector" dict)) }}
        - {{ toJson . }}
        {{- end }}
        - podSelector:
            matchLabels: {xihan.test: {{ quote .app.name }}}
    {{- range $policy.extraIngress }}
    - {{ toJson . }}
    {{- end }}
  {{- if hasKey $policy "egress" }}
  egress:
    {{- /* To any address: resolvers run as Pods, on the node or outside the cluster. */}}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- if .app.hasToken }}
    - ports:
        {{- range $policy.apiServerPorts | default (list 443 6443) }}
        - {port: {{ int . }}, protocol: TCP}
        {{- end }}
      {{- with $policy.apiServerCIDRs }}
      to:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
