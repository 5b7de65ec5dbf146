package chart_test

import (
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestTheAdminPortIsPrivate(t *testing.T) {
	t.Parallel()
	const values = `
ports: {admin: 9090}
service: {type: LoadBalancer}
serviceMonitor: {enabled: true}
networkPolicy: {enabled: true, from: [{ipBlock: {cidr: 10.0.0.0/8}}]}
`
	out := render(t, file(values))
	t.Run("only a headless Service has it", func(t *testing.T) {
		ports := map[string][]corev1.ServicePort{}
		for _, service := range all[*corev1.Service](out) {
			ports[string(service.Spec.Type)+service.Spec.ClusterIP] = service.Spec.Ports
		}
		requireYAML(t, `{LoadBalancer: [{name: http, port: 8080, targetPort: http}], None: [{name: admin, port: 9090, targetPort: admin}]}`, ports)
		requireYAML(t, `[{name: http, containerPort: 8080}, {name: admin, containerPort: 9090}]`, out.container(t).Ports)
	})
	t.Run("Prometheus scrapes it", func(t *testing.T) {
		requireYAML(t, `{selector: {matchLabels: {app.kubernetes.io/name: demo}}, namespaceSelector: {}, jobLabel: app.kubernetes.io/name,
  endpoints: [{port: admin, path: /metrics}]}`, one[*monitoringv1.ServiceMonitor](t, out).Spec)
	})
	t.Run("the policy admits the same peers, or its own", func(t *testing.T) {
		requireYAML(t, `{ports: [{port: 9090}], from: [{ipBlock: {cidr: 10.0.0.0/8}}]}`, one[*networkingv1.NetworkPolicy](t, out).Spec.Ingress[1])
		narrowed := render(t, input{Values: values, Overlay: `networkPolicy: {adminFrom: [{namespaceSelector: {}}]}`})
		requireYAML(t, `
- {ports: [{port: 8080}, {port: http}], from: [{ipBlock: {cidr: 10.0.0.0/8}}, {podSelector: {matchLabels: {xihan.test: demo}}}]}
- {ports: [{port: 9090}], from: [{namespaceSelector: {}}]}
`, one[*networkingv1.NetworkPolicy](t, narrowed).Spec.Ingress)
	})
	for _, way := range []string{
		ingressTo(`{port: admin}`),
		ingressTo(`{backend: {service: {name: demo-pods, port: {number: 9090}}}}`),
		routeTo(`{backendRefs: [{name: demo-pods, port: 9090}]}`),
		`{ports: {grpc: 9000}, grpcRoute: {enabled: true, parentRefs: [{name: edge}], rules: [{backendRefs: [{name: demo-pods, port: 9090}]}]}}`,
		`service: {extraPorts: [{name: metrics, port: 1, targetPort: admin}]}`,
		`service: {extraPorts: [{name: metrics, port: 1, targetPort: 9090}]}`,
	} {
		t.Run("refused: "+way, func(t *testing.T) {
			_, err := tryRender(t, input{Values: values, Overlay: way})
			require.ErrorContains(t, err, "admin")
		})
	}
}

func ingressTo(path string) string {
	return `ingress: {enabled: true, hosts: [{paths: [` + path + `]}]}`
}

func routeTo(rule string) string {
	return `httpRoute: {enabled: true, parentRefs: [{name: edge}], rules: [` + rule + `]}`
}

func TestAScrapedPathIsNeverPublished(t *testing.T) {
	t.Parallel()
	const (
		scraped = `{serviceMonitor: {enabled: true}, ports: {grpc: 9000}, service: {extraPorts: [{name: auth, port: 4180}, {name: web, port: 80, targetPort: 8080}]}}`
		api     = `matches: [{path: {value: /api}}]`
	)
	for _, way := range []string{
		`service: {type: NodePort}`,
		`service: {type: LoadBalancer}`,
		ingressTo(``),
		ingressTo(`{path: /metrics/}`),
		ingressTo(`{path: /metrics, pathType: Exact}`),
		ingressTo(`{path: "/*", pathType: ImplementationSpecific}`),
		ingressTo(`{path: "/((?!internal).*)", pathType: ImplementationSpecific}`),
		ingressTo(`{path: "/api|/metrics", pathType: ImplementationSpecific}`),
		ingressTo(`{port: web}`),
		ingressTo(`{backend: {service: {name: demo, port: {number: 8080}}}}`),
		routeTo(``),
		routeTo(`{matches: [{method: GET}]}`),
		routeTo(`{matches: [{path: {type: RegularExpression, value: "/[a-z]+"}}]}`),
		routeTo(`{backendRefs: [{name: demo, port: 80}]}`),
		routeTo(`{` + api + `, filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]}`),
	} {
		t.Run("refused: "+way, func(t *testing.T) {
			_, err := tryRender(t, input{Values: scraped, Overlay: way})
			require.ErrorContains(t, err, "would publish /metrics: serve the metrics on ports.admin")
			render(t, input{Values: scraped, Overlay: way, Set: "serviceMonitor.allowExposed=true"})
			render(t, input{Values: scraped, Overlay: way, Set: "ports.admin=9090"})
		})
	}
	for _, way := range []string{
		ingressTo(`{path: /api}`),
		ingressTo(`{path: "/api/((?!internal).*)", pathType: ImplementationSpecific}`),
		ingressTo(`{path: /, pathType: Exact}`),
		ingressTo(`{port: grpc}`),
		ingressTo(`{port: auth}`),
		ingressTo(`{backend: {service: {name: other, port: {name: http}}}}`),
		ingressTo(`{backend: {resource: {kind: Bucket, name: static}}}`),
		routeTo(`{` + api + `}`),
		routeTo(`{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}`),
		routeTo(`{filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /}}}]}`),
		`grpcRoute: {enabled: true, parentRefs: [{name: edge}]}`,
	} {
		t.Run("accepted: "+way, func(t *testing.T) { render(t, input{Values: scraped, Overlay: way}) })
	}
}

func TestAPortForASidecar(t *testing.T) {
	t.Parallel()
	out := render(t, file(`
service: {extraPorts: [{name: auth, port: 80, targetPort: 4180}, {name: stats, port: 8080, protocol: UDP}]}
networkPolicy: {enabled: true, from: [{namespaceSelector: {}}]}
`+ingressTo(`{port: auth}, {path: /static, backend: {service: {name: assets, port: {number: 81}}}}`)))
	requireYAML(t, `
- {name: http, port: 8080, targetPort: http}
- {name: auth, port: 80, targetPort: 4180}
- {name: stats, port: 8080, protocol: UDP, targetPort: 0}
`, out.service(t).Spec.Ports)
	requireYAML(t, `[{port: 8080}, {port: http}, {port: 4180}, {port: 8080, protocol: UDP}]`, one[*networkingv1.NetworkPolicy](t, out).Spec.Ingress[0].Ports)
	requireYAML(t, `
- {path: /, pathType: Prefix, backend: {service: {name: demo, port: {name: auth}}}}
- {path: /static, pathType: Prefix, backend: {service: {name: assets, port: {number: 81}}}}
`, one[*networkingv1.Ingress](t, out).Spec.Rules[0].HTTP.Paths)
}
