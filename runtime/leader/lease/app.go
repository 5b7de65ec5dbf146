package lease

import (
	"fmt"
	"strings"
)

// appNote holds the name of the leader's app, a space, and the leader's identity. A successor that writes no such
// note leaves the old one in place, and the identity shows that it no longer applies.
const appNote = "xihan.app"

// naming returns the swap that records the app's name, or nil if none is needed. It is a write of its own, since
// an admission policy that refuses annotations would otherwise refuse the term.
func (t *term) naming() *swap {
	if t.options.App == "" || t.lease.app() == t.options.App {
		return nil
	}
	named := t.lease.notes()
	named[appNote] = t.options.App + " " + t.options.Identity
	return newSwap(t.ctx, t.lease.notes(), named)
}

// app is empty unless the present holder has recorded its app.
func (l *lease) app() string {
	app, found := strings.CutSuffix(l.notes()[appNote], " "+l.holder())
	if !found {
		return ""
	}
	return app
}

// checkApp returns an error if another app leads. That is only reported, and the candidate goes on standing:
// the other may be this one under its old name, or may be gone.
func (e *Election) checkApp(found *lease) error {
	ours, theirs := e.options.App, found.app()
	if ours == "" || theirs == "" || theirs == ours {
		return nil
	}
	return fmt.Errorf("the Lease %s is held by %s of the app %s, so no leader's work of %s runs: give each app a Lease of its own, "+
		"as the chart's leader.enabled does", e.options.Name, found.holder(), theirs, ours)
}
