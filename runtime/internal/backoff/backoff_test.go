package backoff_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/runtime/internal/backoff"
)

func TestWaitDoublesUpToTheLimit(t *testing.T) {
	policy := backoff.Policy{First: time.Second, Limit: 5 * time.Second}
	for failures, seconds := range map[int]time.Duration{-1: 1, 1: 1, 2: 2, 3: 4, 4: 5, math.MaxInt: 5} {
		want := seconds * time.Second
		assert.Equal(t, want, policy.Wait(failures), "after %d failures", failures)
		jittered := policy.Jittered(failures)
		assert.GreaterOrEqual(t, jittered, want)
		assert.LessOrEqual(t, jittered, want*3/2)
	}
}
