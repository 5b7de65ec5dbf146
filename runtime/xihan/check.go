package xihan

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// What check mode prints. A comparison reads these lines back.
const (
	problemPrefix = "problem: "
	checkPassed   = "config check passed"
	checkFailed   = "config check failed"
)

// checksConfig reports whether the app is only to check its configuration, and exit.
func (o Options) checksConfig() bool {
	on, _ := strconv.ParseBool(o.getenv("XIHAN_CHECK_CONFIG"))
	return on
}

// A checker prints the problems of check mode as they are found, since setup may exit on its own.
type checker struct {
	options Options
	// setupFailed means that the app may have jobs that were never registered.
	setupFailed bool
	problems    int
}

// problem prints each of the errors that err joins.
func (c *checker) problem(err error) {
	switch err := err.(type) { //nolint:errorlint // a wrapped one is part of its wrapper's line
	case nil:
	case *config.ValidationError:
		c.ownProblem(err.Key, err.Err)
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			c.problem(each)
		}
	default:
		c.problems++
		fmt.Fprintln(os.Stderr, problemPrefix+err.Error())
	}
}

// ownProblem prints an error that the app wrote. It may quote a secret, and Helm passes this log on.
func (c *checker) ownProblem(where string, err error) {
	// A panic's stack is no part of the problem: its addresses differ in each run, so it would never cancel out.
	message, stack, panicked := strings.Cut(c.options.redact(err.Error()), "\ngoroutine ")
	for line := range strings.SplitSeq(message, "\n") {
		c.problem(fmt.Errorf("%s: %s", where, line))
	}
	if panicked {
		fmt.Fprintln(os.Stderr, "goroutine", stack)
	}
}

// setUp calls setup. In check mode its failure is one more problem, and the check goes on.
func (a *App) setUp(setup func(*App) error) error {
	if a.checker == nil {
		return setup(a)
	}
	if err := guard.Call(func() error { return setup(a) }); err != nil {
		a.checker.setupFailed = true
		a.checker.ownProblem("setup", err)
	}
	return nil
}

// checkConfig takes the place of a run: it opens no port, starts no feature and needs no token.
func (a *App) checkConfig() error {
	_, err := a.validate()
	a.checker.problem(err)
	if errors.Is(a.cannotLead, errNoLease) { // any other reason may be only the check's lack of a token
		a.checker.problem(a.mayLead())
	}

	live, err := config.Dir(a.options.getenv(livePathVariable)).Read()
	a.checker.problem(err)
	a.checker.problem(errors.Join(a.Config.Misspellings(live)...))

	if a.checker.problems > 0 {
		fmt.Fprintln(os.Stderr, checkFailed)
		return fmt.Errorf("the config check found problems: %d", a.checker.problems)
	}
	fmt.Fprintln(os.Stderr, checkPassed)
	return nil
}
