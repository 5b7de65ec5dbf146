//go:build cluster

package kind_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/charges"
)

// auditFailures checks that every failed request met an outage of the database, and returns the figures.
func (s *soak) auditFailures(report charges.Report) string {
	outside := slices.DeleteFunc(slices.Clone(report.Failures), func(f charges.Failure) bool {
		return slices.ContainsFunc(s.outages, func(o outage) bool { return f.Sent.Before(o.to) && f.Ended.After(o.from) })
	})
	assert.Zero(s.t, len(outside), "requests that failed while the database was up, such as %+v", outside[:min(len(outside), 10)])
	var down time.Duration
	for _, o := range s.outages {
		down += o.to.Sub(o.from)
	}
	return fmt.Sprintf("%d failed in %v of database outage and %d outside it",
		len(report.Failures)-len(outside), down.Round(time.Second), len(outside))
}

// auditCharges checks that every accepted charge was booked and published, once.
func (s *soak) auditCharges(report charges.Report) {
	s.awaitRows(`SELECT (SELECT count(*) FROM charges WHERE booked_at IS NULL) + (SELECT count(*) FROM outbox)`, "0")
	published := map[string]int{}
	for id := range strings.FieldsSeq(s.db.SQL(`SELECT charge FROM feed JOIN charges ON id = charge`)) {
		published[id]++
	}
	wrong := slices.DeleteFunc(slices.Clone(report.Accepted), func(id string) bool { return published[id] == 1 })
	assert.Zero(s.t, len(wrong), "accepted charges that are not in the feed exactly once, such as %v", wrong[:min(len(wrong), 10)])

	assert.Empty(s.t, s.db.SQL(`
		SELECT account, sum(cents + tax_cents) FROM charges GROUP BY account EXCEPT SELECT account, cents FROM balances LIMIT 10`),
		"accounts whose balance is not the sum of their charges")
	assert.Empty(s.t, s.db.SQL(`
		SELECT next.position FROM feed JOIN feed AS next ON next.position = feed.position + 1 WHERE next.token < feed.token LIMIT 10`),
		"places in the feed where the fencing token falls")
}

// auditTariffs checks that each charge was booked under a configuration that was meant to go live, by the version that it was
// meant for: the other finds no key of its own there, and books no tax. It returns the figures.
func (s *soak) auditTariffs() string {
	var good []string
	for _, release := range s.revisions {
		good = append(good, fmt.Sprintf("('%s', %d)", release.tariff, charges.Cents*release.taxPercent/100))
	}
	wrong := ` FROM charges WHERE (tariff, tax_cents) NOT IN (` + strings.Join(good, ", ") + `)`
	assert.Empty(s.t, s.db.SQL(`SELECT tariff, tax_cents, count(*)`+wrong+` GROUP BY tariff, tax_cents`), "wrong tariffs and taxes that were booked")
	return s.db.SQL(`SELECT count(*)`+wrong) + " booked on a wrong config"
}

// A slotHistory is what the database knows of one slot of the invoice job.
type slotHistory struct {
	Slot     time.Time
	Attempts int
	Finished bool
	// LastWork is the latest start of an attempt, or the latest invoice.
	LastWork time.Time
	// Unbilled counts the charges that were booked before the slot and are on no invoice up to it.
	Unbilled int
}

// resumeWithin allows for the wait before a run's second retry, which is 20 s, or for a handover on a busy machine.
const resumeWithin = 25 * time.Second

// auditSlots checks that every slot from the first after began was started, and finished or superseded. It returns the figures.
func (s *soak) auditSlots(began time.Time) string {
	first := began.Truncate(invoiceEvery).Add(invoiceEvery)
	last := first.Add(s.databaseTime().Sub(first).Truncate(invoiceEvery))
	// Once the last slot has finished or a later one has begun, the fate of all is known.
	s.awaitRows(`SELECT bool_or(slot > `+sqlTime(last)+` OR slot = `+sqlTime(last)+` AND finished_at IS NOT NULL) FROM invoice_runs`, "t")
	var slots []slotHistory
	require.NoError(s.t, json.Unmarshal([]byte(s.db.SQL(`
		SELECT coalesce(json_agg(history ORDER BY slot), '[]') FROM (
			SELECT slot, count(*) AS attempts, count(finished_at) > 0 AS finished,
				greatest(max(started_at), (SELECT max(created_at) FROM invoices WHERE slot = runs.slot)) AS lastwork,
				(SELECT count(*) FROM charges WHERE booked_at < runs.slot - interval '5s' AND coalesce(invoice_slot > runs.slot, true)) AS unbilled
			FROM invoice_runs AS runs WHERE slot BETWEEN `+sqlTime(first)+` AND `+sqlTime(last)+` GROUP BY slot
		) AS history`)), &slots))
	assert.Len(s.t, slots, int(last.Sub(first)/invoiceEvery)+1, "slots that were started from %v to %v", first, last)

	var finished, resumed int
	for _, history := range slots {
		if !history.Finished {
			// Any slot has a successor in the end. To count as superseded, it must have been under way until then.
			assert.Less(s.t, s.idleTime(history.LastWork, history.Slot.Add(invoiceEvery)), resumeWithin, "a slot was abandoned: %+v", history)
			continue
		}
		assert.Zero(s.t, history.Unbilled, "a finished slot left charges unbilled: %+v", history)
		finished++
		if history.Attempts > 1 {
			resumed++
		}
	}
	assert.Empty(s.t, s.db.SQL(`
		SELECT slot, account, cents FROM invoices
		EXCEPT SELECT invoice_slot, account, sum(cents + tax_cents) FROM charges GROUP BY invoice_slot, account LIMIT 10`),
		"invoices that are not the sum of their charges")
	return fmt.Sprintf("%d slots, %d finished (%d after an interruption) and %d superseded", len(slots), finished, resumed, len(slots)-finished)
}

// idleTime is the time between two instants, from the end of any outage in it.
func (s *soak) idleTime(from, to time.Time) time.Duration {
	for _, o := range s.outages {
		if o.from.Before(to) && o.to.After(from) {
			from = o.to
		}
	}
	return to.Sub(from)
}

func sqlTime(t time.Time) string { return "'" + t.Format(time.RFC3339) + "'" }
