package main

import (
	"errors"
	"time"
)

// Options is the section "Billing" of the configuration. An edit applies without a restart.
type Options struct {
	// Tariff names the rates in force, and is stored with each charge.
	Tariff     string
	TaxPercent int
	// InvoicePause is the rest after each invoice, which spares the database.
	InvoicePause time.Duration
}

// Validate runs at the start, on each reload, and in the chart's check before an upgrade.
func (o Options) Validate() error {
	switch {
	case !isName(o.Tariff):
		return errors.New("the Tariff must be 1 to 64 letters, digits or ._-")
	case o.TaxPercent < 0 || o.TaxPercent > 100:
		return errors.New("the TaxPercent must be from 0 to 100")
	case o.InvoicePause < 0:
		return errors.New("the InvoicePause must not be negative")
	}
	return nil
}

// A Role is the part of the service that a Pod runs. It is read once, at the start, so set it with a variable.
type Role string

const (
	web    Role = "web"
	worker Role = "worker"
	both   Role = "both"
)

// Validate refuses a misspelt role, which would otherwise run both parts.
func (r Role) Validate() error {
	if r != web && r != worker && r != both {
		return errors.New("must be web, worker or both")
	}
	return nil
}
