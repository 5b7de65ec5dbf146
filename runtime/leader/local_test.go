package leader_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/leader"
)

func TestLocalKeepsAnEditAndRaisesItsToken(t *testing.T) {
	var election leader.Local
	lead := func(work func(leader.Term)) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		require.NoError(t, election.Run(ctx, func(_ context.Context, term leader.Term) {
			defer stop()
			work(term)
		}))
	}
	lead(func(term leader.Term) {
		old, changed := term.Notes()
		require.NoError(t, term.Swap(t.Context(), old, leader.Notes{"xihan.run": "invoices"}))
		<-changed
		require.ErrorIs(t, term.Swap(t.Context(), old, leader.Notes{"xihan.jobs": "stale"}), leader.ErrEdited)
		old, _ = term.Notes()
		require.NoError(t, term.Swap(t.Context(), old, leader.Notes{"xihan.jobs": old["xihan.run"]}))
	})
	lead(func(term leader.Term) {
		notes, _ := term.Notes()
		assert.Equal(t, leader.Notes{"xihan.jobs": "invoices"}, notes)
		assert.EqualValues(t, 2, leader.Token(term.Context()))
	})
}
