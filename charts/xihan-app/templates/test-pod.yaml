{{- $name := include "xihan-app.name" . }}
{{- $metadata := include "xihan-app.noInjection" . | fromYaml }}
{{- /* Another name label keeps this Pod out of the Service, the budget and the autoscaler. */}}
{{- $other := print "test." $name | trunc 63 | trimAll "-" }}
{{- $labels := merge (dict "app.kubernetes.io/name" $other "xihan.test" $name) $metadata.labels }}
{{- /* The Pod stays after the run, since `helm test --logs` reads it then. */}}
{{- $annotations := merge (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation") $metadata.annotations }}
{{- $pod := print $name "-test" | include "xihan-app.shortName" }}
{{- $url := printf "http://%s:%d" $name (.Values.service.port | default .Values.ports.http | int) -}}
apiVersion: v1
kind: Pod
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" $pod "labels" $labels "annotations" $annotations) | nindent 2 }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    {{- if or .Values.podSecurityContext.runAsUser (not (include "xihan-app.openShift" .)) }}
    runAsUser: {{ .Values.podSecurityContext.runAsUser | default 65534 | int }}
    {{- end }}
    seccompProfile: {type: RuntimeDefault}
  {{- with include "xihan-app.fields" (pick .Values "imagePullSecrets" "tolerations") }}
  {{- nindent 2 . }}
  {{- end }}
  {{- with include "xihan-app.textMap" (list .Values.nodeSelector) }}
  nodeSelector:
    {{- nindent 4 . }}
  {{- end }}
  containers:
    - name: health
      image: {{ toJson .Values.tests.image }}
      command:
        - sh
        - -c
        - |
          for url; do
            # A node's Service rules can lag behind the Pods' readiness.
            for try in 1 2 3 4 5; do
              body=$(timeout 5 wget -q -O - "$url") && echo "$url $body" && continue 2
              sleep 1
            done
            echo "$url failed"
            exit 1
          done
          {{- if eq (include "xihan-app.runtime" .) "go" }}
          # Each connection reaches some Pod. Any other status will do, since an older image has no such path.
          url={{ $url }}/health/config
          while [ $((asked += 1)) -le 30 ]; do
            case $(timeout 5 wget -S -q -O /dev/null $url 2>&1) in
              *"HTTP/1."?" 503"*) echo "$url: a Pod rejects its config, and its log says why"; exit 1 ;;
            esac
          done
          echo "$url passed"
          {{- end }}
        - probes
        {{- range $probe := list "startup" "readiness" "liveness" }}
        - {{ print $url (include "xihan-app.probePath" (list $ $probe)) | quote }}
        {{- end }}
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {cpu: 200m, memory: 64Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
