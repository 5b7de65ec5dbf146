package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/xihan-app/xihan-app/runtime/binding"
)

// queryTimeout ends the wait for a database that has vanished without closing its connections.
const queryTimeout = 5 * time.Second

// newPool reads the binding for each new connection, so a rotated password needs no restart.
func newPool(bindings binding.Set) (*pgxpool.Pool, error) {
	pool, err := pgxpool.ParseConfig("")
	if err != nil {
		return nil, err
	}
	pool.MaxConnLifetime = 20 * time.Second
	pool.MaxConnLifetimeJitter = 5 * time.Second
	pool.BeforeConnect = func(_ context.Context, next *pgx.ConnConfig) error {
		db, err := bindings.Get("db", "uri")
		if err != nil {
			return err
		}
		current, err := pgx.ParseConfig(db.URI())
		if err != nil {
			return errors.New("binding db: not a PostgreSQL URI") // pgx's error may quote a password
		}
		current.ConnectTimeout = 2 * time.Second
		current.RuntimeParams["application_name"], _ = os.Hostname()
		// A Pod that freezes or loses its node must not hold its locks for long.
		current.RuntimeParams["idle_in_transaction_session_timeout"] = "10s"
		*next = *current
		return nil
	}
	return pgxpool.NewWithConfig(context.Background(), pool)
}
