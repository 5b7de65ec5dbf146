//go:build cluster

package kind_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// requireValid renders with both versions of Helm, and has the API server check the objects. Any warning fails.
func requireValid(t *testing.T, ns *cluster.Namespace, args ...string) string {
	t.Helper()
	args = append([]string{"template", sample, "charts/xihan-app"}, args...)
	manifest := ns.Run(cluster.Helm3, args...)
	require.Equal(t, releaseutil.SplitManifests(manifest), releaseutil.SplitManifests(ns.Run(cluster.Helm4, args...)))

	create := ns.Command(cluster.Kubectl, "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename", "-")
	create.Stdin = strings.NewReader(manifest)
	return cluster.Run(t, create)
}

func TestHelmValuesFilesPassTheAPIServer(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t, "valid")
	files, err := filepath.Glob(cluster.Path("charts/xihan-app/ci/*-values.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range append(files, "sample/values.yaml") {
		require.Contains(t, requireValid(t, ns, "--values", file), "deployment.apps/")
	}

	// The two versions of Helm treat nulls differently on their way to the templates.
	created := requireValid(t, ns, "--values", "charts/xihan-app/ci/contract-values.yaml",
		"--set", "scaling=null,leader=null,bindings.db=null,ports.grpc=null,resources.limits=null,environment.A=null",
		"--set", "name="+strings.Repeat("n", 63)+",bindings."+strings.Repeat("b", 128)+".type=queue,image.tag=_x_")
	require.NotContains(t, created, "horizontalpodautoscaler")
	require.NotContains(t, created, "-leader")
}

// The chart has no refusal for these, since the API server names the cause.
func TestHelmLeavesMistakesToTheAPIServer(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	for values, cause := range map[string]string{
		`podLabels: {app.kubernetes.io/name: other}`:                 "`selector` does not match template `labels`",
		`{minReadySeconds: 30, progressDeadlineSeconds: 30}`:         "must be greater than minReadySeconds",
		`resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}`: "must be less than or equal to memory limit",
		`{scaling: {min: 3, max: 2}, resources: {limits: {cpu: 1}}}`: "must be greater than or equal to `minReplicas`",
		`strategy: {rollingUpdate: {maxSurge: 0}}`:                   "may not be 0 when `maxSurge` is 0",
		`podDisruptionBudget: {minAvailable: 1, maxUnavailable: 0}`:  "minAvailable and maxUnavailable cannot be both set",
		`ports: {grpc: 8080}`:                                        "spec.ports[1]: Duplicate value",
		`service: {nodePort: 30000}`:                                 "may not be used when `type` is 'ClusterIP'",
		`service: {loadBalancerSourceRanges: [10.0.0.0/8]}`:          "may only be used when `type` is 'LoadBalancer'",
		`ingress: {enabled: true}`:                                   "either `defaultBackend` or `rules` must be specified",
		`extraVolumes: [{name: tmp, emptyDir: {}}]`:                  `Duplicate value: "tmp"`,
		`extraVolumeMounts: [{name: tmp, mountPath: /tmp}]`:          "must be unique",
		`extraVolumeMounts: [{name: data, mountPath: /data}]`:        `Not found: "data"`,
		`sidecars: [{name: app, image: a}]`:                          `Duplicate value: "app"`,
		`extraPodSpec: {restartPolicy: Never}`:                       `Unsupported value: "Never"`,
	} {
		t.Run(values, func(t *testing.T) {
			create := r.Command(cluster.Kubectl, "create", "--dry-run=server", "--filename", "-")
			create.Stdin = strings.NewReader(cluster.Run(t, r.command("template", values)))
			_, err := cluster.Output(create)
			require.ErrorContains(t, err, cause)
		})
	}
}

// The figures are those of docs/chart.md.
func TestHelmLimitsOfConfigSize(t *testing.T) {
	t.Parallel()
	// withFile gives a file of random Base64, which compresses as badly as text can.
	withFile := func(r *helmRelease, kibibytes int) []string {
		random := make([]byte, kibibytes<<10*3/4)
		_, err := rand.Read(random)
		require.NoError(r.t, err)
		return []string{"--set-file", `config.contents.a\.json=` + r.file(`{"A": "`+base64.StdEncoding.EncodeToString(random)+`"}`)}
	}
	const parked = "replicas: 0"

	t.Run("in Helm's record", func(t *testing.T) {
		eachHelm(t, func(t *testing.T, r *helmRelease) {
			_, err := cluster.Output(r.command("install", parked, withFile(r, 340)...))
			require.ErrorContains(t, err, "Too long")
			r.apply("install", parked, withFile(r, 300)...)
			r.apply("upgrade", parked, append(withFile(r, 460), "--set", "config.check=false")...)
		})
	})
	t.Run("under kubectl apply", func(t *testing.T) {
		r := newHelmRelease(t, cluster.Helm3)
		apply := func(kibibytes int, flags ...string) error {
			cmd := r.Command(cluster.Kubectl, append([]string{"apply", "--dry-run=server", "--filename", "-"}, flags...)...)
			cmd.Stdin = strings.NewReader(cluster.Run(t, r.command("template", parked, withFile(r, kibibytes)...)))
			_, err := cluster.Output(cmd)
			return err
		}
		require.NoError(t, apply(255))
		require.ErrorContains(t, apply(256), "metadata.annotations: Too long")
		require.NoError(t, apply(1023, "--server-side"))
	})
}

// Only some network plugins enforce policies, so this also holds the rules against the API server's real address.
func TestHelmLimitedEgressKeepsTheElection(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	endpoints, err := r.Client.DiscoveryV1().EndpointSlices("default").Get(t.Context(), "kubernetes", metav1.GetOptions{})
	require.NoError(t, err)
	address, port := netip.MustParseAddr(endpoints.Endpoints[0].Addresses[0]), *endpoints.Ports[0].Port
	r.apply("install", fmt.Sprintf(`
networkPolicy: {enabled: true, egress: [], apiServerPorts: [%d], apiServerCIDRs: ["%s"]}
initContainers: [{name: dns, image: %s, command: [nslookup, -type=a, kubernetes.default.svc.cluster.local]}]
`, port, netip.PrefixFrom(address, address.BitLen()), cluster.BusyBoxImage))
	r.awaitLeader(1)
	r.Run(r.helm, "test", sample)

	policy, err := r.Client.NetworkingV1().NetworkPolicies(r.Name).Get(t.Context(), sample, metav1.GetOptions{})
	require.NoError(t, err)
	other := netip.MustParseAddr("192.0.2.1")
	require.Contains(t, policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	require.True(t, allowsEgress(policy, address, port, corev1.ProtocolTCP))
	require.True(t, allowsEgress(policy, other, 53, corev1.ProtocolUDP))
	require.False(t, allowsEgress(policy, other, port, corev1.ProtocolTCP))
}

func allowsEgress(policy *networkingv1.NetworkPolicy, address netip.Addr, port int32, protocol corev1.Protocol) bool {
	return slices.ContainsFunc(policy.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		toPort := len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(allowed networkingv1.NetworkPolicyPort) bool {
			return allowed.Port.IntVal == port && *allowed.Protocol == protocol
		})
		toAddress := len(rule.To) == 0 || slices.ContainsFunc(rule.To, func(peer networkingv1.NetworkPolicyPeer) bool {
			return netip.MustParsePrefix(peer.IPBlock.CIDR).Contains(address)
		})
		return toPort && toAddress
	})
}
