package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func sqliteDialect(path string, file fs.FileInfo) *dialect {
	return &dialect{
		schema: strings.NewReplacer("{rowid}", "INTEGER", "{bytewise}", "", "{clustered}", "WITHOUT ROWID"),
		rebind: func(query string) string { return query },
		// busy_timeout bounds the wait. A deadline would cost a goroutine a statement.
		limit: func() (context.Context, context.CancelFunc) { return context.Background(), func() {} },
		begin: func(t *turn, durable bool) error {
			// SQLite would go on writing to a deleted file, which no one can read.
			if now, err := os.Stat(path); err != nil || !os.SameFile(file, now) {
				return cmp.Or(err, errors.New("the file was replaced"))
			}
			return beginSQLite(t, durable)
		},
		lockSchema:    func(*turn) error { return nil },
		rowsPerInsert: 1,
	}
}

// beginSQLite takes the write lock. A commit that is not durable survives the
// death of the process, and a later durable one carries it to the disk.
func beginSQLite(t *turn, durable bool) error {
	if t.syncs != durable {
		level := "NORMAL"
		if durable {
			level = "FULL"
		}
		if err := t.script("PRAGMA synchronous=" + level); err != nil {
			return err
		}
		t.syncs = durable
	}
	return t.exec("BEGIN IMMEDIATE")
}

func connectSQLite(path string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, fmt.Errorf("create the store (TOOLWEIR_HOME or the key store moves it): %w", err)
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	_, _ = sqlite.Fdatasync(true) // Cheaper than fsync, where the system has it.
	connector, err := sqlite.NewConnector(sqliteURL(path))
	if err != nil {
		return nil, err
	}
	// Two processes that both turn a new file to WAL do not wait for each other.
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		db := newDatabase(path, sqliteDialect(path, file), sql.OpenDB(connector))
		db.log = db.entries // SQLite has one writer at a time.
		err := db.migrate(migrations())
		if err == nil {
			return db, nil
		}
		db.close()
		if !isBusy(err) || time.Now().After(deadline) {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
	}
}

func sqliteURL(path string) string {
	pragmas := url.Values{"_pragma": {
		fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds()),
		"synchronous(NORMAL)",
		"fullfsync(1)", // On macOS a plain fsync stops at the drive's cache.
		"journal_size_limit(16777216)",
		"secure_delete(FAST)", // A withdrawn approval held exact arguments.
		"temp_store(MEMORY)",
	}, "_journal_mode": {"WAL"}}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: pragmas.Encode()}).String()
}

// creating keeps a new file from being closed after SQLite has locked it: on
// Unix, that would drop every lock that this process has on it.
var creating sync.Mutex

// createPrivate makes the file, if it is missing, for the owner alone. SQLite
// gives its other files the same mode.
func createPrivate(path string) error {
	creating.Lock()
	defer creating.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func isBusy(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == sqlite3.SQLITE_BUSY
}
