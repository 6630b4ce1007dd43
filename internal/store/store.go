// Package store keeps the log and the shared entries, in SQLite or PostgreSQL.
//
// Each query is written once; a dialect holds the little that differs. Any
// number of processes may use one store. After an error the connections are
// dropped, and the next use opens new ones, so a store recovers by itself.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
)

var errClosed = errors.New("the store is closed")

// Store is a [gateway.Store] in a database. It is safe for concurrent use.
type Store struct {
	location string
	limits   config.Log
	queue    *queue

	db      atomic.Pointer[database]
	opening sync.Mutex
	failure atomic.Pointer[error] // of the latest attempt to open
	closed  bool

	pruning     sync.Once
	stopPruning func()
}

var _ gateway.Store = (*Store)(nil)

// Open gives the store at location: a postgres:// URL, the path of an SQLite
// file, or "" for the file in the state folder. It does no I/O until first use.
func Open(location string, limits config.Log) *Store {
	s := &Store{location: location, limits: limits.WithDefaults(), stopPruning: func() {}}
	s.queue = newQueue(s.appendRows)
	return s
}

// Absent reports whether the store is a file that has not been made yet.
func (s *Store) Absent() bool {
	if strings.Contains(s.location, "://") {
		return false
	}
	path, err := sqlitePath(s.location)
	if err == nil {
		_, err = os.Stat(path)
	}
	return errors.Is(err, fs.ErrNotExist)
}

// Ping opens the store, and reports whether it can be read and written.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.Flush(); err != nil {
		return err
	}
	return s.changeEntries(ctx, false, func(t *turn) error { return t.exec(`UPDATE clock SET seq = seq + 1`) })
}

// Close writes the records that are still queued, and ends the connections.
func (s *Store) Close() error {
	s.pruning.Do(func() {})
	s.stopPruning()
	err := s.queue.close()
	s.opening.Lock()
	defer s.opening.Unlock()
	s.closed = true
	if db := s.db.Swap(nil); db != nil {
		db.close()
	}
	return err
}

// use runs f on the database. Connections that have lain idle may have died, so
// f may run a second time, on new ones.
func (s *Store) use(ctx context.Context, f func(*database) error) error {
	if db := s.db.Load(); db != nil {
		if err := s.attempt(ctx, db, f); err == nil || ctx.Err() != nil || timedOut(err) {
			return err
		}
	}
	db, err := s.open()
	if err != nil {
		return err
	}
	return s.attempt(ctx, db, f)
}

func (s *Store) attempt(ctx context.Context, db *database, f func(*database) error) error {
	err := f(db)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if s.db.CompareAndSwap(db, nil) {
		db.close()
	}
	return fmt.Errorf("%s: %w", db.name, err)
}

func timedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) || isBusy(err) }

// open gives the database. Callers that waited for an attempt share its failure.
func (s *Store) open() (*database, error) {
	if db := s.db.Load(); db != nil {
		return db, nil
	}
	before := s.failure.Load()
	s.opening.Lock()
	defer s.opening.Unlock()
	switch db, failure := s.db.Load(), s.failure.Load(); {
	case db != nil:
		return db, nil
	case s.closed:
		return nil, errClosed
	case failure != before:
		return nil, *failure
	}
	db, err := connect(s.location)
	if err != nil {
		s.failure.Store(&err)
		return nil, err
	}
	s.db.Store(db)
	return db, nil
}

func connect(location string) (*database, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return connectPostgres(location)
	case isURL:
		return nil, fmt.Errorf("the store must be a postgres:// URL or the path of a file, not a %s:// URL", scheme)
	}
	path, err := sqlitePath(location)
	if err != nil {
		return nil, err
	}
	return connectSQLite(path)
}

func sqlitePath(location string) (string, error) {
	if location != "" {
		return location, nil
	}
	return config.DefaultStore()
}
