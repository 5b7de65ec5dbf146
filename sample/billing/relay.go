package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

// relay moves the outbox to the feed, which must have one writer.
func (s *service) relay(ctx context.Context) error {
	for tick := time.Tick(250 * time.Millisecond); ; {
		if err := s.publishBatch(ctx); err != nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *service) publishBatch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	token := leader.Token(ctx)
	return pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		// A leader that was frozen may wake up here after its successor has written. The database refuses it.
		raised, err := tx.Exec(ctx, `UPDATE fence SET token = $1 WHERE token <= $1`, token)
		if err != nil {
			return err
		}
		if raised.RowsAffected() == 0 {
			return fmt.Errorf("fencing token %d is stale", token)
		}
		_, err = tx.Exec(ctx, `
			WITH batch AS (DELETE FROM outbox WHERE id IN (SELECT id FROM outbox ORDER BY id LIMIT 1000) RETURNING id, charge)
			INSERT INTO feed
			SELECT (SELECT coalesce(max(position), 0) FROM feed) + row_number() OVER (ORDER BY id), charge, $1 FROM batch`, token)
		return err
	})
}
