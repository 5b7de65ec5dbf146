package chart_test

import (
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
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
	"sigs.k8s.io/yaml"
)

// rule is a JSON Schema. In values.rules.yaml it may also be a name, which is kept in Ref until it is expanded.
type rule struct {
	Schema        string           `json:"$schema,omitempty"`
	Description   string           `json:"description,omitempty"`
	Ref           string           `json:"$ref,omitempty"`
	Type          typeNames        `json:"type,omitempty"`
	Enum          []*string        `json:"enum,omitempty"`
	Pattern       string           `json:"pattern,omitempty"`
	Minimum       *int             `json:"minimum,omitempty"`
	Maximum       int              `json:"maximum,omitempty"`
	MinLength     int              `json:"minLength,omitempty"`
	MaxLength     int              `json:"maxLength,omitempty"`
	MinItems      int              `json:"minItems,omitempty"`
	UniqueItems   bool             `json:"uniqueItems,omitempty"`
	Not           *rule            `json:"not,omitempty"`
	AllOf         []*rule          `json:"allOf,omitempty"`
	Items         *rule            `json:"items,omitempty"`
	Required      []string         `json:"required,omitempty"`
	PropertyNames *rule            `json:"propertyNames,omitempty"`
	Others        *rule            `json:"additionalProperties,omitempty"`
	Properties    map[string]*rule `json:"properties,omitempty"`
	Definitions   map[string]*rule `json:"definitions,omitempty"`
}

const definitions = "#/definitions/"

// nothing is the schema that no value meets.
var nothing = &rule{}

type plainRule rule

func (r *rule) MarshalJSON() ([]byte, error) {
	if r == nothing {
		return json.Marshal(false)
	}
	return json.Marshal((*plainRule)(r))
}

func (r *rule) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &r.Ref)
	}
	return yaml.UnmarshalStrict(text, (*plainRule)(r))
}

type typeNames []string

func (n typeNames) MarshalJSON() ([]byte, error) {
	if len(n) == 1 {
		return json.Marshal(n[0])
	}
	return json.Marshal([]string(n))
}

func (n *typeNames) UnmarshalJSON(text []byte) error {
	return json.Unmarshal([]byte("["+strings.Trim(string(text), "[]")+"]"), (*[]string)(n))
}

// schemaBuilder expands rules, and gathers the definitions that they use.
type schemaBuilder struct {
	t           *testing.T
	known, used map[string]*rule
}

// expand gives the JSON Schema for a rule. A property is optional, so it may be null; an item of a list may not.
func (b schemaBuilder) expand(r rule, optional bool) *rule {
	if item, ok := strings.CutPrefix(r.Ref, "[]"); ok {
		r.Ref = item + "List"
		b.known[r.Ref] = &rule{Type: typeNames{"array"}, Items: &rule{Ref: item}}
	}
	if r.Ref == "string" && !optional {
		r = rule{Type: typeNames{r.Ref}}
	} else if r.Ref != "" {
		require.Contains(b.t, b.known, r.Ref)
		if optional || b.used[r.Ref] == nil {
			b.used[r.Ref] = b.expand(*b.known[r.Ref], optional)
		}
		return &rule{Ref: definitions + r.Ref}
	}
	if r.Items != nil {
		r.Items = b.expand(*r.Items, false)
	}
	for i, part := range r.AllOf {
		r.AllOf[i] = b.expand(*part, false)
	}
	if r.PropertyNames != nil {
		r.PropertyNames = b.expand(*r.PropertyNames, false)
	}
	if r.Others != nil {
		r.Others = b.expand(*r.Others, true)
	}
	if r.Properties != nil {
		r.Type, r.Others, r.Properties = typeNames{"object"}, nothing, maps.Clone(r.Properties)
		for name, property := range r.Properties {
			r.Properties[name] = b.expand(*property, !slices.Contains(r.Required, name))
		}
	}
	if optional && r.Enum != nil {
		r.Enum = append(slices.Clone(r.Enum), nil)
	} else if optional {
		r.Type = append(slices.Clone(r.Type), "null")
	}
	return &r
}

// describe gives the rule for a Kubernetes type, and makes each struct in it known by a name such as core.Container.
func (b schemaBuilder) describe(goType reflect.Type) *rule {
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		return &rule{Ref: "quantity"}
	case reflect.TypeFor[intstr.IntOrString]():
		return &rule{Ref: "integerOrString"}
	case reflect.TypeFor[metav1.ObjectMeta]():
		// Only a volume's claim template has one, and it takes nothing else.
		texts := b.describe(reflect.TypeFor[map[string]string]())
		return &rule{Properties: map[string]*rule{"labels": texts, "annotations": texts}}
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return b.describe(goType.Elem())
	case reflect.Slice:
		return &rule{Ref: "[]" + b.describe(goType.Elem()).Ref}
	case reflect.Map:
		value := b.describe(goType.Elem())
		b.known[value.Ref+"Map"] = &rule{Type: typeNames{"object"}, Others: value}
		return &rule{Ref: value.Ref + "Map"}
	case reflect.String:
		return &rule{Ref: "string"}
	case reflect.Bool:
		return &rule{Ref: "boolean"}
	case reflect.Struct:
		group := strings.Replace(path.Base(path.Dir(goType.PkgPath())), "apis", "gateway", 1)
		name := group + "." + goType.Name()
		b.known[name] = &rule{Properties: b.fields(goType)}
		return &rule{Ref: name}
	default:
		return &rule{Ref: "integer"}
	}
}

func (b schemaBuilder) fields(goType reflect.Type) map[string]*rule {
	fields := map[string]*rule{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = b.describe(field.Type)
		} else {
			maps.Copy(fields, b.fields(field.Type))
		}
	}
	return fields
}

func TestGeneratedSchema(t *testing.T) {
	var rules rule
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, filepath.Join(chartDir, "values.rules.yaml"))), &rules))
	builder := schemaBuilder{t: t, known: rules.Definitions, used: map[string]*rule{}}
	for _, spec := range []reflect.Type{
		reflect.TypeFor[corev1.PodSpec](), reflect.TypeFor[corev1.ServiceSpec](), reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerSpec](),
		reflect.TypeFor[networkingv1.IngressSpec](), reflect.TypeFor[networkingv1.NetworkPolicySpec](),
		reflect.TypeFor[gatewayv1.HTTPRouteSpec](), reflect.TypeFor[gatewayv1.GRPCRouteSpec](), reflect.TypeFor[monitoringv1.RelabelConfig](),
	} {
		builder.describe(spec)
	}
	for _, named := range []string{"core.Container", "core.Volume", "core.ServicePort"} {
		builder.known[named].Properties["name"] = &rule{Ref: "dnsLabel"}
		builder.known[named].Required = []string{"name"}
	}
	builder.known["core.VolumeMount"].Required = []string{"name", "mountPath"}
	builder.known["core.ServicePort"].Required = []string{"name", "port"}
	// The chart makes these from other values, and Helm would keep the last of two fields with one name.
	for spec, fields := range map[string]string{
		"core.PodSpec": `affinity automountServiceAccountToken containers ephemeralContainers imagePullSecrets initContainers nodeSelector
			priorityClassName securityContext serviceAccount serviceAccountName terminationGracePeriodSeconds tolerations
			topologySpreadConstraints volumes`,
		"core.ServiceSpec": "externalTrafficPolicy loadBalancerSourceRanges ports selector type",
	} {
		for field := range strings.FieldsSeq(fields) {
			delete(builder.known[spec].Properties, field)
		}
	}
	// Helm compiles the schema on every run, so what the restricted level forbids, or is experimental or rare, is not spelled out.
	for parent, fields := range map[string]string{
		"core.Volume": `awsElasticBlockStore azureDisk azureFile cephfs cinder ephemeral fc flexVolume flocker gcePersistentDisk gitRepo glusterfs
			hostPath iscsi nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume`,
		"core.VolumeProjection":   "clusterTrustBundle podCertificate",
		"gateway.HTTPRouteFilter": "cors externalAuth",
		"gateway.HTTPRouteRule":   "retry sessionPersistence",
		"gateway.GRPCRouteRule":   "sessionPersistence",
	} {
		for field := range strings.FieldsSeq(fields) {
			builder.known[parent].Properties[field] = &rule{Ref: "object"}
		}
	}

	schema := builder.expand(rules, false)
	// Of the drafts that have propertyNames, Helm compiles this one fastest.
	schema.Schema, schema.Definitions = "http://json-schema.org/draft-06/schema#", builder.used
	for _, value := range documentedValues(t) {
		property := schema
		for key := range strings.SplitSeq(value.path, ".") {
			property = property.Properties[key]
			require.NotNil(t, property, "%s has no rule", value.path)
		}
		property.Description = value.description
	}
	requireDescribed(t, schema, "")
	mergeTwins(t, schema)
	inlineSingleUses(schema)
	requireGenerated(t, "values.schema.json", layOut(t, schema, "")+"\n")
}

// references gathers the rules in r that refer to a definition, by its name.
func (r *rule) references(found map[string][]*rule) map[string][]*rule {
	if r == nil {
		return found
	}
	if name, ok := strings.CutPrefix(r.Ref, definitions); ok {
		found[name] = append(found[name], r)
	}
	children := append([]*rule{r.Items, r.PropertyNames, r.Others}, r.AllOf...)
	children = slices.AppendSeq(children, maps.Values(r.Properties))
	for _, child := range slices.AppendSeq(children, maps.Values(r.Definitions)) {
		child.references(found)
	}
	return found
}

// mergeTwins keeps one of the definitions that say the same. Helm's time grows with the number of rules.
func mergeTwins(t *testing.T, schema *rule) {
	t.Helper()
	for before := 0; before != len(schema.Definitions); {
		before = len(schema.Definitions)
		uses, names := schema.references(map[string][]*rule{}), map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(schema.Definitions)) {
			text, err := json.Marshal(schema.Definitions[name])
			require.NoError(t, err)
			twin, found := names[string(text)]
			if !found {
				names[string(text)] = name
				continue
			}
			delete(schema.Definitions, name)
			for _, use := range uses[name] {
				use.Ref = definitions + twin
			}
		}
	}
}

// inlineSingleUses moves a definition to where it is used, if that is one place: a reference is a rule too.
func inlineSingleUses(schema *rule) {
	for name, uses := range schema.references(map[string][]*rule{}) {
		if len(uses) == 1 {
			definition := *schema.Definitions[name]
			definition.Description = uses[0].Description
			*uses[0] = definition
			delete(schema.Definitions, name)
		}
	}
}

func requireDescribed(t *testing.T, section *rule, prefix string) {
	t.Helper()
	for name, property := range section.Properties {
		if property.Description == "" {
			require.NotEmpty(t, property.Properties, "%s%s is not in values.yaml", prefix, name)
			requireDescribed(t, property, prefix+name+".")
		}
	}
}

// layOut writes each value and each definition on a line of its own, which keeps the file and its diffs short.
func layOut(t *testing.T, section *rule, indent string) string {
	t.Helper()
	head := *section
	head.Properties, head.Definitions = nil, nil
	text, err := json.Marshal(&head)
	require.NoError(t, err)
	members := func(rules map[string]*rule, nested bool) string {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(rules)) {
			line, err := json.Marshal(rules[name])
			require.NoError(t, err)
			if nested && rules[name].Properties != nil && rules[name].Description == "" {
				line = []byte(layOut(t, rules[name], indent+"  "))
			}
			lines = append(lines, indent+`  "`+name+`": `+string(line))
		}
		return "{\n" + strings.Join(lines, ",\n") + "\n" + indent + "}"
	}
	out := strings.TrimSuffix(string(text), "}") + `,"properties":` + members(section.Properties, true)
	if section.Definitions != nil {
		out += `,"definitions":` + members(section.Definitions, false)
	}
	return out + "}"
}
