{{- $service := .Values.service -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "annotations" $service.annotations) | nindent 2 }}
spec:
  {{- include "xihan-app.fields" (pick $service "type" "externalTrafficPolicy" "loadBalancerSourceRanges") | nindent 2 }}
  {{- with include "xihan-app.yaml" $service.extraSpec }}
  {{- nindent 2 . }}
  {{- end }}
  selector:
    {{- include "xihan-app.selector" . | nindent 4 }}
  ports:
    {{- include "xihan-app.servicePorts" . | nindent 4 }}

{{- define "xihan-app.servicePorts" -}}
- name: http
  port: {{ .Values.service.port | default .Values.ports.http | int }}
  targetPort: http
  {{- with .Values.service.nodePort }}
  nodePort: {{ int . }}
  {{- end }}
{{- with .Values.ports.grpc }}
- name: grpc
  port: {{ $.Values.service.grpcPort | default . | int }}
  targetPort: grpc
  appProtocol: kubernetes.io/h2c
{{- end }}
{{- with .Values.service.extraPorts }}
{{ include "xihan-app.yaml" . }}
{{- end }}
{{- end }}
