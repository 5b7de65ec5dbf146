//go:build cluster

package kind_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

const (
	billing       = "billing"
	billingDir    = "sample/billing"
	billingValues = billingDir + "/values.yaml"
)

// A billingService is the service of sample/billing with its database, before it is installed.
type billingService struct {
	*deployment
	db     *cluster.Postgres
	logins int
}

// loadBilling loads one build of the service under each tag.
func loadBilling(t *testing.T, binary string, tags ...string) {
	t.Helper()
	for _, tag := range tags {
		cluster.Image{
			Name: "localhost/billing:" + tag, Entrypoint: []string{"/billing"},
			Files: map[string]string{"/billing": binary}, Nodes: cluster.Workers,
		}.Load(t)
	}
}

// buildingBilling keeps one test from reading the binary while another writes it.
var buildingBilling sync.Mutex

func buildAndLoadBilling(t *testing.T, tags ...string) {
	t.Helper()
	buildingBilling.Lock()
	defer buildingBilling.Unlock()
	loadBilling(t, cluster.Build(t, billingDir), tags...)
}

// newBillingService loads the service under each tag, and starts its database.
func newBillingService(t *testing.T, tags ...string) *billingService {
	t.Helper()
	buildAndLoadBilling(t, tags...)
	b := &billingService{deployment: newDeployment(t, billing)}
	b.db = b.StartPostgres()
	b.db.SQL(`CREATE ROLE billing; GRANT ALL ON SCHEMA public TO billing`)
	b.addLogin()
	return b
}

// The statements of a rotation, as docs/recipes.md shows them.
const (
	addLoginSQL = `
CREATE ROLE :login LOGIN PASSWORD :'password' IN ROLE billing;
ALTER ROLE :login SET role = billing;
`
	loginsInUseSQL = `
SELECT DISTINCT application_name, usename FROM pg_stat_activity WHERE application_name LIKE 'billing-%'
`
	dropLoginSQL = `
DROP ROLE :login
`
)

func (b *billingService) login() string { return fmt.Sprint("billing_", b.logins) }

// addLogin makes the next login, and puts it in the Secret.
func (b *billingService) addLogin() {
	b.t.Helper()
	b.logins++
	password := rand.Text()
	b.db.SQL(strings.NewReplacer(":login", b.login(), ":'password'", "'"+password+"'").Replace(addLoginSQL))
	secret := corev1apply.Secret("billing-db", b.Name).WithData(map[string][]byte{"uri": []byte(b.db.URI(b.login(), password))})
	_, err := b.Client.CoreV1().Secrets(b.Name).Apply(b.t.Context(), secret, metav1.ApplyOptions{FieldManager: "operator"})
	require.NoError(b.t, err)
}

// retireLogin drops a login once the database shows every Pod on the current one alone.
func (b *billingService) retireLogin(old string) {
	b.t.Helper()
	// The kubelet's delay and a connection's lifetime together come close to cluster.Patience.
	for deadline := time.Now().Add(2 * cluster.Patience); ; time.Sleep(time.Second) {
		var want []string
		for _, pod := range b.Pods(billing) {
			want = append(want, pod.Name+"|"+b.login())
		}
		got := strings.Fields(b.db.SQL(loginsInUseSQL))
		if slices.Equal(slices.Sorted(slices.Values(got)), want) {
			break
		}
		require.True(b.t, time.Now().Before(deadline), "the logins in use are %v, want %v", got, want)
	}
	b.db.SQL(strings.ReplaceAll(dropLoginSQL, ":login", old))
}

// awaitRows waits until a query gives the wanted text.
func (b *billingService) awaitRows(query, want string) {
	b.t.Helper()
	cluster.Await(b.t, func() error {
		if got := b.db.SQL(query); got != want {
			time.Sleep(500 * time.Millisecond) // each query is a kubectl exec
			return fmt.Errorf("%s gives %q, want %q", query, got, want)
		}
		return nil
	})
}

func (b *billingService) leader() (pod string) {
	b.t.Helper()
	cluster.Await(b.t, func() error {
		if holder := b.lease().Spec.HolderIdentity; holder != nil && *holder != "" {
			pod = *holder
			return nil
		}
		return errors.New("no Pod leads")
	})
	return pod
}
