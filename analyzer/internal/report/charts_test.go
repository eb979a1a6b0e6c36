package report

import (
	"math"
	"strings"
	"testing"
)

func stacked(chart Chart) Chart {
	chart.Stacked = true
	return chart
}

func TestAxisTicks(t *testing.T) {
	for want, values := range map[string][]float64{
		"0 20k 40k 60k 80k":     {3000, 74_000},
		"-60 -40 -20 0 20":      {-46, 14},
		"0 0.2 0.4 0.6 0.8 1":   {0, math.NaN(), math.Inf(1)},
		"0 500k 1M 1.5M 2M":     {1.9e6},
		"-0.03 -0.02 -0.01 0":   {-0.03},
		"0 1B 2B 3B 4B 5B":      {4.2e9},
		"-100 -50 0 50 100 150": {-81, 120},
	} {
		var got []string
		for _, tick := range axisFor(values...).ticks(percentOf) {
			got = append(got, tick.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v: got %v, want %s", values, got, want)
		}
	}
}

func TestChartsLeaveOutWhatIsUnknown(t *testing.T) {
	chart := Chart{Labels: []string{"1", "2", "3", "4", "5"}, Series: []Series{{"a", []float64{1, math.NaN(), 3, 4}}}, Reach: 10}
	if line := viewLines(chart).Marks[0]; len(line.Dots) != 3 || len(line.Segments) != 1 || line.Dots[2].Y != "60.00%" {
		t.Errorf("the line is %+v", line)
	}
	if bars := viewStacks(chart).Marks[0].Bars; len(bars) != 3 || bars[2].Y2 != "40.00%" {
		t.Errorf("the bars are %+v", bars)
	}
	empty := Document{Sections: []Section{{Blocks: []Block{Chart{}, Chart{Series: chart.Series, Stacked: true}, Chart{Labels: chart.Labels}, Intervals{}, Table{}}}}}
	if page := render(t, empty, HTML); strings.Contains(page, "<figure") || strings.Contains(page, "<table") {
		t.Errorf("empty blocks were drawn: %s", page)
	}
}
