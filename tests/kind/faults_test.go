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
	m.log.Await("", "run started", time.Now())

	runs := runsIn(m.log, m.frozen)
	terms := len(m.log.Lines("", "leading"))
	repeated, overlapping := violations(runs)
	t.Logf("seed %d: %d faults in %v, %d of them on the leader: %v", *faultSeed, *faultCount, time.Since(began).Round(time.Second), onLeader, injected)
	t.Logf("%d terms, %d runs, %d cancelled; %d slots started twice, %d overlaps",
		terms, len(runs), len(m.log.Lines("", "run cancelled")), len(repeated), len(overlapping))
	assert.Empty(t, repeated)
	assert.Empty(t, overlapping)
	assert.Greater(t, terms, onLeader/3, "the faults hardly disturbed the leader")
	for _, line := range m.log.Lines("", "") {
		assert.NotRegexp(t, "^(panic|fatal error):", line.Text)
	}
}

// This is the control for TestFaultMix: the same reading of the logs must catch two leaders.
func TestReplicasWithoutALeaseRepeatAndOverlapRuns(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`{leader: null, environment: {XiHan__Scheduling__AllowInProcessElection: "true", Fixture__RunMilliseconds: "800"}}`)
	pods := d.AwaitReady(fixture, 2)
	later := time.Now().Add(3 * time.Second)
	for _, pod := range pods {
		d.log.Await(pod, "run finished", later)
	}

	repeated, overlapping := violations(runsIn(d.log, nil))
	require.NotEmpty(t, repeated)
	require.NotEmpty(t, overlapping)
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
			if m.killed[status.ContainerID] || len(m.log.Lines(pod.Name, "listening")) != int(status.RestartCount)+1 {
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

type span struct{ from, to time.Time }

// A run is one start of the job. It lasts until its last line outside a freeze, and has no end if it has no such line.
type run struct {
	span
	pod, slot string
}

func (r run) String() string {
	return fmt.Sprintf("slot %s on %s from %s to %s", r.slot, r.pod, r.from.Format(time.StampMilli), r.to.Format(time.StampMilli))
}

// runsIn returns the runs in the Pods' logs, in order of start.
func runsIn(log *cluster.Recorder, frozen map[string][]span) []*run {
	var runs []*run
	latest := map[[2]string]*run{}
	for _, line := range log.Lines("", "run started", "run going", "run finished", "run cancelled") {
		key := [2]string{line.Pod, line.Attr("slot")}
		if line.Msg == "run started" {
			latest[key] = &run{span: span{from: line.Time}, pod: line.Pod, slot: line.Attr("slot")}
			runs = append(runs, latest[key])
		}
		if !slices.ContainsFunc(frozen[line.Pod], func(s span) bool { return line.Time.After(s.from) && line.Time.Before(s.to) }) {
			latest[key].to = line.Time
		}
	}
	return runs
}

// violations describes each run that repeats an earlier one's slot, and each that starts before an earlier one has ended.
func violations(runs []*run) (repeated, overlapping []string) {
	for i, later := range runs {
		for _, earlier := range runs[:i] {
			if earlier.slot == later.slot {
				repeated = append(repeated, fmt.Sprint(earlier, ", and ", later))
			}
			if later.from.Before(earlier.to) && !later.to.IsZero() {
				overlapping = append(overlapping, fmt.Sprint(earlier, ", and ", later))
			}
		}
	}
	return repeated, overlapping
}
