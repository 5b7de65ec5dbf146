package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// samples are repeated measurements of one thing. Times are in seconds.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// times shows samples of which the largest is the worst.
func (s samples) times() string {
	return fmt.Sprintf("%s (worst %s)", duration(s.median()), duration(slices.Max(s)))
}

// interleave samples each side once a round, and rotates their order so that drift and warm-up favour none.
func interleave(rounds int, sides ...func() float64) []samples {
	results := make([]samples, len(sides))
	for round := range rounds {
		for turn := range sides {
			side := (round + turn) % len(sides)
			results[side] = append(results[side], sides[side]())
		}
	}
	return results
}

func timed(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func duration(seconds float64) string {
	switch {
	case seconds >= 10: // the takeover target is a tenth of a second
		return fmt.Sprintf("%.2f s", seconds)
	case seconds >= 1:
		return figure(seconds) + " s"
	case seconds >= 1e-3:
		return figure(seconds*1e3) + " ms"
	case seconds >= 1e-6:
		return figure(seconds*1e6) + " µs"
	default:
		return figure(seconds*1e9) + " ns"
	}
}

// figure shows three significant digits, or a whole number with its thousands set apart.
func figure(x float64) string {
	if x < 100 {
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	digits := strconv.Itoa(int(math.Round(x)))
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func megabytes(bytes float64) string { return figure(bytes/1e6) + " MB" }
