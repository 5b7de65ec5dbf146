{{- if (.Values.grpcRoute).enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "annotations" .Values.grpcRoute.annotations) | nindent 2 }}
spec:
  {{- $port := .Values.service.grpcPort | default .Values.ports.grpc }}
  {{- include "xihan-app.routeSpec" (dict "root" . "kind" "GRPCRoute" "route" .Values.grpcRoute "port" $port) | nindent 2 }}
{{- end }}
