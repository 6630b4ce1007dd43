package console

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/toolweir/toolweir/internal/store"
)

// period is a span of time that ends now, cut into bars.
type period struct {
	Name, Label, Per string
	step             time.Duration
	bars             int
	// layout writes the time of a bar, and every labelled-th bar has one on the axis.
	layout   string
	labelled int
}

var periods = []period{
	{"hour", "Last hour", "minute", time.Minute, 60, "15:04", 10},
	{"day", "24 hours", "hour", time.Hour, 24, "15:04", 4},
	{"week", "7 days", "3 hours", 3 * time.Hour, 56, "Mon 15:04", 16},
	{"month", "30 days", "12 hours", 12 * time.Hour, 60, "2 Jan", 10},
}

func (p period) since() time.Time {
	return time.Now().Truncate(p.step).Add(-time.Duration(p.bars-1) * p.step)
}

type chart struct {
	Title, Tone string
	Total, Peak int64
	// Top is the value at the top of the axis.
	Top  int64
	Bars []bar
}

// bar is placed in percent of the plot.
type bar struct {
	Start                     time.Time
	Value                     int64
	Label                     string
	Slot, SlotWidth, X, Width string
	Y, Height                 string
}

func (c *console) charts(ctx context.Context, p period) ([]chart, error) {
	since := p.since()
	totals, err := c.sees.totals(ctx, store.Trend{Since: since, Step: p.step})
	counts := make([]store.Counts, p.bars)
	for _, t := range totals {
		// Another machine's clock may be ahead.
		counts[min(p.bars-1, int(t.Start.Sub(since)/p.step))].Add(t.Counts)
	}
	plot := func(title, tone string, value func(store.Counts) int64) chart {
		ch := chart{Title: title, Tone: tone}
		for i, n := range counts {
			ch.Bars = append(ch.Bars, bar{Start: since.Add(time.Duration(i) * p.step), Value: value(n)})
			ch.Total, ch.Peak = ch.Total+value(n), max(ch.Peak, value(n))
		}
		ch.place(p)
		return ch
	}
	return []chart{
		plot("Calls", "info", func(n store.Counts) int64 { return n.Calls }),
		plot("Blocked or refused", "bad", func(n store.Counts) int64 { return n.Blocks }),
		plot("Questions answered", "warn", func(n store.Counts) int64 { return n.Asks }),
		plot("Tokens delivered", "plain", func(n store.Counts) int64 { return n.Tokens }),
	}, err
}

func (c *chart) place(p period) {
	percent := func(v float64) string { return fmt.Sprintf("%.2f%%", v) }
	c.Top = roundUp(c.Peak)
	slot := 100 / float64(len(c.Bars))
	for i := range c.Bars {
		b, left := &c.Bars[i], float64(i)*slot
		height := max(2, 100*float64(b.Value)/float64(c.Top))
		b.Slot, b.SlotWidth, b.X, b.Width = percent(left), percent(slot), percent(left+0.15*slot), percent(0.7*slot)
		b.Y, b.Height = percent(100-height), percent(height)
		if i%p.labelled == 0 {
			b.Label = b.Start.Format(p.layout)
		}
	}
}

// Half is the value at the middle of the axis.
func (c chart) Half() int64 { return c.Top / 2 }

// roundUp gives a round number of at least n, whose half is round too.
func roundUp(n int64) int64 {
	for unit := int64(1); ; unit *= 10 {
		for _, m := range []int64{2, 4, 6, 8, 10, 12, 16} {
			if m*unit >= n {
				return m * unit
			}
		}
	}
}

type trendsView struct {
	Periods        []period
	Period         period
	Charts         []chart
	Sources, Rules []store.Total
}

func (c *console) trends(ctx context.Context, query url.Values) (_ any, err error) {
	chosen := slices.IndexFunc(periods, func(p period) bool { return p.Name == cmp.Or(query.Get("period"), "day") })
	v := trendsView{Periods: periods, Period: periods[max(0, chosen)]}
	if v.Charts, err = c.charts(ctx, v.Period); err != nil {
		return nil, err
	}
	if v.Sources, err = c.busiest(ctx, v.Period, store.BySource); err != nil {
		return nil, err
	}
	v.Rules, err = c.busiest(ctx, v.Period, store.ByRule)
	return v, err
}

func (c *console) busiest(ctx context.Context, p period, by store.Split) ([]store.Total, error) {
	// One bucket holds it all. The extra step keeps an hour's totals by the minute.
	totals, err := c.sees.totals(ctx, store.Trend{Since: p.since(), Step: time.Duration(p.bars+1) * p.step, By: by})
	slices.SortStableFunc(totals, func(a, b store.Total) int { return cmp.Compare(b.Calls, a.Calls) })
	return totals[:min(len(totals), 12)], err
}
