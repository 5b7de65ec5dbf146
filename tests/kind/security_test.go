//go:build cluster

package kind_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestBindingRotatesAndOnlyTmpIsWritable(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture)
	secrets := d.Client.CoreV1().Secrets(d.Name)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "fixture-db"},
		StringData: map[string]string{"type": "connection:relational", "uri": "postgres://app:first@db/app\n"},
	}
	_, err := secrets.Create(t.Context(), secret, metav1.CreateOptions{})
	require.NoError(t, err)
	d.install(`{bindings: {db: {type: "connection:relational"}}, config: {contents: {appsettings.json: {Fixture: {Banner: Hello}}}}}`)
	pod := d.AwaitReady(fixture, 2)[0]

	assert.Equal(t, "postgres://app:first@db/app", cluster.GetJSON[string](d.Namespace, pod, "/binding/db"))
	secret.StringData["uri"] = "postgres://app:second@db/app"
	_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	require.NoError(t, err)
	d.refreshMounts(pod)
	d.awaitAnswer(pod, "/binding/db", http.StatusOK, "postgres://app:second@db/app")

	assert.True(t, cluster.GetJSON[bool](d.Namespace, pod, "/write/tmp"))
	for _, dir := range []string{"", "var", "bin", "etc/xihan", "bindings", "bindings/db", "var/run/secrets/kubernetes.io/serviceaccount"} {
		d.awaitAnswer(pod, "/write/"+dir, http.StatusInternalServerError, "read-only file system")
	}
}

func TestServiceAccountReachesNoOtherLease(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d := newDeployment(t, fixture).install("")
	leader, _ := d.awaitLeader(2)
	other, err := d.Client.CoordinationV1().Leases(d.Name).Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, metav1.CreateOptions{})
	require.NoError(t, err)

	account := d.Pod(leader).Spec.ServiceAccountName
	token, err := d.Client.CoreV1().ServiceAccounts(d.Name).CreateToken(ctx, account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(d.Config)
	config.BearerToken = token.Status.Token
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	leases := client.CoordinationV1().Leases(d.Name)

	_, err = leases.Get(ctx, fixtureLease, metav1.GetOptions{})
	require.NoError(t, err)

	refusals := map[string]error{"delete": leases.Delete(ctx, other.Name, metav1.DeleteOptions{})}
	_, refusals["get"] = leases.Get(ctx, other.Name, metav1.GetOptions{})
	_, refusals["update"] = leases.Update(ctx, other, metav1.UpdateOptions{})
	_, refusals["patch"] = leases.Patch(ctx, other.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
	_, refusals["list"] = leases.List(ctx, metav1.ListOptions{})
	_, refusals["watch all"] = leases.Watch(ctx, metav1.ListOptions{})
	_, refusals["watch one"] = leases.Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: other.Name}))
	_, refusals["get in another namespace"] = client.CoordinationV1().Leases("default").Get(ctx, fixtureLease, metav1.GetOptions{})
	for verb, err := range refusals {
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", verb, err)
	}
}
