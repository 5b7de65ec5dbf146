package main

import (
	"bytes"
	"image/color"
	"math"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// longestBar is where the axis cuts a ratio off, such as the infinite one of no lost request against some.
const longestBar = 1e4

var (
	aheadColor  = color.RGBA{R: 0x4c, G: 0x9b, B: 0xd4, A: 0xff}
	behindColor = color.RGBA{R: 0xe6, G: 0x7e, B: 0x22, A: 0xff}
)

// plotted returns every row that has a peer, won or lost, from the bottom of the plot up.
func plotted(rows []row) []row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.large || r.ratio == 0 })
	slices.Reverse(rows)
	return rows
}

func (r row) barEnd() float64 {
	if math.IsNaN(r.ratio) { // both sides have zero
		return 1
	}
	return min(r.ratio, longestBar)
}

// barColor says who is ahead, whatever our own target was.
func (r row) barColor() color.Color {
	if r.barEnd() < 1 {
		return behindColor
	}
	return aheadColor
}

// drawPlot draws each row as a bar from the peer's level, on a logarithmic scale.
func drawPlot(rows []row, path string) error {
	rows = plotted(rows)
	p := newPlot(len(rows))
	var names plot.ConstantTicks
	var figures plotter.XYLabels
	for i, r := range rows {
		y := float64(i)
		p.Add(bar(r.barColor(), plotter.XYs{{X: 1, Y: y}, {X: r.barEnd(), Y: y}}))
		names = append(names, plot.Tick{Value: y, Label: strings.ReplaceAll(r.measure, "`", "")})
		figures.XYs = append(figures.XYs, plotter.XY{X: max(r.barEnd(), 1) * 1.2, Y: y})
		figures.Labels = append(figures.Labels, multiple(r.ratio))
	}
	p.Y.Tick.Marker = names
	labels, err := plotter.NewLabels(figures)
	if err != nil {
		return err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i].YAlign = text.YCenter
	}
	p.Add(labels)

	const margin = 12
	canvas := vgimg.NewWith(vgimg.UseWH(11*vg.Inch, vg.Length(80+18*len(rows))), vgimg.UseDPI(120))
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: canvas}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o644)
}

// newPlot returns the axes, the grid and the legend.
func newPlot(rows int) *plot.Plot {
	plot.DefaultFont.Variant = "Sans"
	plotter.DefaultFont.Variant = "Sans"
	p := plot.New()
	p.X.Label.Text = "Times better than the peer"
	p.X.Scale = plot.LogScale{}
	p.X.Min, p.X.Max = 0.1, 3*longestBar
	var ticks plot.ConstantTicks
	for x := 0.1; x <= longestBar; x *= 10 {
		ticks = append(ticks, plot.Tick{Value: x, Label: multiple(x)})
	}
	p.X.Tick.Marker = ticks
	p.Y.Min, p.Y.Max = -0.6, float64(rows)-0.4
	p.Y.Tick.Length = 0
	p.Y.Width = 0

	grid := plotter.NewGrid()
	grid.Horizontal.Color = nil
	grid.Vertical.Color = color.Gray{Y: 0xaa}
	p.Add(grid)
	p.Legend.Add("xihan-app is ahead", bar(aheadColor, nil))
	p.Legend.Add("the peer is ahead", bar(behindColor, nil))
	p.Legend.Padding = 4
	p.Legend.YOffs = 6
	return p
}

func bar(fill color.Color, ends plotter.XYs) *plotter.Line {
	return &plotter.Line{XYs: ends, LineStyle: draw.LineStyle{Color: fill, Width: 11}}
}
