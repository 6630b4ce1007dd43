package logview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	day = 24 * time.Hour
	// A report has about maxBuckets at most. As text, it lists maxRows sources and rules.
	maxBuckets, maxRows = 32, 25
)

// Report is the totals of a period, as a whole, by source and by rule.
type Report struct {
	Version int       `json:"version"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Step    int64     `json:"step_seconds"`
	Total   Series    `json:"total"`
	// Sources and Rules come with the most blocks first.
	Sources []Series `json:"sources"`
	Rules   []Series `json:"rules"`
}

// Series is a sum over the period, and its buckets that are not empty.
type Series struct {
	Name string `json:"name,omitempty"`
	store.Counts
	Buckets []store.Total `json:"buckets"`
}

// NewReport sums up the log from trend.Since to now, in buckets that suit the period.
func NewReport(ctx context.Context, s *store.Store, trend store.Trend, now time.Time) (*Report, error) {
	if trend.Since.After(now) {
		return nil, errors.New("a report cannot start in the future")
	}
	trend.Since, trend.Step = buckets(trend.Since, now)
	var splits [3][]Series
	for _, by := range []store.Split{store.Whole, store.BySource, store.ByRule} {
		trend.By = by
		totals, err := s.Totals(ctx, trend)
		if err != nil {
			return nil, err
		}
		splits[by] = series(totals)
	}
	return &Report{
		Version: 1, Since: trend.Since, Until: now, Step: int64(trend.Step.Seconds()),
		Total: append(splits[store.Whole], Series{})[0], Sources: splits[store.BySource], Rules: splits[store.ByRule],
	}, nil
}

// buckets gives their length, and the start of the first. Days start at local
// midnight, or as near to it as sums by the hour allow.
func buckets(since, now time.Time) (time.Time, time.Duration) {
	period := now.Sub(since)
	for _, step := range []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour} {
		if period <= maxBuckets*step {
			return since.Truncate(min(step, time.Hour)), step
		}
	}
	year, month, date := since.Date()
	midnight := time.Date(year, month, date, 0, 0, 0, 0, since.Location())
	return midnight.Add(time.Hour - 1).Truncate(time.Hour), (period/(maxBuckets*day) + 1) * day
}

func series(totals []store.Total) []Series {
	named := map[string]Series{}
	for _, t := range totals {
		s := named[t.Key]
		s.Add(t.Counts)
		s.Name, s.Buckets = t.Key, append(s.Buckets, store.Total{Start: t.Start, Counts: t.Counts})
		named[t.Key] = s
	}
	return slices.SortedFunc(maps.Values(named), func(a, b Series) int {
		return cmp.Or(cmp.Compare(b.Blocks, a.Blocks), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
}

// Report prints a report.
func (p Printer) Report(r *Report) error {
	return p.write(func(t *text) error {
		if p.JSON {
			return t.json(r)
		}
		const minutes = "2006-01-02 15:04"
		if len(r.Total.Buckets) == 0 {
			t.line("No call was logged since ", r.Since.Format(minutes), ".")
			return nil
		}
		t.line(fmt.Sprintf("Since %s: %d calls, %d blocked, %d asked, %d tokens.",
			r.Since.Format(minutes), r.Total.Calls, r.Total.Blocks, r.Total.Asks, r.Total.Tokens))
		periods := [][]string{{"From", "Calls", "Blocked", "Asked", "Tokens"}}
		for _, b := range r.Total.Buckets {
			periods = append(periods, cells(b.Start.Format(minutes), b.Counts))
		}
		t.table(periods)
		t.breakdown(r, r.Sources, "Source", "Calls")
		t.breakdown(r, r.Rules, "Rule", "Records")
		return nil
	})
}

func cells(name string, c store.Counts) []string {
	return []string{sanitize.Visible(name), fmt.Sprint(c.Calls), fmt.Sprint(c.Blocks), fmt.Sprint(c.Asks), fmt.Sprint(c.Tokens)}
}

func (t *text) breakdown(r *Report, all []Series, name, counted string) {
	if len(all) == 0 {
		return
	}
	rows := [][]string{{name, counted, "Blocked", "Asked", "Tokens", "Trend"}}
	for _, s := range all[:min(len(all), maxRows)] {
		rows = append(rows, append(cells(cmp.Or(s.Name, "(none)"), s.Counts), r.sparkline(s)))
	}
	t.table(rows)
	if len(all) > maxRows {
		t.line(fmt.Sprintf("and %d more, which --json lists", len(all)-maxRows))
	}
}

// sparkline draws a series' calls, with its busiest bucket at full height.
func (r *Report) sparkline(s Series) string {
	heights := []rune("·▁▂▃▄▅▆▇█")
	index := func(t time.Time) int64 { return (t.Unix() - r.Since.Unix()) / r.Step }
	calls := make([]int64, index(r.Until)+1)
	for _, b := range s.Buckets {
		calls[min(max(index(b.Start), 0), index(r.Until))] += b.Calls
	}
	most := max(slices.Max(calls), 1)
	var line strings.Builder
	for _, n := range calls {
		line.WriteRune(heights[(n*8+most-1)/most])
	}
	return line.String()
}

// table aligns the first column to the left and the others to the right.
func (t *text) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	t.line()
	for n, row := range rows {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		if n == 0 {
			line = t.paint(bold, line)
		}
		t.line(line)
	}
}
