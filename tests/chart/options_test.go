package chart_test

import (
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestService(t *testing.T) {
	service := render(t, input{Values: `
ports: {grpc: 9000}
service: {type: LoadBalancer, port: 80, grpcPort: 90, nodePort: 30080, externalTrafficPolicy: Local,
  loadBalancerSourceRanges: [10.0.0.0/8], annotations: {lb: internal},
  extraSpec: {loadBalancerClass: example.com/lb, ipFamilyPolicy: PreferDualStack, sessionAffinity: ClientIP}}
`}).service(t)
	require.Equal(t, map[string]string{"lb": "internal"}, service.Annotations)
	requireYAML(t, `
type: LoadBalancer
externalTrafficPolicy: Local
loadBalancerSourceRanges: [10.0.0.0/8]
loadBalancerClass: example.com/lb
ipFamilyPolicy: PreferDualStack
sessionAffinity: ClientIP
selector: {app.kubernetes.io/name: demo}
ports:
  - {name: http, port: 80, targetPort: http, nodePort: 30080}
  - {name: grpc, port: 90, targetPort: grpc, appProtocol: kubernetes.io/h2c}
`, service.Spec)
}

func TestIngress(t *testing.T) {
	ingress := one[*networkingv1.Ingress](t, render(t, input{Values: `
ports: {grpc: 9000}
ingress:
  enabled: true
  className: edge
  annotations: {issuer: main}
  tls: [{hosts: ["*.example.com"], secretName: tls}]
  hosts:
    - host: "*.example.com"
    - paths: [{path: /rpc, pathType: Exact, port: grpc}]
`}))
	require.Equal(t, map[string]string{"issuer": "main"}, ingress.Annotations)
	requireYAML(t, `
ingressClassName: edge
tls: [{hosts: ["*.example.com"], secretName: tls}]
rules:
  - host: "*.example.com"
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: demo, port: {name: http}}}}]}
  - http: {paths: [{path: /rpc, pathType: Exact, backend: {service: {name: demo, port: {name: grpc}}}}]}
`, ingress.Spec)
}

func TestGatewayRoutes(t *testing.T) {
	out := render(t, input{Values: `
ports: {grpc: 9000}
service: {port: 80}
grpcRoute: {enabled: true, parentRefs: [{name: edge}]}
httpRoute:
  enabled: true
  parentRefs: [{name: edge, sectionName: https}]
  hostnames: [app.example.com]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /api}}], timeouts: {request: 5s}}
    - {filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}
    - {backendRefs: [{name: canary, port: 81, weight: 0}]}
`})
	const (
		edge       = `group: gateway.networking.k8s.io, kind: Gateway, name: edge`
		service    = `group: "", kind: Service`
		everything = `matches: [{path: {type: PathPrefix, value: /}}]`
	)
	requireYAML(t, `
parentRefs: [{`+edge+`, sectionName: https}]
hostnames: [app.example.com]
rules:
  - {matches: [{path: {type: PathPrefix, value: /api}}], timeouts: {request: 5s}, backendRefs: [{`+service+`, name: demo, port: 80, weight: 1}]}
  - {`+everything+`, filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 302}}]}
  - {`+everything+`, backendRefs: [{`+service+`, name: canary, port: 81, weight: 0}]}
`, one[*gatewayv1.HTTPRoute](t, out).Spec)
	requireYAML(t, `{parentRefs: [{`+edge+`}], rules: [{backendRefs: [{`+service+`, name: demo, port: 9000, weight: 1}]}]}`,
		one[*gatewayv1.GRPCRoute](t, out).Spec)
}

func TestServiceMonitor(t *testing.T) {
	out := render(t, input{Values: `
serviceMonitor: {enabled: true, interval: 30s, labels: {release: prometheus}, metricRelabelings: [{action: drop, sourceLabels: [le]}]}
`})
	monitor := one[*monitoringv1.ServiceMonitor](t, out)
	require.Equal(t, "prometheus", monitor.Labels["release"])
	require.Subset(t, out.service(t).Labels, monitor.Spec.Selector.MatchLabels)
	requireYAML(t, `[{port: http, path: /metrics, interval: 30s, metricRelabelings: [{action: drop, sourceLabels: [le]}]}]`, monitor.Spec.Endpoints)
}

func TestNetworkPolicyAdmitsTheOldPodsWhileAPortChanges(t *testing.T) {
	old := render(t, file(`{ports: {http: 8080, grpc: 9000}, networkPolicy: {enabled: true}}`))
	next := render(t, file(`{ports: {http: 8081, grpc: 9001}, networkPolicy: {enabled: true}}`))
	var admitted []string
	for _, allowed := range one[*networkingv1.NetworkPolicy](t, next).Spec.Ingress[0].Ports {
		admitted = append(admitted, allowed.Port.String())
	}
	for _, port := range old.container(t).Ports {
		require.Contains(t, admitted, port.Name)
	}
}

func TestNetworkPolicyIngress(t *testing.T) {
	out := render(t, input{Values: `{ports: {grpc: 9000}, service: {port: 80}, networkPolicy: {enabled: true}}`})
	requireYAML(t, `
podSelector: {matchLabels: {app.kubernetes.io/name: demo}}
policyTypes: [Ingress]
ingress:
  - ports: [{port: 9000}, {port: grpc}, {port: 8080}, {port: http}]
    from: [{podSelector: {}}, {podSelector: {matchLabels: {xihan.test: demo}}}]
`, one[*networkingv1.NetworkPolicy](t, out).Spec)
	require.Equal(t, "demo", one[*corev1.Pod](t, out).Labels["xihan.test"])

	out = render(t, input{Values: `networkPolicy: {enabled: true, from: [{ipBlock: {cidr: 10.0.0.0/8}}], extraIngress: [{ports: [{port: admin}]}]}`})
	requireYAML(t, `
- {ports: [{port: 8080}, {port: http}], from: [{ipBlock: {cidr: 10.0.0.0/8}}, {podSelector: {matchLabels: {xihan.test: demo}}}]}
- {ports: [{port: admin}]}
`, one[*networkingv1.NetworkPolicy](t, out).Spec.Ingress)
}

func TestLimitedEgressKeepsDNSAndTheAPIServer(t *testing.T) {
	const (
		dns = `{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}`
		api = `{ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]}`
	)
	for overlay, want := range map[string]string{
		``:                      `[` + dns + `]`,
		`leader: {lease: jobs}`: `[` + dns + `, ` + api + `]`,
		`config: {watch: true, existingConfigMap: theirs}`: `[` + dns + `, ` + api + `]`,
		`{leader: {lease: jobs}, networkPolicy: {apiServerPorts: [8443], apiServerCIDRs: [10.0.0.1/32], egress: [{ports: [{port: 5432}]}]}}`: `[` +
			dns + `, {ports: [{port: 8443, protocol: TCP}], to: [{ipBlock: {cidr: 10.0.0.1/32}}]}, {ports: [{port: 5432}]}]`,
	} {
		spec := one[*networkingv1.NetworkPolicy](t, render(t, input{Values: `networkPolicy: {enabled: true, egress: []}`, Overlay: overlay})).Spec
		requireYAML(t, `[Ingress, Egress]`, spec.PolicyTypes)
		requireYAML(t, want, spec.Egress)
	}
}

func TestPodOptionsPassThrough(t *testing.T) {
	const placement = `
imagePullSecrets: [{name: registry}]
nodeSelector: {disk: ssd}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}
priorityClassName: high
`
	out := render(t, input{Values: placement, Overlay: `
image: {pullPolicy: Never}
command: [/app]
args: [--verbose]
envFrom: [{secretRef: {name: env}}]
tmpVolume: {sizeLimit: 1Gi}
extraVolumes: [{name: certs, secret: {secretName: certs}}]
extraVolumeMounts: [{name: certs, mountPath: /certs}]
`})
	pod, app := out.pod(t), out.container(t)
	requireYAML(t, placement+"containers: null", corev1.PodSpec{
		ImagePullSecrets: pod.ImagePullSecrets, NodeSelector: pod.NodeSelector, Tolerations: pod.Tolerations,
		Affinity: pod.Affinity, PriorityClassName: pod.PriorityClassName,
	})
	require.Equal(t, corev1.PullNever, app.ImagePullPolicy)
	require.Equal(t, []string{"/app", "--verbose"}, append(app.Command, app.Args...))
	requireYAML(t, `[{secretRef: {name: env}}]`, app.EnvFrom)
	requireYAML(t, `[{name: tmp, emptyDir: {sizeLimit: 1Gi}}, {name: certs, secret: {secretName: certs}}]`, pod.Volumes)
	requireYAML(t, `[{name: tmp, mountPath: /tmp}, {name: certs, mountPath: /certs}]`, app.VolumeMounts)

	testPod := one[*corev1.Pod](t, out).Spec
	require.Equal(t, pod.ImagePullSecrets, testPod.ImagePullSecrets)
	require.Equal(t, pod.NodeSelector, testPod.NodeSelector)
	require.Equal(t, pod.Tolerations, testPod.Tolerations)
}

func TestOtherContainersInheritTheSecurityContext(t *testing.T) {
	pod := render(t, input{Values: `
securityContext: {runAsUser: 7}
initContainers: [{name: migrate, image: tool, securityContext: {readOnlyRootFilesystem: false}}]
sidecars: [{name: proxy, image: proxy}]
`}).pod(t)
	const inherited = `runAsUser: 7, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}`
	requireYAML(t, `
- {name: migrate, image: tool, resources: {}, securityContext: {`+inherited+`, readOnlyRootFilesystem: false}}
- {name: proxy, image: proxy, resources: {}, restartPolicy: Always, securityContext: {`+inherited+`, readOnlyRootFilesystem: true}}
`, pod.InitContainers)
	requireYAML(t, `{`+inherited+`, readOnlyRootFilesystem: true}`, pod.Containers[0].SecurityContext)
}

func TestLabelsAndAnnotations(t *testing.T) {
	out := render(t, input{Values: manifest, Overlay: `
config: {contents: {appsettings.json: {}}}
commonLabels: {team: shop, tier: any}
commonAnnotations: {owner: shop}
podLabels: {tier: web}
podAnnotations: {scrape: "true"}
serviceAccount: {annotations: {role: reader}}
`})
	for _, each := range out.objects {
		require.Subset(t, each.GetLabels(), map[string]string{"team": "shop", "tier": "any", "app.kubernetes.io/managed-by": "Helm"})
		require.Equal(t, "shop", each.GetAnnotations()["owner"])
		require.Equal(t, namespace, each.GetNamespace())
	}
	pods := one[*appsv1.Deployment](t, out).Spec.Template
	require.Subset(t, pods.Labels, map[string]string{"team": "shop", "tier": "web"})
	require.Equal(t, map[string]string{"scrape": "true"}, pods.Annotations)
	require.Equal(t, map[string]string{"owner": "shop", "role": "reader"}, one[*corev1.ServiceAccount](t, out).Annotations)
	require.Equal(t, map[string]string{"owner": "shop"}, out.service(t).Annotations)
}

func TestServiceAccount(t *testing.T) {
	out := render(t, input{Values: `{leader: {lease: jobs}, serviceAccount: {create: false, name: theirs}}`})
	require.Empty(t, all[*corev1.ServiceAccount](out))
	require.Equal(t, "theirs", out.pod(t).ServiceAccountName)
	require.Equal(t, "default", render(t, input{Set: "serviceAccount.create=false"}).pod(t).ServiceAccountName)
	require.True(t, *render(t, input{Set: "serviceAccount.automount=true"}).pod(t).AutomountServiceAccountToken)
}

func TestTopologySpread(t *testing.T) {
	const (
		selector = `labelSelector: {matchLabels: {app.kubernetes.io/name: demo}}`
		soft     = `[{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [pod-template-hash], ` + selector + `}]`
		zones    = `maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule`
	)
	for values, want := range map[string]string{
		`replicas: 2`: soft,
		`{scaling: {min: 1, max: 2}, resources: {limits: {cpu: 1}}}`:  soft,
		`{replicas: 2, topologySpreadConstraints: []}`:                `null`,
		`{replicas: 2, topologySpreadConstraints: [{` + zones + `}]}`: `[{` + zones + `, ` + selector + `}]`,
	} {
		requireYAML(t, want, render(t, input{Values: values}).pod(t).TopologySpreadConstraints)
	}
}

func TestZonesAreSpreadUnlessTheUserPlacesThePods(t *testing.T) {
	t.Parallel()
	for values, spread := range map[string]bool{
		`replicas: 2`: true,
		`affinity: {nodeAffinity: {}, podAntiAffinity: null}`: true,
		`affinity: {podAntiAffinity: {}}`:                     false,
		`topologySpreadConstraints: []`:                       false,
	} {
		t.Run(values, func(t *testing.T) {
			require.Equal(t, spread, strings.Contains(render(t, file(values)).pod(t).Affinity.String(), "topology.kubernetes.io/zone"))
		})
	}
	t.Run("with no field that Kubernetes 1.30 drops", func(t *testing.T) {
		terms := render(t, input{Kube: "1.30.4"}).pod(t).Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		require.Empty(t, terms[0].PodAffinityTerm.MatchLabelKeys)
	})
}

func TestARollingUpdateWithNoFiguresKeepsEveryPod(t *testing.T) {
	t.Parallel()
	strategy := one[*appsv1.Deployment](t, render(t, file(`strategy: {rollingUpdate: null}`))).Spec.Strategy
	requireYAML(t, `{maxUnavailable: 0}`, strategy.RollingUpdate)
}

func TestScaleAndRolloutOptions(t *testing.T) {
	out := render(t, input{Values: `
resources: {requests: {cpu: 1}}
strategy: {type: Recreate}
minReadySeconds: 3
podDisruptionBudget: {minAvailable: 50%, unhealthyPodEvictionPolicy: IfHealthyBudget}
scaling:
  min: 4
  max: 8
  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  metrics: [{type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 100}}}]
`})
	deployment, scaler := one[*appsv1.Deployment](t, out).Spec, one[*autoscalingv2.HorizontalPodAutoscaler](t, out).Spec
	requireYAML(t, `{type: Recreate}`, deployment.Strategy)
	require.EqualValues(t, 3, deployment.MinReadySeconds)
	requireYAML(t, `{scaleDown: {stabilizationWindowSeconds: 0}}`, scaler.Behavior)
	requireYAML(t, `
- {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
- {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: "100"}}}
`, scaler.Metrics)
	requireYAML(t, `{minAvailable: 50%, unhealthyPodEvictionPolicy: IfHealthyBudget, selector: {matchLabels: {app.kubernetes.io/name: demo}}}`,
		one[*policyv1.PodDisruptionBudget](t, out).Spec)
	require.Empty(t, all[*policyv1.PodDisruptionBudget](render(t, input{Set: "replicas=3,podDisruptionBudget.enabled=false"})))
}

func TestNotesFitWhatWasInstalled(t *testing.T) {
	plain := render(t, input{}).notes
	require.Contains(t, plain, "helm -n apps test demo --logs")
	for values, want := range map[string]string{
		`bindings: {db: {type: queue}}`:                                    "kubectl -n apps create secret generic demo-db --from-literal=type='queue' --from-file=DIR",
		`bindings: {db: {type: blob, secret: store}}`:                      "create secret generic store --from-literal=type='blob'",
		`leader: {lease: jobs}`:                                            "kubectl -n apps get lease jobs",
		`config: {existingConfigMap: theirs}`:                              "theirs reaches the Pods within about 90 s",
		`config: {existingConfigMap: theirs, watch: true}`:                 "theirs reaches the Pods at once",
		`{replicas: 2, podDisruptionBudget: {minAvailable: 2}}`:            "blocks node drains",
		`{leader: {lease: a}, networkPolicy: {enabled: true, egress: []}}`: "get endpointslice kubernetes",
	} {
		require.Contains(t, render(t, input{Values: values}).notes, want)
		require.NotContains(t, plain, want)
	}
}
