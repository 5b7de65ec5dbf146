{{- if (.Values.httpRoute).enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "annotations" .Values.httpRoute.annotations) | nindent 2 }}
spec:
  {{- $port := .Values.service.port | default .Values.ports.http }}
  {{- include "xihan-app.routeSpec" (dict "root" . "kind" "HTTPRoute" "route" .Values.httpRoute "port" $port) | nindent 2 }}
{{- end }}
