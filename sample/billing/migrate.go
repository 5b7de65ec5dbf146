package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// The old Pods serve during a rollout and after a rollback, so a migration only adds.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate runs before every Pod. The first to get the lock does the work, and the others find it done.
func (s *service) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `
			SELECT pg_advisory_xact_lock(hashtext('migrations'));
			CREATE TABLE IF NOT EXISTS migrations (file text PRIMARY KEY)`); err != nil {
			return err
		}
		for _, file := range files {
			if err := s.applyOnce(ctx, tx, file); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		return nil
	})
}

func (s *service) applyOnce(ctx context.Context, tx pgx.Tx, file string) error {
	added, err := tx.Exec(ctx, `INSERT INTO migrations VALUES ($1) ON CONFLICT DO NOTHING`, file)
	if err != nil || added.RowsAffected() == 0 {
		return err
	}
	statements, err := migrations.ReadFile(file)
	if err != nil {
		return err
	}
	s.log.Info("migrating", "file", file)
	_, err = tx.Exec(ctx, string(statements))
	return err
}
