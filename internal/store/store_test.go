//go:build unix

package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store/storetest"
)

// suite holds what both databases must do. Each test gets a new, empty store.
var suite = map[string]func(t *testing.T, location string){
	"entries":            testEntries,
	"changes":            testChanges,
	"no change slips":    testNoChangeSlips,
	"racing first opens": testRacingOpens,
	"versions":           testVersions,
	"records":            testRecords,
	"filters":            testFilters,
	"following":          testFollowing,
	"totals":             testTotals,
	"tampering":          testTampering,
	"anchors":            testAnchors,
	"log retention":      testLogRetention,
	"entry retention":    testEntryRetention,
	"repeated batch":     testRepeatedBatch,
}

func TestSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a folder?#%", "store.db")) })
	}
}

func TestPostgres(t *testing.T) {
	server := storetest.StartPostgres(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, server.NewDatabase(t)) })
	}
	t.Run("killed and restarted", func(t *testing.T) { testKilledServer(t, server) })
}

func open(t testing.TB, location string) *Store {
	s := Open(location, config.Log{})
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// tamper runs SQL behind the store's back.
func tamper(t *testing.T, s *Store, query string, args ...any) {
	t.Helper()
	must(t, s.use(t.Context(), func(db *database) error {
		return db.query(t.Context(), func(*sql.Rows) error { return nil }, query, args...)
	}))
}

func entry(scope, subject, value string) gateway.Entry {
	return gateway.Entry{Scope: scope, Kind: "grant", Source: "shop", Subject: subject, Value: value}
}

func deleted(e gateway.Entry) gateway.Entry {
	e.Deleted = true
	return e
}

func values(entries []gateway.Entry) string {
	var all []string
	for _, e := range entries {
		if e.Deleted {
			e.Value = "-" + e.Subject
		}
		all = append(all, e.Value)
	}
	return strings.Join(all, " ")
}

func live(t *testing.T, s *Store, prefix string) string {
	t.Helper()
	entries, err := s.Entries(t.Context(), prefix)
	must(t, err)
	return values(entries)
}

func testEntries(t *testing.T, location string) {
	s, ctx := open(t, location), t.Context()
	exact := gateway.Entry{Scope: "é/", Kind: "pin", Source: "007", Subject: strings.Repeat("long ? $1 '", 2000), Value: "1e3", Time: time.Unix(1700000000, 123456789)}
	must(t, s.Put(ctx, exact, entry("task/a/", "x", "1"), entry("task/a/", "y", "2"), entry("task/ab/", "x", "3"), entry("task/A/", "x", "4")))
	must(t, s.Put(ctx, entry("task/a/", "x", "5"), deleted(entry("task/a/", "y", "")), entry("task/a/", "x", "6")))
	for prefix, want := range map[string]string{"task/a/": "6", "task/": "3 4 6", "task/_/": "", "task/%": "", "": "1e3 3 4 6"} {
		same(t, live(t, s, prefix), want)
	}
	got, err := s.Entries(ctx, "é/")
	must(t, err)
	same(t, got, []gateway.Entry{exact})
}

func testChanges(t *testing.T, location string) {
	reader, writer, ctx := open(t, location), open(t, location), t.Context()
	must(t, writer.Put(ctx, entry("s/", "a", "before")))
	position := int64(-1)
	next := func() string {
		changed, now, err := reader.Changes(ctx, position)
		must(t, err)
		position = now
		return values(changed)
	}
	same(t, next(), "")
	must(t, writer.Put(ctx, entry("s/", "c", "1"), entry("s/", "b", "2")))
	must(t, writer.Put(ctx, deleted(entry("s/", "a", ""))))
	same(t, next(), "1 2 -a")
	same(t, next(), "")

	tamper(t, writer, `UPDATE clock SET seq = 5`) // as after restoring a backup
	must(t, writer.Put(ctx, entry("s/", "d", "3")))
	same(t, next(), "3")
}

func testNoChangeSlips(t *testing.T, location string) {
	const writers, each = 4, 50
	reader := open(t, location)
	_, position, err := reader.Changes(t.Context(), -1)
	must(t, err)
	var wg sync.WaitGroup
	defer wg.Wait()
	for w := range writers {
		s := open(t, location)
		wg.Go(func() {
			for i := range each {
				if err := s.Put(t.Context(), entry("s/", fmt.Sprint(w, i, "a"), ""), entry("s/", fmt.Sprint(w, i, "b"), "")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	seen := 0
	for deadline := time.Now().Add(time.Minute); seen < 2*writers*each && time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		var changed []gateway.Entry
		changed, position, err = reader.Changes(t.Context(), position)
		must(t, err)
		same(t, len(changed)%2, 0)
		seen += len(changed)
	}
	same(t, seen, 2*writers*each)
}

func testRacingOpens(t *testing.T, location string) {
	const stores, each = 8, 20
	var wg sync.WaitGroup
	for range stores {
		wg.Go(func() {
			s := Open(location, config.Log{})
			for i := range each {
				if err := s.Log(t.Context(), call("shop", "search"), i%5 == 0); err != nil {
					t.Error(err)
				}
			}
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	same(t, verified(t, open(t, location)).Records, stores*each)
}

func testVersions(t *testing.T, location string) {
	running, ctx := open(t, location), t.Context()
	must(t, running.Put(ctx, entry("s/", "a", "kept")))
	upgrade := func(steps ...string) (*database, error) {
		db, err := connect(location)
		must(t, err)
		t.Cleanup(db.close)
		return db, db.migrate(append(migrations(), steps...))
	}
	const step = `ALTER TABLE entries ADD COLUMN extra TEXT NOT NULL DEFAULT 'new'`

	_, err := upgrade(step, "NOT SQL")
	wantError(t, err, "upgrade to version")
	same(t, live(t, open(t, location), ""), "kept")

	db, err := upgrade(step)
	must(t, err)
	var row string
	must(t, db.query(ctx, into(&row), `SELECT value || extra FROM entries`))
	same(t, row, "keptnew")

	wantError(t, open(t, location).Ping(ctx), "upgrade toolweir")
	_, _, err = running.Changes(ctx, 0)
	wantError(t, err, "upgrade toolweir")
}
