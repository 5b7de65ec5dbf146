package jobs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The notes that the scheduler uses. On a Lease they are annotations.
const (
	RecordNote = "xihan.jobs" // the record
	RunNote    = "xihan.run"  // the name of a job to run now
)

const (
	// recordBudget bounds the names and schedules of an app's jobs, and the record that keeps other versions' jobs.
	recordBudget = 128 << 10
	// recordLimit is nearly all that Kubernetes allows for one object's annotations.
	recordLimit = 250 << 10
	// forgetAfter outlasts the gap in a yearly job.
	forgetAfter = 400 * 24 * time.Hour
)

// A record maps each job's name to its entry. Its JSON is stored on the Lease, so later releases must go on reading it.
type record map[string]entry

// An entry is all that leaders know of a job. The first release reads and writes only Schedule and Slot, and starts
// no slot up to Slot. So those two keep their meaning, and an entry with nothing else has nothing left to finish.
type entry struct {
	Schedule string    `json:"schedule"`
	Slot     time.Time `json:"slot"` // only a later slot is new
	progress
	Requested   time.Time `json:"requested,omitzero"` // the slot of a run that was asked for, until it starts
	Suspended   bool      `json:"suspended,omitzero"`
	Since       time.Time `json:"since,omitzero"`       // the latest slot that succeeded
	LastSuccess time.Time `json:"lastSuccess,omitzero"` // when a run last ended well
	LastFailure time.Time `json:"lastFailure,omitzero"`
}

// progress is how far the latest slot has come.
type progress struct {
	Run      time.Time `json:"run,omitzero"` // that slot
	Manual   bool      `json:"manual,omitzero"`
	State    state     `json:"state,omitzero"`
	Reason   reason    `json:"reason,omitzero"`
	Attempt  int       `json:"attempt,omitzero"`
	Failures int       `json:"failures,omitzero"`
	Crashes  int       `json:"crashes,omitzero"`
	Due      time.Time `json:"due,omitzero"` // of the next attempt; none after a first crash
	Pod      string    `json:"pod,omitzero"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
}

type state string

const (
	running     state = "running"
	interrupted state = "interrupted"
	retrying    state = "retrying"
	succeeded   state = "succeeded"
	failed      state = "failed"
	missed      state = "missed"
)

// A reason is why an attempt did not succeed. It is never the error's text, which could hold a secret.
type reason string

const (
	byError   reason = "error"
	byTimeout reason = "timeout"
	byStop    reason = "cut"
	byCrash   reason = "crash"
)

func parseRecord(text string) (record, error) {
	var parsed record
	if err := json.Unmarshal([]byte(cmp.Or(text, "{}")), &parsed); err != nil {
		return nil, fmt.Errorf("no job runs until the job record on the Lease is mended or removed: %w", err)
	}
	whole := make(record, len(parsed))
	for name, e := range parsed {
		if e.State != "" && e.Run.IsZero() { // left out to save space
			e.Run = e.Slot
		}
		if e.State == succeeded { // earlier releases write no Since
			e.Since = later(e.Since, e.Run)
		}
		whole[name] = e
	}
	return whole, nil
}

func (r record) String() string {
	text, _ := json.Marshal(r) // strings, numbers and these times cannot fail
	return string(text)
}

// fit drops what other versions have left behind, and returns the text to store. Past the limit, the text leaves out
// as much as it must of what no claim depends on.
func (r record) fit(own []*task, now time.Time) string {
	text := r.forgetOthers(own, now)
	for _, shed := range []func(*entry){(*entry).shedDetails, (*entry).shedHistory, (*entry).shedSince} {
		if len(text) <= recordLimit {
			break
		}
		r = maps.Clone(r)
		for name, e := range r {
			shed(&e)
			r[name] = e
		}
		text = r.String()
	}
	return text
}

// forgetOthers drops the jobs that this version lacks once they are long unused, or, oldest first, while the record
// is over its budget. They are kept until then because a rollback would need them. It returns the record's text.
func (r record) forgetOthers(own []*task, now time.Time) string {
	others := maps.Clone(r)
	for _, t := range own {
		delete(others, t.Name)
	}
	text := r.String()
	size := len(text)
	for _, name := range slices.SortedFunc(maps.Keys(others), func(a, b string) int { return r[a].Slot.Compare(r[b].Slot) }) {
		if size > recordBudget || now.Sub(r[name].Slot) > forgetAfter {
			size -= len(record{name: r[name]}.String()) - 1
			delete(r, name)
		}
	}
	if size == len(text) {
		return text
	}
	return r.String()
}

func (e *entry) shedDetails() {
	e.Pod = ""
	e.Started = time.Time{}
	e.Ended = time.Time{}
	if e.Run.Equal(e.Slot) {
		e.Run = time.Time{}
	}
}

func (e *entry) shedHistory() {
	e.Reason = ""
	e.LastSuccess = time.Time{}
	e.LastFailure = time.Time{}
}

// shedSince comes last, since a successor's next window then reaches back to the beginning.
func (e *entry) shedSince() { e.Since = time.Time{} }

// stamp is a time as the record keeps it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
