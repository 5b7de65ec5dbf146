{{- include "xihan-app.prepare" . }}
{{- if .Values.grpcRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
{{ include "xihan-app.metadata" (dict "root" . "annotations" .Values.grpcRoute.annotations) }}
{{ include "xihan-app.routeSpec" (dict "route" .Values.grpcRoute "service" .app.name "port" .app.servicePorts.grpc) }}
{{- end }}
