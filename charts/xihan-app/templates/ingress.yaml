{{- include "xihan-app.prepare" . }}
{{- $ingress := .Values.ingress }}
{{- if $ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "xihan-app.metadata" (dict "root" . "annotations" $ingress.annotations) }}
spec:
  {{- include "xihan-app.fields" (dict "ingressClassName" $ingress.className "tls" $ingress.tls) | replace "\n" "\n  " }}
  rules:
    {{- range $ingress.hosts }}
    - host: {{ .host | default "" | quote }}
      http:
        paths:
          {{- range .paths | default (list dict) }}
          - path: {{ .path | default "/" | toJson }}
            pathType: {{ .pathType | default "Prefix" }}
            backend:
              service:
                name: {{ quote $.app.name }}
                port:
                  name: {{ .port | default "http" }}
          {{- end }}
    {{- end }}
{{- end }}
