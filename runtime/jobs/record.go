package jobs

import (
	"encoding/json"
	"fmt"
	"time"
)

// maxRecordBytes is half of what Kubernetes allows for one object's annotations.
const maxRecordBytes = 128 << 10

// A record maps each job's name to the last slot that was claimed for it. Its JSON is stored on the Lease,
// so later releases must go on reading it.
type record map[string]entry

type entry struct {
	Schedule string    `json:"schedule"`
	Slot     time.Time `json:"slot"`
}

func parseRecord(text string) (record, error) {
	var parsed record
	if text != "" {
		if err := json.Unmarshal([]byte(text), &parsed); err != nil {
			return nil, fmt.Errorf("no job runs until the job record on the Lease is mended or removed: %w", err)
		}
	}
	if parsed == nil {
		parsed = record{}
	}
	return parsed, nil
}

func (r record) String() string {
	text, _ := json.Marshal(r) // strings and times cannot fail
	return string(text)
}

// claim moves an idle job's entry to its latest due slot, if there is one. A job that is new, or has a new
// schedule, starts from now: a deploy is no reason to run it.
func (r record) claim(job Job, now time.Time) (slot time.Time, due, changed bool) {
	last := r[job.Name]
	if last.Schedule != job.When.text {
		if now.After(last.Slot) { // never backwards, or a slow clock would repeat a slot
			last.Slot = now.UTC()
		}
		r[job.Name] = entry{job.When.text, last.Slot}
		return slot, false, true
	}
	if slot, due = job.When.latest(last.Slot, now); due {
		r[job.Name] = entry{job.When.text, slot.UTC()}
	}
	return slot, due, due
}
