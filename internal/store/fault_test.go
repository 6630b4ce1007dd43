//go:build unix

package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store/storetest"
)

func TestFilesAreMadeOnFirstUseForTheOwnerAlone(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	t.Setenv("TOOLWEIR_HOME", home)
	s := open(t, "")
	_, err := os.Stat(home)
	same(t, os.IsNotExist(err), true)
	must(t, s.Ping(t.Context()))
	for name, want := range map[string]os.FileMode{"": 0o700, "toolweir.db": 0o600, "toolweir.db-wal": 0o600, "toolweir.db-shm": 0o600} {
		info, err := os.Stat(filepath.Join(home, name))
		must(t, err)
		same(t, info.Mode().Perm(), want)
	}
}

func TestBadLocations(t *testing.T) {
	notes := filepath.Join(t.TempDir(), "notes.txt")
	const text = "These notes are not a database, and must survive."
	must(t, os.WriteFile(notes, []byte(text), 0o600))
	for location, want := range map[string]string{
		notes:                               "not a database",
		filepath.Join(notes, "store.db"):    "not a directory",
		"mysql://ann:SECRET@127.0.0.1/db":   "not a mysql:// URL",
		"postgres://ann:SECRET@127.0.0.1:x": "malformed",
	} {
		err := Open(location, config.Log{}).Log(t.Context(), call("shop", "buy"), true)
		wantError(t, err, want)
		same(t, strings.Contains(err.Error(), "SECRET"), false)
	}
	kept, err := os.ReadFile(notes)
	must(t, err)
	same(t, string(kept), text)
}

func TestDeletedStoreIsMadeAgain(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	path := filepath.Join(home, "store.db")
	s := open(t, path)
	must(t, s.Log(t.Context(), call("shop", "before"), true))
	must(t, os.RemoveAll(home))
	must(t, s.Log(t.Context(), call("shop", "after"), true))
	same(t, tools(t, open(t, path)), []string{"after"})
}

func TestQueueIsBoundedWhileWritesFail(t *testing.T) {
	full := errors.New("full")
	var mu sync.Mutex
	var written []*row
	failure := full
	q := newQueue(func(rows []*row, _ bool) error {
		mu.Lock()
		defer mu.Unlock()
		if failure == nil {
			written = append(written, rows...)
		}
		return failure
	})
	const size = maxQueued / 10
	same(t, q.add(&row{}, true), full)
	for i := range 100 {
		same(t, q.add(&row{at: int64(i), body: strings.Repeat("x", size)}, false), full)
	}
	mu.Lock()
	failure = nil
	mu.Unlock()
	must(t, q.close())
	same(t, len(written), 9)
	for i, w := range written {
		same(t, w.at, int64(i))
	}
}

func testKilledServer(t *testing.T, server *storetest.Postgres) {
	location, ctx := server.NewDatabase(t), t.Context()
	s, idle := open(t, location), open(t, location)
	must(t, s.Log(ctx, call("shop", "before"), true))
	_, position, err := idle.Changes(ctx, -1)
	must(t, err)

	server.Kill()
	wantError(t, s.Log(ctx, call("shop", "never sent"), true), "PostgreSQL")
	wantError(t, s.Log(ctx, call("shop", "during"), false), "PostgreSQL")
	wantError(t, s.Put(ctx, entry("s/", "a", "during")), "PostgreSQL")
	_, _, err = s.Changes(ctx, position)
	wantError(t, err, "PostgreSQL")

	server.Start(t)
	must(t, s.Log(ctx, call("shop", "after"), false))
	must(t, s.Put(ctx, entry("s/", "b", "after")))
	changed, _, err := idle.Changes(ctx, position)
	must(t, err)
	same(t, values(changed), "after")
	must(t, s.Flush())
	same(t, tools(t, s), []string{"before", "during", "after"})
	verified(t, s)
}

func tools(t *testing.T, s *Store) (names []string) {
	records, _, err := s.Newest(t.Context(), Filter{}, 100)
	must(t, err)
	for _, r := range records {
		names = append(names, r.Tool)
	}
	return names
}
