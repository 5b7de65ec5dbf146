//go:build cluster

package kind_test

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// admissionPolicy returns the objects that forbid a namespace's requests of one kind, unless they meet a CEL expression.
func admissionPolicy(namespace, resourceRule, expression, message string) string {
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [%[2]s]
  validations: [{expression: %[3]q, message: %[4]q, reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, namespace, resourceRule, expression, message)
}

// create makes objects that last as long as the test, even if they are in no namespace.
func (r *helmRelease) create(objects string) {
	r.t.Helper()
	file := r.file(objects)
	r.Run(cluster.Kubectl, "create", "--filename", file)
	r.t.Cleanup(func() { r.Run(cluster.Kubectl, "delete", "--wait=false", "--filename", file) })
}

// admitOnly returns once the namespace admits only Pods that meet an expression, which a bare Pod must not.
func (r *helmRelease) admitOnly(expression string) {
	r.t.Helper()
	const newPods = `{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}`
	r.create(admissionPolicy(r.Name, newPods, expression, "not such a Pod"))
	bare := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "bare"},
		Spec:       cluster.OnControlPlane(corev1.Container{Name: "app", Image: cluster.BusyBoxImage}),
	}
	cluster.Await(r.t, func() error {
		_, err := r.Client.CoreV1().Pods(r.Name).Create(r.t.Context(), bare, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
			return errors.Join(errors.New("the policy is not in force"), err)
		}
		return nil
	})
}

// limitPods returns once a quota on the namespace's Pods is in force.
func (r *helmRelease) limitPods(count int) {
	r.t.Helper()
	r.Run(cluster.Kubectl, "create", "quota", "team", "--hard", fmt.Sprint("pods=", count))
	r.Run(cluster.Kubectl, "wait", "quota/team", "--for", "jsonpath={.status.used.pods}", "--timeout", cluster.Patience.String())
}
