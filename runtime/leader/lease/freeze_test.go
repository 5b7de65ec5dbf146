package lease

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A process that wakes from a freeze may run any goroutine before the one of its expiry timer.
func TestTermIsOverAfterAFreezeBeforeAnyTimerHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		election := &Election{options: Options{TTL: DefaultTTL}, timing: timing(DefaultTTL)}
		election.holder.Store(new("a"))
		term := newTerm(t.Context(), &campaign{Election: election}, &lease{}, time.Now())
		election.term.Store(term)
		assert.True(t, election.Status().Leading)
		term.expiry.Stop()
		time.Sleep(DefaultTTL)
		assert.False(t, election.Status().Leading)

		asked := newSwap(t.Context(), nil, nil)
		term.pending = asked
		assert.Nil(t, term.swapToCarry())
		assert.ErrorIs(t, <-asked.done, errExpired)
	})
}
