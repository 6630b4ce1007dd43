//go:build unix

package store

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/rules"
)

func call(source, tool string, denials ...string) gateway.Record {
	r := gateway.Record{Time: time.Now(), Task: "t1", Action: "call", Source: source, Tool: tool, Verdict: "allow", Tokens: 10}
	for _, rule := range denials {
		r.Verdict, r.Reasons = "deny", append(r.Reasons, gateway.Reason{Rule: rule})
	}
	return r
}

func at(when time.Time, r gateway.Record) gateway.Record {
	r.Time = when
	return r
}

func logAll(t testing.TB, s *Store, records ...gateway.Record) {
	t.Helper()
	for _, r := range records {
		must(t, s.Log(t.Context(), r, false))
	}
	must(t, s.Flush())
}

func calls(n int, when time.Time) (records []gateway.Record) {
	for range n {
		records = append(records, at(when, call("shop", "search")))
	}
	return records
}

func verified(t testing.TB, s *Store) Verification {
	t.Helper()
	v, err := s.Verify(t.Context())
	must(t, err)
	same(t, v.Faults, nil)
	return v
}

func ids(records []Logged) (all []int64) {
	for _, r := range records {
		all = append(all, r.ID)
	}
	return all
}

func testRecords(t *testing.T, location string) {
	s, other, ctx := open(t, location), open(t, location), t.Context()
	full := gateway.Record{
		Time: time.Unix(time.Now().Unix(), 987654321), Task: "t", Owner: "o", Action: "call", Source: "s", Tool: "0010", Effect: "write",
		Arguments: `{"id":1234567890123456789}`, Verdict: "deny", Answer: "once", Would: "ask", Reasons: []gateway.Reason{{Rule: "a", Detail: "d"}},
		Findings: []gateway.Finding{{Rule: "a", Severity: rules.High, Path: "/p", End: 4, Message: "m", Evidence: "e"}},
		Blocked:  "\x00\x1b[2J 👩‍👩‍👧", Override: "toolweir allow x", Digest: "x", Note: "n", Bytes: 1, Tokens: 2, Micros: 3,
	}
	var long strings.Builder
	for range 500 {
		long.WriteString(rand.Text())
	}
	must(t, s.Ping(ctx))
	must(t, s.Log(ctx, call("a\x00\xff"+long.String(), long.String()), false))
	must(t, s.Log(ctx, full, true))

	got, err := other.Record(ctx, 2)
	must(t, err)
	same(t, got, Logged{2, full})
	for _, id := range []int64{-1, 0, 3} {
		_, err = other.Record(ctx, id)
		same(t, errors.Is(err, ErrNoRecord), true)
	}

	must(t, s.Log(ctx, call("shop", "queued"), false))
	must(t, s.Close())
	same(t, verified(t, other).Records, 3)
	wantError(t, s.Log(ctx, full, false), "closed")
	wantError(t, s.Put(ctx, entry("s/", "", "")), "closed")
}

func testFilters(t *testing.T, location string) {
	s, now := open(t, location), time.Now()
	day := func(n time.Duration) time.Time { return now.Add(-n * 24 * time.Hour) }
	owned := call("bank", "pay", "flow")
	owned.Task, owned.Owner = "t2", "ann"
	found := call("shop", "reviews")
	found.Digest = "d"
	found.Findings = []gateway.Finding{{Rule: "injection", Severity: rules.Medium}}
	logAll(t, s, at(day(9), call("shop", "buy", "injection", "flow")), at(day(1), owned), found,
		gateway.Record{Action: Alert, Verdict: Alert}, at(day(5), call("shop", "late")))
	logAll(t, s, calls(1200, day(20))...)
	for _, c := range []struct {
		filter Filter
		want   []int64
	}{
		{Filter{}, []int64{1203, 1204, 1205}},
		{Filter{Before: 3}, []int64{1, 2}},
		{Filter{Task: "t2"}, []int64{2}},
		{Filter{Owner: "ann"}, []int64{2}},
		{Filter{Owner: "bob"}, nil},
		{Filter{Source: "shop", Verdict: "deny"}, []int64{1}},
		{Filter{Tool: "reviews", Verdict: "allow"}, []int64{3}},
		{Filter{Tool: "' OR 1=1 --\x00"}, nil},
		{Filter{Rule: "injection"}, []int64{1, 3}},
		{Filter{Rule: "flow", Source: "bank"}, []int64{2}},
		{Filter{Digest: "d"}, []int64{3}},
		{Filter{Action: Alert}, []int64{4}},
		{Filter{Since: now}, []int64{3, 4}},
		{Filter{Since: day(1)}, []int64{2, 3, 4}},
		{Filter{Since: day(10), Until: day(1)}, []int64{1, 5}},
		{Filter{Until: day(21)}, nil},
		{Filter{Since: now.AddDate(-500, 0, 0), Until: now.AddDate(500, 0, 0), Tool: "pay"}, []int64{2}},
	} {
		got, head, err := s.Newest(t.Context(), c.filter, 3)
		must(t, err)
		same(t, []any{c.filter, ids(got), head}, []any{c.filter, c.want, int64(1205)})
	}
}

func testFollowing(t *testing.T, location string) {
	s, follower := open(t, location), open(t, location)
	var position int64
	next := func() []int64 {
		got, now, err := follower.After(t.Context(), Filter{Source: "a"}, position, 2)
		must(t, err)
		position = now
		return ids(got)
	}
	same(t, next(), nil)
	logAll(t, s, call("a", ""), call("b", ""), call("a", ""), call("a", ""), call("b", ""))
	same(t, next(), []int64{1, 3})
	same(t, next(), []int64{4})
	same(t, position, 5)

	must(t, s.Log(t.Context(), call("a", "nobody flushes this"), false))
	for deadline := time.Now().Add(time.Minute); next() == nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	same(t, position, 6)
}

func testTotals(t *testing.T, location string) {
	s := open(t, location)
	start := time.Unix(floor(time.Now().Unix(), hour)-5*hour, 0)
	later := start.Add(150 * time.Minute)
	write, result := call("bank", "pay"), call("bank", "pay", "injection")
	write.Owner, write.Answer, write.Tokens, result.Owner, result.Action = "ann", "once", 0, "ann", "result"
	logAll(t, s, at(start.Add(-time.Second), call("shop", "")), at(start, call("shop", "")), at(later, write))
	logAll(t, s, at(start, call("shop", "", "injection", "flow", "flow")), at(later, result))
	second := start.Add(2 * time.Hour)
	shop, bank := Counts{Calls: 2, Blocks: 1, Tokens: 20}, Counts{Calls: 1, Blocks: 1, Asks: 1, Tokens: 10}
	cited := Counts{Calls: 1, Blocks: 1, Tokens: 10}
	for _, c := range []struct {
		trend Trend
		want  []Total
	}{
		{Trend{Step: 24 * time.Hour}, []Total{{start, "", Counts{3, 2, 1, 30}}}},
		{Trend{Step: 2 * time.Hour, By: BySource}, []Total{{start, "shop", shop}, {second, "bank", bank}}},
		{Trend{Step: time.Hour, By: ByRule}, []Total{{start, "flow", cited}, {start, "injection", cited}, {second, "injection", cited}}},
		{Trend{Step: 10 * time.Minute, Owner: "ann"}, []Total{{later, "", bank}}},
		{Trend{Step: time.Second, Source: "shop"}, []Total{{start, "", shop}}},
	} {
		c.trend.Since = start
		got, err := s.Totals(t.Context(), c.trend)
		must(t, err)
		same(t, got, c.want)
	}
}

func testTampering(t *testing.T, location string) {
	s := open(t, location)
	logAll(t, s, calls(20, time.Now())...)
	for _, query := range []string{
		`DELETE FROM records WHERE id IN (1, 7, 8, 20)`,
		`UPDATE records SET body = '{}' WHERE id = 3`,
		`UPDATE records SET verdict = 'deny' WHERE id = 4`,
		`UPDATE records SET source = 'shops', tool = 'earch' WHERE id = 5`,
		`UPDATE records SET at = at + 1 WHERE id = 10`,
		`UPDATE records SET id = -id WHERE id IN (12, 13)`,
		`UPDATE records SET id = 25 + id WHERE id < 0`,
	} {
		tamper(t, s, query)
	}
	v, err := s.Verify(t.Context())
	must(t, err)
	const changed = " was changed or moved"
	same(t, v.Faults, []string{
		"record 1 is missing", "record 3" + changed, "record 4" + changed, "record 5" + changed, "records 7 to 8 are missing",
		"record 10" + changed, "record 12" + changed, "record 13" + changed, "record 14" + changed, "record 20 is missing",
	})
}

func testAnchors(t *testing.T, location string) {
	s := open(t, location)
	logAll(t, s, calls(3, time.Now())...)
	anchor, err := ParseLink(verified(t, s).Head.String())
	must(t, err)
	faults := func() string {
		v, err := s.Verify(t.Context(), anchor)
		must(t, err)
		return strings.Join(v.Faults, "; ")
	}
	logAll(t, s, call("shop", "later"))
	same(t, faults(), "")

	// Someone who knows the format cuts the end off, which the chain alone cannot show.
	tamper(t, s, `DELETE FROM records WHERE id > 2`)
	tamper(t, s, `UPDATE chain SET head_id = 2, head_hash = (SELECT hash FROM records WHERE id = 2)`)
	verified(t, s)
	same(t, faults(), "the anchor's record 3 is no longer in the log")
	logAll(t, s, call("shop", "forged"))
	same(t, faults(), "the log up to record 3 is not the one that the anchor was taken from")
}

func testLogRetention(t *testing.T, location string) {
	s := Open(location, config.Log{Retention: time.Hour, MaxRecords: 10})
	defer s.Close()
	now := time.Now()
	remaining := func(when time.Time) [2]int64 {
		must(t, s.pruneLog(t.Context(), when))
		v := verified(t, s)
		return [2]int64{v.Base.ID, v.Records}
	}
	logAll(t, s, calls(2*pruneChunk+5, now.Add(-2*time.Hour))...)
	logAll(t, s, calls(4, now)...)
	same(t, remaining(now), [2]int64{2*pruneChunk + 5, 4})
	logAll(t, s, calls(9, now)...)
	same(t, remaining(now), [2]int64{2*pruneChunk + 8, 10})

	same(t, remaining(now.Add(100*time.Hour)), [2]int64{2*pruneChunk + 18, 0})
	totals, err := s.Totals(t.Context(), Trend{Since: now.Add(-5 * time.Hour), Step: time.Minute})
	must(t, err)
	same(t, totals, nil)
	logAll(t, s, call("shop", "the chain goes on"))
	same(t, remaining(now), [2]int64{2*pruneChunk + 18, 1})
}

func testEntryRetention(t *testing.T, location string) {
	s, ctx := open(t, location), t.Context()
	old := func(e gateway.Entry) gateway.Entry {
		e.Time = time.Now().Add(-entriesKept - time.Hour)
		return e
	}
	task := func(scope, info string) gateway.Entry {
		return old(gateway.Entry{Scope: scope, Kind: "task", Value: info})
	}
	must(t, s.Put(ctx, old(entry("grants/", "a", "standing"))))
	_, asleep, err := s.Changes(ctx, -1)
	must(t, err)
	must(t, s.Put(ctx, old(deleted(entry("grants/", "old", ""))), deleted(entry("grants/", "new", "")),
		task("task/gone/", `{}`), old(entry("task/gone/", "", "gone")),
		task("task/busy/", `{"pid":1}`), entry("task/busy/", "", "busy"),
		task("task/shared/", `{"owner":"ann"}`)))
	_, awake, err := s.Changes(ctx, -1)
	must(t, err)

	must(t, s.pruneEntries(ctx, time.Now()))
	all, _, err := s.Changes(ctx, 0)
	must(t, err)
	same(t, values(all), `standing -new {"pid":1} busy {"owner":"ann"}`)
	_, _, err = s.Changes(ctx, awake)
	must(t, err)
	_, _, err = s.Changes(ctx, asleep)
	wantError(t, err, "missed changes")
}

// A batch is sent again when the answer to its commit was lost.
func testRepeatedBatch(t *testing.T, location string) {
	s := open(t, location)
	var rows []*row
	for _, r := range calls(5, time.Now()) {
		w, err := newRow(r)
		must(t, err)
		rows = append(rows, w)
	}
	must(t, s.appendRows(rows[:3], false))
	logAll(t, open(t, location), call("another", "gateway"))
	must(t, s.appendRows(rows, false))
	same(t, verified(t, s).Records, 6)
}
