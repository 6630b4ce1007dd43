package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/toolweir/toolweir/gateway"
)

// Totals are kept at two grains, in seconds. Those by the minute last minutesKept.
const (
	minute, hour = 60, 3600
	minutesKept  = 48 * time.Hour
)

// Counts sums up some records.
type Counts struct {
	// Calls counts what the agent asked for, once each. In a rule's totals it
	// counts the records that cite the rule.
	Calls int64 `json:"calls"`
	// Blocks counts denials, and Asks the questions put to the user.
	Blocks int64 `json:"blocks"`
	Asks   int64 `json:"asks"`
	Tokens int64 `json:"tokens"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Calls, c.Blocks, c.Asks, c.Tokens = c.Calls+other.Calls, c.Blocks+other.Blocks, c.Asks+other.Asks, c.Tokens+other.Tokens
}

func count(r gateway.Record) Counts {
	c := Counts{Tokens: int64(r.Tokens)}
	switch r.Action {
	case "call", "open", "read", "list":
		c.Calls = 1
	}
	if r.Verdict == "deny" {
		c.Blocks = 1
	}
	if r.Answer != "" && r.Verdict != User { // the call's own record counts it
		c.Asks = 1
	}
	return c
}

// addTotals adds rows to the sums, so that a report never reads the records.
func (t *turn) addTotals(rows []*row) error {
	type key struct {
		grain, start        int64
		owner, source, rule string
	}
	type sum struct {
		first, last int64
		Counts
	}
	sums := map[key]*sum{}
	add := func(w *row, rule string, c Counts) {
		for _, grain := range [...]int64{minute, hour} {
			k := key{grain, floor(w.at/1e9, grain), w.owner, w.source, rule}
			s := sums[k]
			if s == nil {
				s = &sum{first: w.id}
				sums[k] = s
			}
			s.last = w.id
			s.Add(c)
		}
	}
	for _, w := range rows {
		add(w, "", w.counts)
		cited := w.counts
		cited.Calls = 1
		for _, rule := range w.rules {
			add(w, rule, cited)
		}
	}
	var values []any
	for k, s := range sums {
		values = append(values, k.grain, k.start, k.owner, k.source, k.rule, s.first, s.last, s.Calls, s.Blocks, s.Asks, s.Tokens)
	}
	return t.insert("totals", 11, values, `ON CONFLICT (grain, start, owner, source, rule) DO UPDATE
		SET last_id = excluded.last_id, calls = totals.calls + excluded.calls, blocks = totals.blocks + excluded.blocks,
			asks = totals.asks + excluded.asks, tokens = totals.tokens + excluded.tokens`)
}

func floor(seconds, grain int64) int64 { return seconds - seconds%grain }

// finestGrain gives the finest grain that is still kept for that time.
func finestGrain(since time.Time) int64 {
	if time.Since(since) < minutesKept-time.Hour {
		return minute
	}
	return hour
}

// Split says what totals are broken down by.
type Split int

// The ways to break totals down. A record may cite several rules, or none, so
// the totals by rule do not add up to the whole.
const (
	Whole Split = iota
	BySource
	ByRule
)

// Trend asks for totals over time.
type Trend struct {
	// Since starts the first bucket. It is rounded down to the hour, or to the
	// minute if Step is not whole hours and Since is in the last two days.
	Since time.Time
	// Step is the length of a bucket: at least that minute or hour.
	Step time.Duration
	By   Split
	// Owner and Source narrow the totals, unless empty.
	Owner, Source string
}

// Total is the sum of one bucket, for the source or rule that Key names.
type Total struct {
	Start time.Time `json:"start"`
	Key   string    `json:"key,omitempty"`
	Counts
}

// Totals gives the buckets that are not empty, by Start and then by Key.
func (s *Store) Totals(ctx context.Context, q Trend) (totals []Total, err error) {
	grain := finestGrain(q.Since)
	if q.Step%time.Hour == 0 {
		grain = hour
	}
	since, step := floor(q.Since.Unix(), grain), max(grain, floor(int64(q.Step.Seconds()), grain))
	var where conditions
	where.add("grain = ?", grain)
	where.add("start >= ?", since)
	where.equal("owner", q.Owner)
	where.equal("source", q.Source)
	key := [...]string{Whole: "rule", BySource: "source", ByRule: "rule"}[q.By]
	if q.By == ByRule {
		where.add("rule <> ''")
	} else {
		where.add("rule = ''")
	}
	scan := func(rows *sql.Rows) error {
		var t Total
		var bucket int64
		err := rows.Scan(&bucket, &t.Key, &t.Calls, &t.Blocks, &t.Asks, &t.Tokens)
		t.Start = time.Unix(since+bucket*step, 0)
		totals = append(totals, t)
		return err
	}
	err = s.use(ctx, func(db *database) error {
		totals = nil
		return db.query(ctx, scan, `SELECT (start - ?) / ?, `+key+`, SUM(calls), SUM(blocks), SUM(asks), SUM(tokens)
			FROM totals `+where.text+` GROUP BY 1, 2 HAVING SUM(calls + blocks + asks + tokens) > 0 ORDER BY 1, 2`, append([]any{since, step}, where.args...)...)
	})
	return totals, err
}
