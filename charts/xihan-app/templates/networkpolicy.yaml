{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- $callers := $policy.from | default (list (dict "podSelector" dict)) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "xihan-app.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "xihan-app.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if ne $policy.egress nil }}, Egress{{ end }}]
  ingress:
    - ports:
        {{- /* By name too, which keeps the old Pods reachable while an upgrade changes a number. */}}
        {{- with .Values.ports.grpc }}
        - port: {{ int . }}
        - port: grpc
        {{- end }}
        - port: {{ int .Values.ports.http }}
        - port: http
        {{- range .Values.service.extraPorts }}
        {{- list (dict "port" (.targetPort | default .port) "protocol" .protocol) | include "xihan-app.yaml" | nindent 8 }}
        {{- end }}
      from:
        {{- include "xihan-app.yaml" $callers | nindent 8 }}
        - podSelector:
            matchLabels: {xihan.test: {{ include "xihan-app.name" . | quote }}}
    {{- with .Values.ports.admin }}
    - ports:
        - port: {{ int . }}
      from:
        {{- $policy.adminFrom | default $callers | include "xihan-app.yaml" | nindent 8 }}
    {{- end }}
    {{- with $policy.extraIngress }}
    {{- include "xihan-app.yaml" . | nindent 4 }}
    {{- end }}
  {{- if ne $policy.egress nil }}
  egress:
    {{- /* To any address: resolvers run as Pods, on the node or outside the cluster. */}}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        {{- if include "xihan-app.openShift" . }}
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
        {{- end }}
    {{- if include "xihan-app.hasToken" . }}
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
    {{- with $policy.egress }}
    {{- include "xihan-app.yaml" . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
