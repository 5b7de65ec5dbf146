package main

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlotShowsWhoIsAhead(t *testing.T) {
	rows := []row{
		{measure: "lost, with its target met", ratio: 0.4, met: true},
		{measure: "won, with its target missed", ratio: 40},
		{measure: "none against some", ratio: math.Inf(1)},
		{measure: "none against none", ratio: math.NaN()},
		{measure: "no peer"},
		{measure: "a large case", ratio: 10, large: true},
	}
	assert.Len(t, plotted(rows), 4)
	assert.Equal(t, behindColor, rows[0].barColor())
	assert.Equal(t, aheadColor, rows[1].barColor())
	require.NoError(t, drawPlot(rows, filepath.Join(t.TempDir(), "plot.png")))
}
