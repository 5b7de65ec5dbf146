{{- /* The spec of an HTTPRoute or a GRPCRoute. Takes root, route, port and kind. */}}
{{- define "xihan-app.routeSpec" }}
{{- $spec := pick .route "parentRefs" "hostnames" "rules" | include "xihan-app.withoutNulls" | fromJson }}
{{- if not $spec.parentRefs }}
  {{- fail (printf "the %s has no parentRefs, so no Gateway would serve it: add one such as {name: my-gateway}" .kind) }}
{{- end }}
{{- $_ := set $spec "rules" ($spec.rules | default (list dict)) }}
{{- range $spec.rules }}
  {{- /* Gateway API forbids a backend beside a redirect. */}}
  {{- if not (or (hasKey . "backendRefs") (contains `"requestRedirect":` (toJson .filters))) }}
    {{- $_ := set . "backendRefs" (list (dict "name" (include "xihan-app.name" $.root) "port" $.port)) }}
  {{- end }}
{{- end }}
{{- include "xihan-app.addRouteDefaults" (list $spec .kind (include "xihan-app.routeDefaults" . | fromYaml)) }}
{{- include "xihan-app.fields" $spec }}
{{- end }}

{{- /* What the CRDs would add, by how a field's path ends. Left out of a list's item, it shows as drift in GitOps tools. */}}
{{- define "xihan-app.routeDefaults" }}
parentRefs: {group: gateway.networking.k8s.io, kind: Gateway}
backendRefs: {group: "", kind: Service, weight: 1}
backendRef: {group: "", kind: Service}
HTTPRoute.rules: {matches: [{}]}
HTTPRoute.rules.matches: {path: {}}
matches.path: {type: PathPrefix, value: /}
matches.headers: {type: Exact}
matches.queryParams: {type: Exact}
matches.method: {type: Exact}
requestRedirect: {statusCode: 302}
fraction: {denominator: 100}
cors: {maxAge: 5}
sessionPersistence: {type: Cookie}
cookieConfig: {lifetimeType: Session}
{{- end }}

{{- /* Takes a node, its path and the defaults, and changes the node in place. */}}
{{- define "xihan-app.addRouteDefaults" }}
{{- $node := first . }}
{{- $path := index . 1 }}
{{- if kindIs "map" $node }}
  {{- range $ending, $fields := last . }}
    {{- range $field, $value := $fields }}
      {{- if and (hasSuffix $ending $path) (not (hasKey $node $field)) }}
        {{- $_ := set $node $field (deepCopy $value) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range $field, $child := $node }}
    {{- include "xihan-app.addRouteDefaults" (list $child (print $path "." $field) (last $)) }}
  {{- end }}
{{- else if kindIs "slice" $node }}
  {{- range $node }}
    {{- include "xihan-app.addRouteDefaults" (list . $path (last $)) }}
  {{- end }}
{{- end }}
{{- end }}
