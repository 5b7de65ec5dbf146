package main

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// A row is one line of the report. In a large case, peer is our own time at a tenth of the size, and ratio the growth.
type row struct {
	measure, ours, peer string
	ratio               float64 // how many times better ours is
	target              string  // empty if there is none
	met, large          bool
}

func compareTimes(measure string, ours, peer samples) row {
	return row{measure: measure, ours: ours.times(), peer: peer.times(), ratio: peer.median() / ours.median()}
}

func (r row) wanting(goal float64, target string) row {
	r.target = target
	r.met = r.ratio >= goal
	return r
}

// String returns the row in Markdown.
func (r row) String() string {
	target, verdict := r.target, "**no**"
	if r.met {
		verdict = "yes"
	} else if target == "" {
		target, verdict = "none", ""
	}
	return "| " + strings.Join([]string{r.measure, r.ours, r.peer, multiple(r.ratio), target, verdict}, " | ") + " |"
}

func multiple(ratio float64) string {
	switch {
	case ratio == 0: // there is no peer
		return ""
	case math.IsNaN(ratio): // both sides have zero
		return "1×"
	case math.IsInf(ratio, 1):
		return "∞"
	default:
		return figure(ratio) + "×"
	}
}

func tables(rows []row) string {
	var parts []string
	add := func(large bool, header string) {
		var lines strings.Builder
		for _, r := range rows {
			if r.large == large {
				fmt.Fprintln(&lines, r)
			}
		}
		if lines.Len() > 0 {
			parts = append(parts, header+"\n|---|---|---|---|---|---|\n"+lines.String())
		}
	}
	add(false, "| Measure | Ours | Peer | Times better | Target | Met |")
	add(true, "| Large case | Full size | A tenth | Growth | Target | Met |")
	return strings.Join(parts, "\n")
}

const (
	resultsBegin = "<!-- make bench writes from here -->\n"
	resultsEnd   = "<!-- to here -->\n"
)

// publish replaces the results in the docs, and their plot.
func publish(s *scope, rows []row, took time.Duration) {
	path := cluster.Path("docs/benchmarks.md")
	page, err := os.ReadFile(path)
	s.must(err)
	before, rest, _ := strings.Cut(string(page), resultsBegin)
	_, after, found := strings.Cut(rest, resultsEnd)
	if !found {
		s.Fatalf("%s needs the lines %q and %q", path, resultsBegin, resultsEnd)
	}
	command := "make bench"
	if len(os.Args) > 1 {
		command += fmt.Sprintf(" ARGS=%q", strings.Join(os.Args[1:], " "))
	}
	results := fmt.Sprintf("`%s` took %.0f minutes on %s.\n\n%s", command, took.Minutes(), machine(s), tables(rows))
	s.must(os.WriteFile(path, []byte(before+resultsBegin+results+resultsEnd+after), 0o644))
	s.must(drawPlot(rows, cluster.Path("docs/benchmarks.png")))
	s.Logf("updated docs/benchmarks.md and docs/benchmarks.png")
}

// machine describes the cluster's node, which shares its processor with this program.
func machine(s *scope) string {
	processor := strings.TrimSpace(cluster.ControlPlane.Run(s, "awk", "-F:", "/^model name/ { print $2; exit }", "/proc/cpuinfo"))
	kubernetes := strings.TrimSpace(cluster.ControlPlane.Run(s, "kubelet", "--version"))
	return fmt.Sprintf("%d cores (%s/%s, %s), with %s and %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, processor, runtime.Version(), kubernetes)
}
