package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrNoRecord says that the log has no record with that id.
var ErrNoRecord = errors.New("no such record")

// Filter selects the records that match all of its fields that are not zero.
type Filter struct {
	Task, Owner, Source, Tool, Action, Verdict string
	// Rule is one that the record cites, as a reason or in a finding.
	Rule string
	// Digest stands for content that was blocked or cut.
	Digest string
	// Since is included, and Until is not.
	Since, Until time.Time
	// Before is an id, for paging back.
	Before int64
}

// Newest gives the latest n records that match, oldest first, and the position
// from which [Store.After] goes on.
func (s *Store) Newest(ctx context.Context, f Filter, n int) ([]Logged, int64, error) {
	found, head, err := s.find(ctx, f, 0, "DESC", n)
	slices.Reverse(found)
	return found, head, err
}

// After gives the first n records that match and have an id above position, and
// the position from which to go on. Following the log so misses nothing.
func (s *Store) After(ctx context.Context, f Filter, position int64, n int) ([]Logged, int64, error) {
	found, head, err := s.find(ctx, f, position, "ASC", n)
	switch {
	case err != nil:
		return nil, position, err
	case len(found) == n && n > 0:
		return found, found[n-1].ID, nil
	}
	return found, head, nil
}

// Record gives one record, or [ErrNoRecord].
func (s *Store) Record(ctx context.Context, id int64) (Logged, error) {
	found, _, err := s.find(ctx, Filter{Before: id + 1}, id-1, "ASC", 1)
	if err != nil {
		return Logged{}, err
	}
	if len(found) == 0 || found[0].ID != id {
		return Logged{}, fmt.Errorf("%w: %d", ErrNoRecord, id)
	}
	return found[0], nil
}

func (s *Store) find(ctx context.Context, f Filter, after int64, order string, n int) (found []Logged, head int64, err error) {
	scan := func(rows *sql.Rows) error {
		var w row
		err := w.scan(rows)
		found = append(found, w.logged())
		return err
	}
	err = s.use(ctx, func(db *database) error {
		found = nil
		if err := db.query(ctx, into(&head), `SELECT head_id FROM chain`); err != nil || head <= after {
			return err
		}
		first, last, err := db.narrow(ctx, f, after+1, head)
		if err != nil {
			return err
		}
		from, id, where := selectRows, "r.id", f.conditions()
		if f.Rule != "" {
			from, id = from+"JOIN citations c ON c.id = r.id ", "c.id"
		}
		where.add(id+" BETWEEN ? AND ?", first, last)
		return db.query(ctx, scan, from+where.text+" ORDER BY "+id+" "+order+" LIMIT ?", append(where.args, n)...)
	})
	return found, head, err
}

// narrow cuts a range of ids down to those that can match. The totals know the
// ids of each minute or hour, which spares every write an index on time.
func (db *database) narrow(ctx context.Context, f Filter, first, last int64) (int64, int64, error) {
	if f.Before != 0 {
		last = min(last, f.Before-1)
	}
	const few = 1000
	if f.Since.IsZero() && f.Until.IsZero() || last-first < few {
		return first, last, nil
	}
	grain := finestGrain(f.Since)
	var where conditions
	where.add("grain = ? AND start >= ?", grain, floor(f.Since.Unix(), grain))
	if !f.Until.IsZero() {
		where.add("start <= ?", f.Until.Unix())
	}
	var low, high int64
	err := db.query(ctx, into(&low, &high), `SELECT COALESCE(MIN(first_id), 0), COALESCE(MAX(last_id), 0) FROM totals `+where.text, where.args...)
	return max(first, low), min(last, high), err
}

func (f Filter) conditions() (where conditions) {
	if f.Action == Alert && f.Verdict == "" {
		f.Verdict = Alert
	}
	where.equal("task", f.Task)
	where.equal("owner", f.Owner)
	where.equal("source", f.Source)
	where.equal("tool", f.Tool)
	where.equal("action", f.Action)
	where.equal("verdict", f.Verdict)
	where.equal("rule", f.Rule)
	where.equal("digest", f.Digest)
	// A partial index is used only by a query that repeats its condition.
	if f.Owner != "" {
		where.add("owner <> ''")
	}
	if f.Verdict != "" && f.Verdict != "allow" {
		where.add("verdict <> 'allow'")
	}
	if f.Digest != "" {
		where.add("digest <> ''")
	}
	if !f.Since.IsZero() {
		where.add("at >= ?", nanos(f.Since))
	}
	if !f.Until.IsZero() {
		where.add("at < ?", nanos(f.Until))
	}
	return where
}

// nanos is UnixNano, but saturates where that would overflow.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// conditions is a WHERE clause with its arguments.
type conditions struct {
	text string
	args []any
}

func (c *conditions) add(condition string, args ...any) {
	if c.text == "" {
		c.text = "WHERE " + condition
	} else {
		c.text += " AND " + condition
	}
	c.args = append(c.args, args...)
}

// equal requires a column to have a value, unless that is empty.
func (c *conditions) equal(name, value string) {
	if value != "" {
		c.add(name+" = ?", column(value))
	}
}
