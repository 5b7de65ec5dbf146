package chart_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// typedValues are the values that the schema leaves open and the templates check against kubernetes-types.json.
var typedValues = map[string]reflect.Type{
	"affinity":                         reflect.TypeFor[corev1.Affinity](),
	"args":                             reflect.TypeFor[[]string](),
	"command":                          reflect.TypeFor[[]string](),
	"commonAnnotations":                reflect.TypeFor[map[string]string](),
	"commonLabels":                     reflect.TypeFor[map[string]string](),
	"config.harmlessKeys":              reflect.TypeFor[[]string](),
	"envFrom":                          reflect.TypeFor[[]corev1.EnvFromSource](),
	"environment":                      reflect.TypeFor[map[string]string](),
	"extraEnv":                         reflect.TypeFor[[]corev1.EnvVar](),
	"extraVolumeMounts":                reflect.TypeFor[[]corev1.VolumeMount](),
	"extraVolumes":                     reflect.TypeFor[[]corev1.Volume](),
	"grpcRoute.annotations":            reflect.TypeFor[map[string]string](),
	"grpcRoute.hostnames":              reflect.TypeFor[[]string](),
	"grpcRoute.parentRefs":             reflect.TypeFor[[]gatewayv1.ParentReference](),
	"grpcRoute.rules":                  reflect.TypeFor[[]gatewayv1.GRPCRouteRule](),
	"httpRoute.annotations":            reflect.TypeFor[map[string]string](),
	"httpRoute.hostnames":              reflect.TypeFor[[]string](),
	"httpRoute.parentRefs":             reflect.TypeFor[[]gatewayv1.ParentReference](),
	"httpRoute.rules":                  reflect.TypeFor[[]gatewayv1.HTTPRouteRule](),
	"image.tag":                        reflect.TypeFor[string](),
	"imagePullSecrets":                 reflect.TypeFor[[]corev1.LocalObjectReference](),
	"ingress.annotations":              reflect.TypeFor[map[string]string](),
	"ingress.tls":                      reflect.TypeFor[[]networkingv1.IngressTLS](),
	"initContainers":                   reflect.TypeFor[[]corev1.Container](),
	"networkPolicy.egress":             reflect.TypeFor[[]networkingv1.NetworkPolicyEgressRule](),
	"networkPolicy.extraIngress":       reflect.TypeFor[[]networkingv1.NetworkPolicyIngressRule](),
	"networkPolicy.from":               reflect.TypeFor[[]networkingv1.NetworkPolicyPeer](),
	"nodeSelector":                     reflect.TypeFor[map[string]string](),
	"podAnnotations":                   reflect.TypeFor[map[string]string](),
	"podLabels":                        reflect.TypeFor[map[string]string](),
	"podSecurityContext":               reflect.TypeFor[corev1.PodSecurityContext](),
	"resources":                        reflect.TypeFor[corev1.ResourceRequirements](),
	"scaling.behavior":                 reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerBehavior](),
	"scaling.metrics":                  reflect.TypeFor[[]autoscalingv2.MetricSpec](),
	"securityContext":                  reflect.TypeFor[corev1.SecurityContext](),
	"service.annotations":              reflect.TypeFor[map[string]string](),
	"service.loadBalancerSourceRanges": reflect.TypeFor[[]string](),
	"serviceAccount.annotations":       reflect.TypeFor[map[string]string](),
	"serviceMonitor.labels":            reflect.TypeFor[map[string]string](),
	"serviceMonitor.metricRelabelings": reflect.TypeFor[[]monitoringv1.RelabelConfig](),
	"serviceMonitor.relabelings":       reflect.TypeFor[[]monitoringv1.RelabelConfig](),
	"sidecars":                         reflect.TypeFor[[]corev1.Container](),
	"tmpVolume":                        reflect.TypeFor[corev1.EmptyDirVolumeSource](),
	"tolerations":                      reflect.TypeFor[[]corev1.Toleration](),
	"topologySpreadConstraints":        reflect.TypeFor[[]corev1.TopologySpreadConstraint](),
}

func TestGeneratedKubernetesTypes(t *testing.T) {
	structs := structTable{}
	values := map[string]string{}
	for value, goType := range typedValues {
		values[value] = structs.describe(goType)
	}
	requireGenerated(t, "kubernetes-types.json", fmt.Sprintf("{\n\"values\": {\n%s\n},\n\"types\": {\n%s\n}\n}\n",
		entryPerLine(t, values), entryPerLine(t, structs)))
}

// structTable maps a struct's name to the types of its JSON fields.
type structTable map[string]map[string]string

func (s structTable) describe(goType reflect.Type) string {
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		return "quantity"
	case reflect.TypeFor[intstr.IntOrString]():
		return "integerOrString"
	case reflect.TypeFor[metav1.ObjectMeta]():
		// Only a volume's claim template has one, and it takes nothing else.
		s["meta.ObjectMeta"] = map[string]string{"labels": "map[]string", "annotations": "map[]string"}
		return "meta.ObjectMeta"
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return s.describe(goType.Elem())
	case reflect.Slice:
		return "[]" + s.describe(goType.Elem())
	case reflect.Map:
		return "map[]" + s.describe(goType.Elem())
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint16, reflect.Uint64:
		return "integer"
	default:
		name := path.Base(path.Dir(goType.PkgPath())) + "." + goType.Name()
		s[name] = s.fields(goType)
		return name
	}
}

func (s structTable) fields(goType reflect.Type) map[string]string {
	fields := map[string]string{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = s.describe(field.Type)
		} else {
			maps.Copy(fields, s.fields(field.Type))
		}
	}
	return fields
}

func entryPerLine[V any](t *testing.T, entries map[string]V) string {
	t.Helper()
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value, err := json.Marshal(entries[key])
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("  %q: %s", key, value))
	}
	return strings.Join(lines, ",\n")
}
