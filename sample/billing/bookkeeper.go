package main

import (
	"context"
	"time"
)

// consume books charges until the app is told to stop. The stop waits for the one in hand.
func (s *service) consume(ctx context.Context) error {
	for {
		select {
		case <-s.stopping:
			return nil
		default:
		}
		found, err := s.bookNext(ctx)
		if err != nil {
			return err // the runtime logs it, and starts the consumer again
		}
		if !found {
			select {
			case <-s.stopping:
			case <-s.wake:
			case <-time.After(time.Second): // for charges that another Pod left
			}
		}
	}
}

// bookNext takes a charge from the queue, adds it to the balance and puts it in the outbox: all of that, or none.
func (s *service) bookNext(ctx context.Context) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	options := s.options.Current()
	result, err := s.db.Exec(ctx, `
		WITH booked AS (
			UPDATE charges SET booked_at = now(), tariff = $1, tax_cents = cents * $2 / 100
			WHERE id = (SELECT id FROM charges WHERE booked_at IS NULL ORDER BY accepted_at LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING id, account, cents + tax_cents AS total
		), balance AS (
			INSERT INTO balances SELECT account, total FROM booked
			ON CONFLICT (account) DO UPDATE SET cents = balances.cents + excluded.cents
		)
		INSERT INTO outbox (charge) SELECT id FROM booked`, options.Tariff, options.TaxPercent)
	s.booked.Add(float64(result.RowsAffected()))
	return result.RowsAffected() > 0, err
}
