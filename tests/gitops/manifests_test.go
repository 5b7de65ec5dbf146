//go:build cluster && linux

package gitops_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

const documentedRepository = "https://git.example.com/xihan-app.git"

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// documented returns the object of a kind that the manual gives to copy, after replacing each old text with its new one.
func documented(t *testing.T, kind string, oldNew ...string) map[string]any {
	t.Helper()
	page, err := os.ReadFile(cluster.Path("docs/gitops.md"))
	require.NoError(t, err)
	text := strings.NewReplacer(oldNew...).Replace(string(page))
	for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
		for document := range strings.SplitSeq(block[1], "---\n") {
			if object := fromYAML(t, document); object["kind"] == kind {
				return object
			}
		}
	}
	t.Fatalf("docs/gitops.md has no %s", kind)
	return nil
}

// override lays values over those at a path of an object. As in Helm, a null removes a key.
func override(t *testing.T, object, values map[string]any, path ...string) {
	t.Helper()
	below, found, err := unstructured.NestedMap(object, path...)
	require.NoError(t, err)
	require.True(t, found, "no values at %v", path)
	require.NoError(t, unstructured.SetNestedMap(object, chartutil.CoalesceTables(values, below), path...))
}

func fromYAML(t *testing.T, text string) map[string]any {
	t.Helper()
	object := map[string]any{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

func toYAML(t *testing.T, object map[string]any) string {
	t.Helper()
	text, err := yaml.Marshal(object)
	require.NoError(t, err)
	return string(text)
}

func apply(t *testing.T, ns *cluster.Namespace, manifests string) {
	t.Helper()
	cmd := ns.Command(cluster.Kubectl, "apply", "--server-side", "--force-conflicts", "--filename", "-")
	cmd.Stdin = strings.NewReader(manifests)
	cluster.Run(t, cmd)
}

func get[V any](t *testing.T, ns *cluster.Namespace, object string) V {
	t.Helper()
	var value V
	text := cluster.Run(t, ns.Command(cluster.Kubectl, "get", object, "--output", "json"))
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

// installKinds adds the CRDs of a file to the cluster, until the test ends.
func installKinds(t *testing.T, ns *cluster.Namespace, crds string) {
	t.Helper()
	t.Cleanup(func() { removeKinds(ns, crds) })
	ns.Run(cluster.Kubectl, "apply", "--server-side", "--validate=false", "--filename", crds)
	// kubectl gives up on a CRD that has no conditions yet.
	cluster.Await(t, func() error {
		_, err := cluster.Output(ns.Command(cluster.Kubectl, "wait", "--filename", crds, "--for", "condition=Established"))
		return err
	})
}

func removeKinds(ns *cluster.Namespace, crds string) {
	ns.Run(cluster.Kubectl, "delete", "--filename", crds, "--ignore-not-found", "--timeout", cluster.Patience.String())
}
