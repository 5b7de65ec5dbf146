package main

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
)

const (
	maxCents     = 1_000_000_000
	maxBodyBytes = 1024
)

var isName = regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString

// A charge's ID is the caller's choice, so a call that got no answer can safely be repeated.
type charge struct {
	ID      string `json:"id"`
	Account string `json:"account"`
	Cents   int64  `json:"cents"`
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /charges", s.accept)
	return mux
}

// accept answers 202 only once the charge is in the database. A queue in memory would not survive a kill.
func (s *service) accept(w http.ResponseWriter, r *http.Request) {
	var c charge
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)).Decode(&c)
	if err != nil || !isName(c.ID) || !isName(c.Account) || c.Cents < 1 || c.Cents > maxCents {
		http.Error(w, "want JSON with an id and an account (1 to 64 letters, digits or ._-) and cents (1 to 1000000000)", http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	stored, err := s.db.Exec(ctx, `
		INSERT INTO charges (id, account, cents) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET id = $1 WHERE (charges.account, charges.cents) = ($2, $3)`, c.ID, c.Account, c.Cents)
	switch {
	case err != nil:
		s.log.Error("charge not stored", "id", c.ID, "error", err)
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the database is away; repeat the call", http.StatusServiceUnavailable)
	case stored.RowsAffected() == 0:
		http.Error(w, "another charge has that id", http.StatusConflict)
	default:
		select {
		case s.wake <- struct{}{}:
		default:
		}
		w.WriteHeader(http.StatusAccepted)
	}
}
