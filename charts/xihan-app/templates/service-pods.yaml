{{- /* It is headless, so that no load balancer or node port can reach the admin port. */}}
{{- with .Values.ports.admin -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "xihan-app.metadata" (dict "root" $ "name" (include "xihan-app.podsService" $)) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "xihan-app.selector" $ | nindent 4 }}
  ports:
    - name: admin
      port: {{ int . }}
      targetPort: admin
{{- end }}
