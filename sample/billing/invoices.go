package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/xihan-app/xihan-app/runtime/jobs"
)

// invoice bills each account for its charges before the slot. It may take far longer than a Pod has to stop:
// the next leader then gets the same slot, and goes on with the accounts that have no invoice for it.
func (s *service) invoice(ctx context.Context, slot time.Time) error {
	attempt := jobs.Attempt(ctx)
	if _, err := s.db.Exec(ctx, `INSERT INTO invoice_runs (slot, attempt) VALUES ($1, $2)`, slot, attempt); err != nil {
		return err
	}
	rows, _ := s.db.Query(ctx, `
		SELECT account FROM charges WHERE invoice_slot IS NULL AND booked_at < $1
		EXCEPT SELECT account FROM invoices WHERE slot = $1`, slot)
	accounts, err := pgx.CollectRows(rows, pgx.RowTo[string]) // also returns the query's error
	if err != nil {
		return err
	}
	for _, account := range accounts {
		if _, err := s.db.Exec(ctx, `
			WITH billed AS (
				UPDATE charges SET invoice_slot = $1 WHERE account = $2 AND invoice_slot IS NULL AND booked_at < $1
				RETURNING cents + tax_cents AS total
			)
			INSERT INTO invoices (slot, account, cents) SELECT $1, $2, sum(total) FROM billed HAVING count(*) > 0`, slot, account); err != nil {
			return err
		}
		select {
		case <-time.After(s.options.Current().InvoicePause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err = s.db.Exec(ctx, `UPDATE invoice_runs SET finished_at = now() WHERE slot = $1 AND attempt = $2`, slot, attempt)
	return err
}
