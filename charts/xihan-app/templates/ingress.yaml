{{- $ingress := .Values.ingress | default dict }}
{{- if $ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "annotations" $ingress.annotations) | nindent 2 }}
spec:
  {{- with include "xihan-app.fields" (dict "ingressClassName" $ingress.className "tls" $ingress.tls) }}
  {{- nindent 2 . }}
  {{- end }}
  rules:
    {{- range $ingress.hosts }}
    - host: {{ .host | default "" | quote }}
      http:
        paths:
          {{- range .paths | default (list dict) }}
          - path: {{ .path | default "/" | include "xihan-app.text" }}
            pathType: {{ .pathType | default "Prefix" }}
            {{- $own := dict "service" (dict "name" (include "xihan-app.name" $) "port" (dict "name" (.port | default "http"))) }}
            backend:
              {{- .backend | default $own | include "xihan-app.yaml" | nindent 14 }}
          {{- end }}
    {{- end }}
{{- end }}
