package main

import (
	"fmt"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// checkedUpgrade times a `helm upgrade` that changes one setting, with the config check and without.
func checkedUpgrade(s *scope) []row {
	const allowed = 6 // seconds
	var rows []row
	for i, helm := range []cluster.Tool{cluster.Helm3, cluster.Helm4} {
		ns, revision := s.newNamespace(), 0
		upgrade := func(check bool) func() float64 {
			return func() float64 {
				revision++
				values := fmt.Sprintf(`replicas=1,probes.startupPeriodSeconds=1,config.check=%t,config.contents.appsettings\.Production\.json.Sample.Banner=v%d`, check, revision)
				return timed(func() {
					ns.Run(helm, "upgrade", "--install", app, chartDir, "--values", "sample/values.yaml", "--set", values)
				})
			}
		}
		upgrade(true)()
		ns.AwaitReady(app, 1)
		took := interleave(s.size(5, 1), upgrade(true), upgrade(false))
		r := compareTimes(fmt.Sprintf("`helm upgrade` of a setting on Helm %d, checked against unchecked", 3+i), took[0], took[1])
		r.target, r.met = fmt.Sprintf("adds under %d s", allowed), took[0].median()-took[1].median() < allowed
		rows = append(rows, r)
	}
	return rows
}
