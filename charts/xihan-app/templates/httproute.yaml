{{- include "xihan-app.prepare" . }}
{{- if .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
{{ include "xihan-app.metadata" (dict "root" . "annotations" .Values.httpRoute.annotations) }}
{{ include "xihan-app.routeSpec" (dict "route" .Values.httpRoute "service" .app.name "port" .app.servicePorts.http) }}
{{- end }}
