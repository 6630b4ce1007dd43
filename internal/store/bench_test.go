//go:build unix

package store

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store/storetest"
)

func onBoth(b *testing.B, bench func(b *testing.B, fresh func() *Store)) {
	b.Run("sqlite", func(b *testing.B) {
		bench(b, func() *Store { return open(b, filepath.Join(b.TempDir(), "store.db")) })
	})
	b.Run("postgres", func(b *testing.B) {
		server := storetest.StartPostgres(b)
		bench(b, func() *Store { return open(b, server.NewDatabase(b)) })
	})
}

// measure also reports this process's CPU time, which includes background writes.
func measure(b *testing.B, name string, op func() error) {
	cpu := func() int64 {
		var u syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return u.Utime.Nano() + u.Stime.Nano()
	}
	b.Run(name, func(b *testing.B) {
		before := cpu()
		for b.Loop() {
			if err := op(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(cpu()-before)/float64(b.N), "cpu-ns/op")
	})
}

func BenchmarkCallPath(b *testing.B) {
	onBoth(b, func(b *testing.B, fresh func() *Store) {
		s, ctx := fresh(), b.Context()
		must(b, s.Ping(ctx))
		r := call("https://shop.example", "search_products")
		r.Effect, r.Arguments, r.Bytes, r.Micros = "read", `{"query":"a blue kettle that whistles","limit":20}`, 1024, 300
		measure(b, "changes", func() error { _, _, err := s.Changes(ctx, 1<<62); return err })
		measure(b, "put", func() error { return s.Put(ctx, entry("task/a/", "x", "value")) })
		measure(b, "log", func() error { return s.Log(ctx, r, false) })
		measure(b, "durable", func() error { return s.Log(ctx, r, true) })
	})
}

// BenchmarkFirstUse times what a gateway asks of SQLite before its first call.
func BenchmarkFirstUse(b *testing.B) {
	existing := filepath.Join(b.TempDir(), "store.db")
	for name, path := range map[string]func() string{
		"new":      func() string { return filepath.Join(b.TempDir(), "store.db") },
		"existing": func() string { return existing },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s, ctx := Open(path(), config.Log{}), b.Context()
				_, _, err := s.Changes(ctx, -1)
				must(b, err)
				_, err = s.Entries(ctx, "task/a/")
				must(b, err)
				must(b, s.Put(ctx, entry("task/a/", "x", "value")))
				b.StopTimer()
				must(b, s.Close())
				b.StartTimer()
			}
		})
	}
}

// BenchmarkMillion queries a million records, spread over 80 days.
func BenchmarkMillion(b *testing.B) {
	onBoth(b, func(b *testing.B, fresh func() *Store) {
		s, ctx, now := fresh(), b.Context(), time.Now()
		fill(b, s, 1_000_000, now.AddDate(0, 0, -80))
		for _, c := range []struct {
			name string
			Filter
		}{
			{"newest", Filter{}},
			{"task", Filter{Task: "task3"}},
			{"absent-source", Filter{Source: "absent"}},
			{"denied", Filter{Verdict: "deny"}},
			{"rule", Filter{Rule: "rule.1"}},
			{"alerts", Filter{Action: Alert}},
			{"digests", Filter{Digest: "d"}},
			{"last-minute", Filter{Since: now.Add(-time.Minute)}},
			{"old-hour", Filter{Since: now.AddDate(0, 0, -70), Until: now.AddDate(0, 0, -70).Add(time.Hour)}},
			{"task-and-tool", Filter{Task: "task3", Tool: "tool1"}},
			{"source-and-absent-rule", Filter{Source: "source0", Rule: "absent"}},
			{"owner-and-alerts", Filter{Owner: "owner0", Action: Alert}},
			{"source-and-absent-tool", Filter{Source: "source0", Tool: "absent"}},
			{"common-but-never-together", Filter{Source: "source0", Tool: "tool1"}},
		} {
			measure(b, c.name, func() error { _, _, err := s.Newest(ctx, c.Filter, 50); return err })
		}
		for _, days := range []int{7, 80} {
			trend := Trend{Since: now.AddDate(0, 0, -days), Step: 24 * time.Hour, By: BySource}
			measure(b, fmt.Sprint("totals-", days, "d"), func() error { _, err := s.Totals(ctx, trend); return err })
		}
		measure(b, "verify", func() error { _, err := s.Verify(ctx); return err })
	})
}

// fill logs n records from 20 sources, of which the first gives half. One in 50 is a denial.
func fill(b *testing.B, s *Store, n int, start time.Time) {
	random, gap := rand.New(rand.NewPCG(1, 2)), time.Since(start)/time.Duration(n)
	for i := range n {
		source := random.IntN(2) * random.IntN(20)
		r := at(start.Add(time.Duration(i)*gap), call(fmt.Sprint("source", source), fmt.Sprint("tool", source+20*random.IntN(3))))
		r.Task, r.Owner = fmt.Sprint("task", i/500), fmt.Sprint("owner", i/500%2)
		r.Effect, r.Arguments, r.Bytes, r.Micros = "read", fmt.Sprintf(`{"query":"a blue kettle that whistles","page":%d}`, i), 1024, 300
		if random.IntN(50) == 0 {
			r.Verdict, r.Reasons = "deny", []gateway.Reason{{Rule: fmt.Sprint("rule.", random.IntN(8))}}
		}
		must(b, s.Log(b.Context(), r, false))
	}
	must(b, s.Flush())
}
