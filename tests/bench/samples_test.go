package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRowComparesMediansAndShowsTheWorst(t *testing.T) {
	r := compareTimes("Wait", samples{0.003, 0.001, 12}, samples{2, 1, 8, 4})
	assert.Equal(t, "| Wait | 3 ms (worst 12.00 s) | 3 s (worst 8 s) | 1,000× | none |  |", r.String())
	assert.Contains(t, r.wanting(999, "less").String(), "| less | yes |")
	assert.Contains(t, r.wanting(1001, "more").String(), "| more | **no** |")
}

func TestMultiple(t *testing.T) {
	for ratio, want := range map[float64]string{0.9684: "0.968×", 99.99: "100×", 1234567.8: "1,234,568×", math.Inf(1): "∞", math.NaN(): "1×"} {
		assert.Equal(t, want, multiple(ratio))
	}
}

func TestInterleaveRotatesTheOrderAndKeepsSidesApart(t *testing.T) {
	var calls float64
	count := func() float64 {
		calls++
		return calls
	}
	assert.Equal(t, []samples{{1, 4, 5}, {2, 3, 6}}, interleave(3, count, count))
}
