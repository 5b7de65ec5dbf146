//go:build cluster

package kind_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

var (
	faultCount = flag.Int("faults", 15, "how many faults TestFaultMix injects")
	faultSeed  = flag.Uint64("seed", 1, "the seed of TestFaultMix's choices")
)

const (
	mixTTL    = 3 * time.Second
	mixValues = `
replicas: 3
environment:
  XiHan__Scheduling__LeaseTimeToLiveSeconds: "3"
  XiHan__Scheduling__PollIntervalSeconds: "1"
  Fixture__RunMilliseconds: "700"
  Fixture__MixedJobs: "true"
`
)

func TestFaultMix(t *testing.T) {
	t.Parallel()
	m := &mix{
		deployment: newDeployment(t, fixture).install(mixValues),
		random:     rand.New(rand.NewPCG(*faultSeed, 0)),
		frozen:     map[string][]span{},
		killed:     map[string]bool{},
	}
	ledger := m.keepLedger()
	faults := map[string]func(pod string){"delete": m.Delete, "kill": m.kill, "destroy": m.Destroy, "freeze": m.freeze, "cut": m.cut}
	kinds := slices.Sorted(maps.Keys(faults))
	injected, onLeader := map[string]int{}, 0

	began := time.Now()
	for i := range *faultCount {
		// Each round of faults has one of each kind.
		if i%len(kinds) == 0 {
			m.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind := kinds[i%len(kinds)]
		victim, followers := m.settle()
		m.outage = mixTTL/3 + m.upTo(mixTTL)
		switch {
		case i/len(kinds)%3 == 0:
			// Every third round strikes during a run that would overlap a successor's, unless it is cancelled or waited for.
			m.Signal(victim, "SIGUSR2")
			time.Sleep(500 * time.Millisecond)
			m.outage = mixTTL + 2*time.Second
			onLeader++
		case m.random.IntN(4) > 0:
			onLeader++
		default:
			victim = followers[m.random.IntN(len(followers))]
		}
		time.Sleep(m.upTo(time.Second))
		faults[kind](victim)
		injected[kind]++
	}
	m.settle()
	calm := time.Now()
	// Each job has had its last word on the earlier slots once it has finished a later one.
	for _, job := range []string{"tick", "long", atMostOnceJob} {
		m.awaitRecord(job, func(r recordedRun) bool { return hasSucceeded(r) && r.Run > calm.UTC().Format(time.RFC3339) })
	}

	runs := runsIn(m.log, m.frozen)
	terms, slots := len(m.log.Lines("", "leading")), len(slotsOf(runs))
	t.Logf("seed %d: %d faults in %v, %d of them on the leader: %v", *faultSeed, *faultCount, time.Since(began).Round(time.Second), onLeader, injected)
	t.Logf("%d terms, %d slots, %d resumed runs, %d given up", terms, slots, len(runs)-slots, len(m.log.Lines("", "job given up")))
	assert.Zero(t, ledger.check(runs, calm))
	assert.Greater(t, terms, onLeader/3, "the faults hardly disturbed the leader")
	for _, line := range m.log.Lines("", "") {
		assert.NotRegexp(t, "^(panic|fatal error):", line.Text)
	}
}

// This is the control for TestFaultMix: the same ledger must catch each broken protocol.
func TestLedgerFindsABrokenProtocol(t *testing.T) {
	t.Parallel()
	t.Run("every replica leads", func(t *testing.T) {
		t.Parallel()
		d := newDeployment(t, fixture).install(`{leader: null, environment: {XiHan__Scheduling__AllowInProcessElection: "true", Fixture__MixedJobs: "true"}}`)
		ledger := d.keepLedger()
		cluster.Await(t, func() error {
			if v := ledger.check(runsIn(d.log, nil), time.Time{}); v.overlapping == nil || v.repeatedOnce == nil {
				return fmt.Errorf("the ledger has found only %+v", v)
			}
			return nil
		})
	})
	t.Run("the record lies", func(t *testing.T) {
		t.Parallel()
		d := newDeployment(t, fixture).install(`environment: {Fixture__RunMilliseconds: "0", Fixture__InvoiceSeconds: "600"}`)
		ledger := d.keepLedger()
		falsify := func(from, to string) {
			record := strings.Replace(d.lease().Annotations[jobs.RecordNote], from, to, 1)
			d.Run(cluster.Kubectl, "annotate", "lease", fixtureLease, "--overwrite", jobs.RecordNote+"="+record)
		}
		leader, _ := d.awaitLeader(2)
		d.operate("xihan.run")
		d.log.Await(leader, "run started", time.Time{})

		falsify(`"running"`, `"succeeded"`)
		d.Destroy(leader)
		successor := d.log.Await("", "leading", time.Now())
		require.NotEmpty(t, ledger.check(runsIn(d.log, nil), time.Now()).neverFinished)

		falsify(`"succeeded"`, `"interrupted"`)
		d.log.Await(successor.Pod, "run started", time.Time{})
		require.NotEmpty(t, ledger.check(runsIn(d.log, nil), time.Now()).afterFinish)
	})
}

type mix struct {
	*deployment
	random *rand.Rand
	// outage is how long the next freeze or cut lasts.
	outage time.Duration
	frozen map[string][]span
	// killed holds container IDs, which a Pod's status may go on calling running for a while.
	killed map[string]bool
}

func (m *mix) upTo(limit time.Duration) time.Duration {
	return time.Duration(m.random.Int64N(int64(limit)))
}

func (m *mix) cut(pod string) {
	heal := m.Cut(pod)
	time.Sleep(m.outage)
	heal()
}

func (m *mix) freeze(pod string) {
	from := time.Now()
	resume := m.Freeze(pod)
	time.Sleep(m.outage)
	resume()
	// A resumed process needs a moment to see that its time is up.
	m.frozen[pod] = append(m.frozen[pod], span{from, time.Now().Add(time.Second)})
}

func (m *mix) kill(pod string) {
	m.killed[m.Pod(pod).Status.ContainerStatuses[0].ContainerID] = true
	m.Kill(pod)
}

// settle waits until three Pods run and are being recorded, and one of them leads.
func (m *mix) settle() (leader string, followers []string) {
	cluster.Await(m.t, func() error {
		leader, followers = "", nil
		for _, pod := range m.Pods(fixture) {
			if pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 {
				continue
			}
			status := pod.Status.ContainerStatuses[0]
			if status.State.Running == nil {
				if status.RestartCount > 0 {
					m.Delete(pod.Name) // A new Pod is quicker than the kubelet's back-off.
				}
				continue
			}
			if m.killed[status.ContainerID] || m.recordedStarts(pod) != int(status.RestartCount)+1 {
				continue
			}
			switch response, _ := m.Get(pod.Name, "/leading"); strings.TrimSpace(response.Body) {
			case "true":
				leader = pod.Name
			case "false":
				followers = append(followers, pod.Name)
			}
		}
		if leader == "" || len(followers) != 2 {
			return fmt.Errorf("the leader is %q and the followers are %v", leader, followers)
		}
		return nil
	})
	return leader, followers
}

// recordedStarts leaves out those of an earlier Pod, whose random name a ReplicaSet may draw again.
func (m *mix) recordedStarts(pod corev1.Pod) (count int) {
	for _, line := range m.log.Lines(pod.Name, "listening") {
		if line.Time.After(pod.CreationTimestamp.Time) {
			count++
		}
	}
	return count
}
