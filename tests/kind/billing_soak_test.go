//go:build cluster

package kind_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/charges"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

var eventCount = flag.Int("events", len(eventKinds), "how many events TestLongBillingSoak draws; -seed changes them")

type eventKind struct {
	name string
	// share is how many of 30 events are of this kind.
	share int
	run   func(*soak)
}

var eventKinds = []eventKind{
	{"image rollout", 5, (*soak).rollOutImage},
	{"renamed key", 2, (*soak).renameKey},
	{"rollback of a renamed key", 2, (*soak).rollBackRenamedKey},
	{"good config", 4, (*soak).changeConfig},
	{"bad config", len(badUpgrades), (*soak).tryBadConfig},
	{"rollback", 3, (*soak).rollBack},
	{"rollback to a bad config", 1, (*soak).rollBackToBadConfig},
	{"node drain", 4, (*soak).drainLeader},
	{"database restart", 2, (*soak).restartDatabase},
	{"password rotation", 1, (*soak).rotatePassword},
}

// The night is a minute here. A run takes half of it, which is longer than a Pod has to stop.
const (
	invoiceEvery = time.Minute
	soakValues   = cluster.ThroughIngress + "shutdown: {graceSeconds: 15}\n"
	soakReplicas = 2
)

// The service has two versions here, which read the tax from different keys. On the other's files, each books no tax.
const (
	taxKey        = "TaxPercent"
	renamedTaxKey = "VATPercent"
)

// TestLongBillingSoak operates the billing service under load, and then audits its database.
func TestLongBillingSoak(t *testing.T) {
	require.GreaterOrEqual(t, *eventCount, len(eventKinds), "-events must allow for one of each kind")
	s := &soak{
		billingService: newBillingService(t, "v1-"+taxKey, "v2-"+taxKey),
		random:         rand.New(rand.NewPCG(*faultSeed, 0)),
		revisions:      map[int]billingRelease{},
	}
	loadBilling(t, cluster.BuildRenamed(t, billingDir, taxKey, renamedTaxKey), "v1-"+renamedTaxKey, "v2-"+renamedTaxKey)
	traefik := s.StartTraefik()
	s.upgrade(billingRelease{build: "v1", taxKey: taxKey, tariff: "first", taxPercent: 19})
	traefik.AwaitRoute()
	stopLoad := s.startCharges(traefik.Address)

	began, counts := s.databaseTime(), map[string]int{}
	for i, event := range drawEvents(s.random, *eventCount) {
		start := time.Now()
		event.run(s)
		s.awaitSettled()
		counts[event.name]++
		t.Logf("%s event %d, %s: %v", start.UTC().Format(time.TimeOnly), i+1, event.name, time.Since(start).Round(100*time.Millisecond))
	}
	report, took := stopLoad(), s.databaseTime().Sub(began)

	outage := s.auditFailures(report)
	s.auditCharges(report)
	tariffs := s.auditTariffs()
	slots := s.auditSlots(began)

	var events []string
	for _, kind := range eventKinds {
		events = append(events, fmt.Sprint(kind.name, " ", counts[kind.name]))
	}
	t.Logf("summary: seed %d, %d events in %v (%s); %d requests, %d accepted, %s; %s; %s; passed: %t",
		*faultSeed, *eventCount, took.Round(time.Second), strings.Join(events, ", "),
		len(report.Accepted)+len(report.Failures), len(report.Accepted), outage, tariffs, slots, !t.Failed())
}

// drawEvents deals from a deck that begins with one of each kind, and shuffles the hand.
func drawEvents(random *rand.Rand, count int) []eventKind {
	var rest, hand []eventKind
	for _, kind := range eventKinds {
		rest = append(rest, slices.Repeat([]eventKind{kind}, kind.share-1)...)
	}
	for len(hand) < count {
		shuffle(random, rest)
		hand = slices.Concat(hand, eventKinds, rest)
	}
	hand = hand[:count]
	shuffle(random, hand)
	return hand
}

func shuffle(random *rand.Rand, events []eventKind) {
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
}

type soak struct {
	*billingService
	random *rand.Rand

	live billingRelease
	// revisions holds those of Helm's that were meant to go live.
	revisions map[int]billingRelease
	badTries  int
	outages   []outage
}

// A billingRelease is what the events vary. The tariff is stored with each charge, so the database shows what was live.
type billingRelease struct {
	// The image's tag is made of these two.
	build, taxKey string
	tariff        string
	// taxPercent is never zero, which is what a Pod books that lacks its key.
	taxPercent int
}

func (s *soak) helmUpgrade(release billingRelease, args ...string) *exec.Cmd {
	cmd := s.Command(cluster.Helm3, append([]string{
		"upgrade", "--install", billing, "charts/xihan-app", "--values", billingValues, "--values", "-",
		"--history-max=0", "--wait", fmt.Sprint("--timeout=", cluster.Patience),
	}, args...)...)
	cmd.Stdin = strings.NewReader(soakValues + fmt.Sprintf(`
image: {tag: %[1]s-%[2]s}
config:
  contents:
    appsettings.json:
      Billing: {Tariff: %[3]s, %[2]s: %[4]d}
      XiHan: {Jobs: {invoices: {Schedule: every %[5]v}}}`, release.build, release.taxKey, release.tariff, release.taxPercent, invoiceEvery))
	return cmd
}

func (s *soak) helmRollback(args ...string) *exec.Cmd {
	return s.Command(cluster.Helm3, append([]string{
		"rollback", billing, "--history-max=0", "--wait", fmt.Sprint("--timeout=", cluster.Patience),
	}, args...)...)
}

// apply runs a Helm command that must make a release live.
func (s *soak) apply(cmd *exec.Cmd, release billingRelease) {
	cluster.Run(s.t, cmd)
	s.live, s.revisions[s.revision()] = release, release
}

func (s *soak) upgrade(release billingRelease) { s.apply(s.helmUpgrade(release), release) }

func (s *soak) revision() int {
	var metadata struct{ Revision int }
	require.NoError(s.t, json.Unmarshal([]byte(s.Run(cluster.Helm3, "get", "metadata", billing, "--output", "json")), &metadata))
	return metadata.Revision
}

// awaitSettled waits until the old Pods are gone, and the live tariff is the one that is being booked.
func (s *soak) awaitSettled() {
	s.Run(cluster.Kubectl, "rollout", "status", "deployment/"+billing, fmt.Sprint("--timeout=", cluster.Patience))
	for _, pod := range s.AwaitReady(billing, soakReplicas) {
		assert.Zero(s.t, s.Pod(pod).Status.ContainerStatuses[0].RestartCount, "restarts of %s", pod)
	}
	s.awaitRows(`SELECT DISTINCT tariff FROM charges WHERE booked_at > now() - interval '1s'`, s.live.tariff)
}

func (s *soak) rollOutImage() {
	next := s.live
	next.build = otherOf(s.live.build, "v1", "v2")
	s.upgrade(next)
}

func otherOf(present, a, b string) string {
	if present == a {
		return b
	}
	return a
}

func (s *soak) changeConfig() { s.upgrade(s.withNewTariff()) }

func (s *soak) withNewTariff() billingRelease {
	next := s.live
	next.tariff = fmt.Sprint("good-", len(s.revisions))
	next.taxPercent = 1 + s.random.IntN(30)
	return next
}

// renameKey changes the image and the files in one upgrade, from either version to the other.
func (s *soak) renameKey() {
	next := s.withNewTariff()
	next.taxKey = otherOf(s.live.taxKey, taxKey, renamedTaxKey)
	s.upgrade(next)
}

// rollBackRenamedKey goes to the latest revision of the other version.
func (s *soak) rollBackRenamedKey() {
	isOtherVersion := func(release billingRelease) bool { return release.taxKey != s.live.taxKey }
	if len(s.revisionsWhere(isOtherVersion)) == 0 {
		s.renameKey()
		s.awaitSettled()
	}
	s.rollBackTo(slices.Max(s.revisionsWhere(isOtherVersion)))
}

const settingsFile = `config.contents.appsettings\.json.`

// Each bad upgrade also brings a new tariff, which is valid. The refusal must say what the wanted text says.
// In both, taxKey stands for the key that the live version reads.
var badUpgrades = []struct{ set, want string }{
	{"image.tag=missing,image.pullPolicy=Never,config.checkTimeoutSeconds=5", "pre-upgrade"},
	{settingsFile + "Billing.TaxPercent=nineteen", "TaxPercent"},
	{settingsFile + "Billing.TaxPercent=190", "from 0 to 100"},
	{settingsFile + "Billing.TaxPrecent=19", "TaxPrecent"},
	{settingsFile + "XiHan.Jobs.invoices.Schedule=0 25 * * *", "0 25 * * *"},
	{settingsFile + "Logging.LogLevel.Default=Verbose", "LogLevel"},
}

func (s *soak) tryBadConfig() {
	bad := badUpgrades[s.badTries%len(badUpgrades)]
	s.badTries++
	liveKey := strings.NewReplacer(taxKey, s.live.taxKey)
	s.assertRefused(s.helmUpgrade(s.withBadTariff(), "--set", liveKey.Replace(bad.set)), liveKey.Replace(bad.want))
}

// rollBackToBadConfig types a bare `helm rollback`, which goes to the revision before the last even if that one failed.
// The Pods reject its files, and a second rollback mends them.
func (s *soak) rollBackToBadConfig() {
	awaitConfigProbes := func(status int) {
		for _, pod := range s.AwaitReady(billing, soakReplicas) {
			s.awaitAnswer(pod, "/health/config", status, "")
		}
	}
	bad := s.withBadTariff()
	bad.taxPercent = 190
	s.assertRefused(s.helmUpgrade(bad, "--atomic"), "from 0 to 100")

	cluster.Run(s.t, s.helmRollback())
	awaitConfigProbes(http.StatusServiceUnavailable)
	_, err := cluster.Output(s.Command(cluster.Helm3, "test", billing, "--logs"))
	assert.ErrorContains(s.t, err, "rejects its config")

	s.apply(s.helmRollback(), s.live)
	awaitConfigProbes(http.StatusOK)
	s.Run(cluster.Helm3, "test", billing)
}

func (s *soak) withBadTariff() billingRelease {
	next := s.live
	next.tariff = "bad"
	return next
}

func (s *soak) assertRefused(cmd *exec.Cmd, want string) {
	out, err := cmd.CombinedOutput()
	assert.Error(s.t, err, "%v", cmd)
	assert.Contains(s.t, string(out), want, "%v", cmd)
	// Running Pods reject most bad files, so only the ConfigMap shows that the next Pod would have met one.
	files, err := s.Client.CoreV1().ConfigMaps(s.Name).Get(s.t.Context(), billing+"-config", metav1.GetOptions{})
	require.NoError(s.t, err)
	assert.Contains(s.t, files.Data["appsettings.json"], `"`+s.live.tariff+`"`, "the live ConfigMap after %v", cmd)
}

// rollBack goes to any earlier revision that differs from the live one, in its image, its config or both.
func (s *soak) rollBack() {
	differs := func(release billingRelease) bool { return release != s.live }
	if len(s.revisionsWhere(differs)) == 0 {
		s.rollOutImage()
	}
	targets := s.revisionsWhere(differs)
	s.rollBackTo(targets[s.random.IntN(len(targets))])
}

func (s *soak) rollBackTo(revision int) {
	s.apply(s.helmRollback(fmt.Sprint(revision)), s.revisions[revision])
}

// revisionsWhere lists the good revisions that meet a condition, in order.
func (s *soak) revisionsWhere(condition func(billingRelease) bool) (revisions []int) {
	for revision, release := range s.revisions {
		if condition(release) {
			revisions = append(revisions, revision)
		}
	}
	slices.Sort(revisions)
	return revisions
}

func (s *soak) drainLeader() {
	uncordon := s.Drain(s.NodeOf(s.leader()))
	uncordon()
}

// An outage runs from just before the database is told to stop until it answers again, by the cluster's clock.
type outage struct{ from, to time.Time }

func (s *soak) restartDatabase() {
	from := s.databaseTime()
	start := s.db.Stop()
	time.Sleep(3 * time.Second)
	start()
	s.outages = append(s.outages, outage{from, s.databaseTime()})
}

func (s *soak) databaseTime() (now time.Time) {
	require.NoError(s.t, json.Unmarshal([]byte(s.db.SQL(`SELECT to_json(now())`)), &now))
	return now
}

// rotatePassword leaves the kubelet to deliver the Secret in its own time.
func (s *soak) rotatePassword() {
	old := s.login()
	s.addLogin()
	s.retireLogin(old)
}

func (s *soak) startCharges(proxy string) (stop func() charges.Report) {
	const name, image = "charger", "localhost/xihan-charger:dev"
	cluster.Image{
		Name: image, Entrypoint: []string{"/charger"},
		Files: map[string]string{"/charger": cluster.Build(s.t, "tests/internal/charges/charger")}, Nodes: []cluster.Node{cluster.ControlPlane},
	}.Load(s.t)
	spec := cluster.OnControlPlane(corev1.Container{Name: name, Image: image, Args: []string{proxy}})
	spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := s.Client.CoreV1().Pods(s.Name).Create(s.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	s.awaitRows(`SELECT count(DISTINCT account) FROM charges`, fmt.Sprint(charges.Accounts))
	return func() charges.Report { return cluster.GetJSON[charges.Report](s.Namespace, name, "/stop") }
}
