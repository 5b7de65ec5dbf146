{{- $name := include "xihan-app.name" . }}
{{- /* Another name label keeps this Pod out of the Service, the budget and the autoscaler. */}}
{{- $labels := dict "app.kubernetes.io/name" (print "test." $name | trunc 63 | trimAll "-") "xihan.test" $name }}
{{- $noInjection := include "xihan-app.noInjection" . | fromYaml }}
{{- $labels = merge $labels $noInjection.labels }}
{{- /* The Pod stays after the run, since `helm test --logs` reads it then. */}}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "xihan-app.metadata" (dict "root" . "name" (print $name "-test" | include "xihan-app.shortName") "labels" $labels "annotations" (merge $hook $noInjection.annotations)) | nindent 2 }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    {{- if or .Values.podSecurityContext.runAsUser (not (include "xihan-app.openShift" .)) }}
    runAsUser: {{ .Values.podSecurityContext.runAsUser | default 65534 | int }}
    {{- end }}
    seccompProfile: {type: RuntimeDefault}
  {{- range $field, $value := pick .Values "imagePullSecrets" "tolerations" }}
  {{- with $value }}
  {{ $field }}: {{ include "xihan-app.json" . }}
  {{- end }}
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
          for probe in startup ready live; do
            url=http://{{ $name }}:{{ .Values.service.port | default .Values.ports.http | int }}/health/$probe
            # A node's Service rules can lag behind the Pods' readiness.
            for try in 1 2 3 4 5; do
              body=$(timeout 5 wget -q -O - "$url") && echo "$url $body" && continue 2
              sleep 1
            done
            echo "$url failed"
            exit 1
          done
          {{- if eq (include "xihan-app.runtime" .) "go" }}

          # One DNS answer holds a shuffled 30 or so addresses, so ask until no new one comes.
          find_pods() {
            while read -r key first rest; do [ "$key" = search ] && domain=$first; done </etc/resolv.conf
            pods= repeats=0
            while [ $((repeats += 1)) -le 20 ]; do
              answer=$(nslookup {{ include "xihan-app.podsService" . }}.$domain) || break
              for word in ${answer#*Name:}; do
                [ "$last" = Address: ] && case "$pods " in *" $word "*) ;; *) pods="$pods $word" repeats=0 ;; esac
                last=$word
              done
            done
          }
          for try in 1 2 3 4 5 6 7 8; do
            find_pods
            problem=
            [ "$pods" ] || problem="nslookup finds no Pod"
            for pod in $pods; do
              case $pod in *:*) pod="[$pod]" ;; esac
              url=http://$pod:{{ int .Values.ports.http }}/health/config
              # Any other status will do: an older image has no such path.
              case $(timeout 5 wget -S -q -O /dev/null "$url" 2>&1) in
                *"HTTP/1."?" 503"*) echo "$url: this Pod rejects its config, and its log says why"; exit 1 ;;
                *"HTTP/1."*) echo "$url passed" ;;
                *) problem="$url failed" ;;
              esac
            done
            [ "$problem" ] || exit 0
            # DNS can still list a Pod that has gone.
            sleep 5
          done
          echo "$problem"
          exit 1
          {{- end }}
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {cpu: 200m, memory: 64Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
