// Command bench measures the runtime and the chart beside their peers. Run it with `make bench`.
// docs/benchmarks.md describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// An experiment yields one or more rows of the report.
type experiment struct {
	name string
	run  func(*scope) []row
}

// stages run in turn. The experiments of one stage mostly wait, so they run at once.
var stages = [][]experiment{
	{{"handover", handover}},
	{{"takeover", takeover}, {"reload", reload}, {"node", lostNode}, {"cronjob", cronJob}, {"latency", apiLatency}},
	{{"blip", shortOutage}, {"outage", longOutage}},
	{{"rollout", rollout}},
	{{"protocols", protocols}},
	{{"idle", idle}},
	{{"upgrade", checkedUpgrade}},
	{{"memory", configMemory}},
	{{"binary", binarySize}},
	{{"read", configRead}},
	{{"serve", throughput}},
	{{"burst", burst}},
	{{"template", helmTemplate}},
	{{"large", largeCases}},
}

func main() {
	var names []string
	for _, e := range slices.Concat(stages...) {
		names = append(names, e.name)
	}
	all := strings.Join(names, ",")
	only := flag.String("rows", all, "the experiments to run")
	quick := flag.Bool("quick", false, "take few samples: enough to see that it works, too few to quote")
	write := flag.Bool("write", false, "update docs/benchmarks.md and its plot even after a partial or quick run")
	profile := flag.String("cpuprofile", "", "write a CPU profile of this process, which runs read, serve and large, to a `file`")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: pick experiments with -rows, joined by commas", flag.Arg(0))
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("-rows has %q, which is none of %s", name, all)
		}
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}

	began := time.Now()
	var rows []row
	for _, stage := range stages {
		stage = slices.DeleteFunc(stage, func(e experiment) bool { return !slices.Contains(chosen, e.name) })
		rows = append(rows, runStage(stage, *quick)...)
	}
	fmt.Print("\n", tables(rows))
	if *write || *only == all && !*quick {
		cluster.Main(func(t cluster.T) { publish(&scope{T: t}, rows, time.Since(began)) })
	}
}

func runStage(stage []experiment, quick bool) (rows []row) {
	cluster.Main(func(t cluster.T) {
		s := &scope{T: t, quick: quick}
		t.Cleanup(s.awaitPodsGone)
		rows = slices.Concat(atOnce(s, stage, func(e experiment) []row {
			s.Logf("%s: started", e.name)
			rows := e.run(s)
			for _, r := range rows {
				s.Logf("%s: %s", e.name, r)
			}
			return rows
		})...)
	})
	return rows
}
