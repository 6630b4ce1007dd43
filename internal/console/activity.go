package console

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/origins"
)

// railSize bounds the lists beside the log.
const railSize = 4

type activityView struct {
	Query   url.Values
	Records []record
	Pager   pager
	Charts  []chart
	Tasks   []task
	// MoreTasks counts those that do not fit.
	MoreTasks int
}

func filterOf(q url.Values) store.Filter {
	return store.Filter{Task: q.Get("task"), Source: q.Get("source"), Tool: q.Get("tool"), Rule: q.Get("rule"), Verdict: q.Get("verdict")}
}

// Filters gives the parameters that narrow the log, apart from the verdict.
func (v activityView) Filters() []string {
	return slices.DeleteFunc([]string{"task", "source", "tool", "rule"}, func(name string) bool { return v.Query.Get(name) == "" })
}

// NewDay reports whether the record at i needs a date above it.
func (v activityView) NewDay(i int) bool {
	if i == 0 {
		return day(v.Records[0].Time) != today
	}
	return day(v.Records[i].Time) != day(v.Records[i-1].Time)
}

func (c *console) activity(ctx context.Context, query url.Values) (_ any, err error) {
	if query.Has("find") {
		name, value, err := c.find(ctx, strings.TrimSpace(query.Get("find")))
		if err != nil {
			return nil, err
		}
		return nil, moved(link("", query, "find", "", name, value))
	}
	v := activityView{Query: query}
	if v.Records, v.Pager, err = c.newest(ctx, filterOf(query), query); err != nil {
		return nil, err
	}
	if v.Charts, err = c.charts(ctx, periods[0]); err != nil {
		return nil, err
	}
	tasks, err := c.sees.tasks(ctx)
	v.Tasks, v.MoreTasks = tasks[:min(len(tasks), railSize)], max(0, len(tasks)-railSize)
	return v, err
}

// find says which filter a typed word is meant for. Each is looked up by index,
// where a search for part of a word would read the whole log.
func (c *console) find(ctx context.Context, word string) (name, value string, _ error) {
	if _, known := rules.Lookup(word); known {
		return "rule", word, nil
	}
	guesses := [][2]string{{"task", word}, {"source", word}, {"tool", word}}
	for _, address := range []string{word, "https://" + word, "http://" + word} {
		if o, err := origins.Parse(address); err == nil {
			guesses = append(guesses, [2]string{"source", o.String()})
		}
	}
	for _, g := range guesses {
		found, err := c.sees.newest(ctx, filterOf(url.Values{g[0]: {g[1]}}), 1)
		if len(found) > 0 || err != nil {
			return g[0], g[1], err
		}
	}
	return "tool", word, nil
}

type listView struct {
	Kind    string
	Records []record
	Pager   pager
}

func (c *console) alerts(ctx context.Context, query url.Values) (any, error) {
	records, p, err := c.newest(ctx, store.Filter{Verdict: store.Alert}, query)
	return listView{"", records, p}, err
}
