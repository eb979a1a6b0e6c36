package report

import (
	"math"
	"strconv"
)

// Charts place everything in percent and have no viewBox, so they stretch to any width while their text keeps its size.

func percentOf(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// An axis runs between round numbers and includes 0.
type axis struct{ low, high, step float64 }

func axisFor(values ...float64) axis {
	var a axis
	for _, value := range values {
		if finite(value) {
			a.low, a.high = min(a.low, value), max(a.high, value)
		}
	}
	const most, flat = 5, 1e-9
	if a.high-a.low < flat {
		a.high = 1
	}
	rough := a.high/most - a.low/most
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if a.step = factor * power; a.step >= rough {
			break
		}
	}
	a.low, a.high = math.Floor(a.low/a.step)*a.step, math.Ceil(a.high/a.step)*a.step
	return a
}

// share says how far along the axis a value lies.
func (a axis) share(value float64) float64 {
	return (min(max(value, a.low), a.high) - a.low) / (a.high - a.low)
}

type tick struct {
	At, Text string
	Zero     bool
}

func (a axis) ticks(place func(value float64) string) (ticks []tick) {
	for i := math.Round(a.low / a.step); i <= math.Round(a.high/a.step) && len(ticks) < 10; i++ {
		ticks = append(ticks, tick{place(i * a.step), shortNumber(i * a.step), i == 0})
	}
	return ticks
}

// shortNumber shows a number in a few characters, such as 12.5k.
func shortNumber(value float64) string {
	suffix := ""
	for _, larger := range []string{"k", "M", "B"} {
		if math.Abs(value) >= 999.5 {
			value, suffix = value/1000, larger
		}
	}
	if value == 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + suffix
}

type chartView struct {
	Chart
	XTicks, YTicks []tick
	Marks          []seriesView
}

type seriesView struct {
	Name           string
	Colour         int
	Segments, Bars []mark
	Dots           []mark
}

// A mark is a dot at X and Y, a segment from there to X2 and Y2, or a bar X2 wide and Y2 high.
type mark struct{ X, Y, X2, Y2, Tip string }

// colours is how many series the style sheet tells apart.
const colours = 6

// newChart lays out the axes of a chart that must have room for the values.
func newChart(chart Chart, values []float64) (*chartView, axis) {
	y := axisFor(append(values, chart.Reach)...)
	view := &chartView{Chart: chart, YTicks: y.ticks(func(value float64) string { return percentOf(1 - y.share(value)) })}
	const mostLabels = 12
	every := (len(chart.Labels) + mostLabels - 1) / mostLabels
	for i := 0; i < len(chart.Labels); i += every {
		view.XTicks = append(view.XTicks, tick{At: percentOf(chart.x(i)), Text: chart.Labels[i]})
	}
	for i, series := range chart.Series {
		view.Marks = append(view.Marks, seriesView{Name: series.Name, Colour: i % colours})
	}
	return view, y
}

// x is the middle of a label's band.
func (c Chart) x(label int) float64 { return (float64(label) + 0.5) / float64(len(c.Labels)) }

// value is false where the series has none for the label.
func (c Chart) value(series, label int) (float64, bool) {
	values := c.Series[series].Values
	if label < 0 || label >= len(values) || !finite(values[label]) {
		return 0, false
	}
	return values[label], true
}

func (c Chart) tip(series, label int) string {
	return c.XTitle + " " + c.Labels[label] + ", " + c.Series[series].Name + ": " + shortNumber(c.Series[series].Values[label])
}

func viewLines(chart Chart) *chartView {
	var values []float64
	for _, series := range chart.Series {
		values = append(values, series.Values...)
	}
	view, y := newChart(chart, values)
	for series := range chart.Series {
		for label := range chart.Labels {
			value, ok := chart.value(series, label)
			if !ok {
				continue
			}
			marks := &view.Marks[series]
			dot := mark{X: percentOf(chart.x(label)), Y: percentOf(1 - y.share(value)), Tip: chart.tip(series, label)}
			if _, joined := chart.value(series, label-1); joined {
				last := marks.Dots[len(marks.Dots)-1]
				marks.Segments = append(marks.Segments, mark{X: last.X, Y: last.Y, X2: dot.X, Y2: dot.Y})
			}
			marks.Dots = append(marks.Dots, dot)
		}
	}
	return view
}

func viewStacks(chart Chart) *chartView {
	heights := make([]float64, len(chart.Labels))
	for label := range chart.Labels {
		for series := range chart.Series {
			value, _ := chart.value(series, label)
			heights[label] += max(value, 0)
		}
	}
	view, y := newChart(chart, heights)
	width := min(0.7/float64(len(chart.Labels)), 0.15)
	for label := range chart.Labels {
		top := 0.0
		for series := range chart.Series {
			if value, _ := chart.value(series, label); value > 0 {
				top += value
				view.Marks[series].Bars = append(view.Marks[series].Bars, mark{
					X: percentOf(chart.x(label) - width/2), Y: percentOf(1 - y.share(top)),
					X2: percentOf(width), Y2: percentOf(y.share(value)), Tip: chart.tip(series, label),
				})
			}
		}
	}
	return view
}

type intervalsView struct {
	Title, XTitle string
	Ticks         []tick
	Rows          []intervalView
}

type intervalView struct {
	Interval
	From, At, To string
}

func viewIntervals(chart Intervals) *intervalsView {
	var values []float64
	for _, row := range chart.Rows {
		values = append(values, row.Low, row.Effect, row.High)
	}
	x := axisFor(values...)
	place := func(value float64) string { return percentOf(x.share(value)) }
	view := &intervalsView{Title: chart.Title, XTitle: chart.XTitle, Ticks: x.ticks(place)}
	for _, row := range chart.Rows {
		view.Rows = append(view.Rows, intervalView{row, place(row.Low), place(row.Effect), place(row.High)})
	}
	return view
}
