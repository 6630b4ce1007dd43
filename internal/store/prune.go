package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/gateway"
)

const (
	// entriesKept is how long a tombstone lasts, and a stdio task after its last sign of life.
	entriesKept = 30 * 24 * time.Hour
	// pruneChunk is the records removed under one lock, which calls may wait for.
	pruneChunk = 500
)

// startPruning applies retention in the background, in a gateway that logs.
// What a failure leaves is removed by the next round.
func (s *Store) startPruning() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	s.stopPruning = func() { cancel(); <-done }
	go func() {
		defer close(done)
		for round, delay := 0, time.Second; sleep(ctx, delay); round, delay = round+1, time.Minute {
			_ = s.pruneLog(ctx, time.Now())
			if round%(24*60) == 0 {
				_ = s.pruneEntries(ctx, time.Now())
			}
		}
	}()
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// pruneLog removes the records and totals that are past the limits.
func (s *Store) pruneLog(ctx context.Context, now time.Time) error {
	cutoff := now.Add(-s.limits.Retention)
	for more := true; more && sleep(ctx, 5*time.Millisecond); {
		err := s.use(ctx, func(db *database) error {
			return db.log.transact(false, func(t *turn) (err error) {
				if more, err = t.pruneRecords(cutoff, int64(s.limits.MaxRecords)); err != nil || more {
					return err
				}
				const query = `DELETE FROM totals WHERE grain = ? AND start < ?`
				if err := t.exec(query, minute, now.Add(-minutesKept).Unix()); err != nil {
					return err
				}
				return t.exec(query, hour, floor(cutoff.Unix(), hour))
			})
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// pruneRecords removes one chunk from the start of the log, and makes the last
// of it the chain's base, so that the rest still verifies.
func (t *turn) pruneRecords(cutoff time.Time, keep int64) (more bool, err error) {
	var head int64
	if err := t.query(into(&head), `SELECT head_id FROM chain`+t.db.forUpdate); err != nil {
		return false, err
	}
	var base Link
	expired := 0
	more = true
	err = t.query(func(rows *sql.Rows) error {
		var w row
		err := rows.Scan(&w.id, &w.at, &w.hash)
		if more = more && (w.at < nanos(cutoff) || w.id <= head-keep); more {
			base, expired = Link{w.id, w.hash}, expired+1
		}
		return err
	}, `SELECT id, at, hash FROM records ORDER BY id LIMIT ?`, pruneChunk)
	if err != nil || expired == 0 {
		return false, err
	}
	for _, table := range []string{"records", "citations"} {
		if err := t.exec(`DELETE FROM `+table+` WHERE id <= ?`, base.ID); err != nil {
			return false, err
		}
	}
	return expired == pruneChunk, t.exec(`UPDATE chain SET base_id = ?, base_hash = ?`, base.ID, base.Hash)
}

// pruneEntries removes old tombstones, and the entries of stdio tasks that are
// long gone. Those leave no tombstones, so a gateway that is only idle keeps its taint.
func (s *Store) pruneEntries(ctx context.Context, now time.Time) error {
	cutoff := now.Add(-entriesKept).UnixNano()
	return s.changeEntries(ctx, false, func(t *turn) error {
		var purged int64
		if err := t.query(into(&purged), `SELECT purged FROM clock`+t.db.forUpdate); err != nil {
			return err
		}
		err := t.query(func(rows *sql.Rows) error {
			var seq int64
			err := rows.Scan(&seq)
			purged = max(purged, seq)
			return err
		}, `DELETE FROM entries WHERE deleted AND at < ? RETURNING seq`, cutoff)
		if err != nil {
			return err
		}
		if err := t.exec(`UPDATE clock SET purged = ?`, purged); err != nil {
			return err
		}
		return t.pruneTasks(cutoff)
	})
}

// pruneTasks spares the tasks of credentials, whose taint must last as long as they do.
func (t *turn) pruneTasks(cutoff int64) error {
	var gone []string
	err := t.query(func(rows *sql.Rows) error {
		var scope string
		var value []byte
		var info gateway.TaskInfo
		err := rows.Scan(&scope, &value)
		if json.Unmarshal(value, &info) == nil && info.Owner == "" {
			gone = append(gone, scope)
		}
		return err
	}, `SELECT scope, value FROM entries e WHERE scope >= ? AND scope < ? AND kind = ? AND at < ?
		AND NOT EXISTS (SELECT 1 FROM entries WHERE scope = e.scope AND at >= ?)`,
		tasksPrefix, tasksPrefix+afterPrefix, string(gateway.KindTask), cutoff, cutoff)
	if err != nil {
		return err
	}
	for _, scope := range gone {
		if err := t.exec(`DELETE FROM entries WHERE scope = ?`, scope); err != nil {
			return err
		}
	}
	return nil
}
