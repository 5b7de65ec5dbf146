package main

import (
	"bytes"
	"image/color"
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

var (
	metColor    = color.RGBA{R: 0x4c, G: 0x9b, B: 0xd4, A: 0xff}
	missedColor = color.RGBA{R: 0xe6, G: 0x7e, B: 0x22, A: 0xff}
)

// drawPlot draws each row that has a target ratio as a bar from the peer's level, on a logarithmic scale.
func drawPlot(rows []row, path string) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.goal == 0 })
	slices.Reverse(rows)

	plot.DefaultFont.Variant, plotter.DefaultFont.Variant = "Sans", "Sans"
	p := plot.New()
	p.X.Label.Text = "Times better than the peer"
	p.X.Scale, p.X.Min, p.X.Max = plot.LogScale{}, 0.4, 10
	p.Y.Min, p.Y.Max = -0.6, float64(len(rows))-0.4
	var ticks plot.ConstantTicks
	for x := 1.0; x <= 1e4; x *= 10 {
		ticks = append(ticks, plot.Tick{Value: x, Label: multiple(x)})
	}
	p.X.Tick.Marker = ticks
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = nil, color.Gray{Y: 0xaa}
	p.Add(grid)

	var (
		names   plot.ConstantTicks
		goals   plotter.XYs
		figures plotter.XYLabels
	)
	bars := map[bool]*plotter.Line{
		true:  {LineStyle: draw.LineStyle{Color: metColor, Width: 12}},
		false: {LineStyle: draw.LineStyle{Color: missedColor, Width: 12}},
	}
	for i, r := range rows {
		y, end := float64(i), max(r.ratio, r.goal, 1)
		p.Add(&plotter.Line{XYs: plotter.XYs{{X: 1, Y: y}, {X: r.ratio, Y: y}}, LineStyle: bars[r.met].LineStyle})
		names = append(names, plot.Tick{Value: y, Label: strings.ReplaceAll(r.measure, "`", "")})
		goals = append(goals, plotter.XY{X: r.goal, Y: y})
		figures.XYs, figures.Labels = append(figures.XYs, plotter.XY{X: end * 1.2, Y: y}), append(figures.Labels, multiple(r.ratio))
		p.X.Max = max(p.X.Max, end*3)
	}
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Width = names, 0, 0
	labels, err := plotter.NewLabels(figures)
	if err != nil {
		return err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i].YAlign = text.YCenter
	}
	targets := &plotter.Scatter{XYs: goals, GlyphStyle: draw.GlyphStyle{Color: color.Black, Radius: 2.5, Shape: draw.CircleGlyph{}}}
	p.Add(targets, labels)
	p.Legend.Add("target", targets)
	p.Legend.Add("met", bars[true])
	p.Legend.Add("missed", bars[false])
	p.Legend.Padding, p.Legend.YOffs = 4, 6

	const margin = 12
	canvas := vgimg.NewWith(vgimg.UseWH(10*vg.Inch, vg.Length(80+24*len(rows))), vgimg.UseDPI(144))
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: canvas}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o644)
}
