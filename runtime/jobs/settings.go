package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Settings steer jobs while they run. A key is a job's name, in any letter case.
type Settings map[string]Setting

// Setting overrides one job's schedule. What is left out stays as the code has it.
type Setting struct {
	Schedule string // a cron line, or an interval such as "every 10m"
	Zone     string // for a cron line
	Suspend  bool   // start nothing, but for a run that is asked for
}

// Check returns every bad value, and apart from those the names that no job has: during a rollout, they may be the
// next version's jobs.
func (s Settings) Check(jobs []Job) (bad, unknown error) {
	var problems, strangers []error
	byName := map[string][]Job{}
	for _, job := range jobs {
		byName[strings.ToLower(job.Name)] = append(byName[strings.ToLower(job.Name)], job)
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		named := byName[strings.ToLower(name)]
		if named == nil {
			strangers = append(strangers, fmt.Errorf("no job is named %q", name))
		}
		for _, job := range named {
			err := job.allows(s[name].over(job.When))
			if err != nil && job.check(false) == nil { // New reports a job that is bad in itself
				problems = append(problems, fmt.Errorf("job %q: %w", job.Name, err))
			}
		}
	}
	return errors.Join(problems...), errors.Join(strangers...)
}

// over returns the schedule that the setting makes of the code's.
func (s Setting) over(when Schedule) Schedule {
	if s.Schedule == "" && s.Zone == "" {
		return when
	}
	return parseSchedule(cmp.Or(s.Schedule, when.spec), cmp.Or(s.Zone, when.zone.String()))
}
