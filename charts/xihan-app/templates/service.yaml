{{- include "xihan-app.prepare" . }}
{{- $service := .Values.service }}
apiVersion: v1
kind: Service
{{ include "xihan-app.metadata" (dict "root" . "annotations" $service.annotations) }}
spec:
  {{- include "xihan-app.fields" (pick $service "type" "externalTrafficPolicy" "loadBalancerSourceRanges") | replace "\n" "\n  " }}
  selector: {{ toJson .app.selector }}
  ports:
    - name: http
      port: {{ .app.servicePorts.http }}
      targetPort: http
      {{- with $service.nodePort }}
      nodePort: {{ int . }}
      {{- end }}
    {{- with .app.servicePorts.grpc }}
    - name: grpc
      port: {{ . }}
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
    {{- end }}
