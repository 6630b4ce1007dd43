package store

import (
	"bytes"
	"context"
	"slices"

	"github.com/toolweir/toolweir/gateway"
)

// Log implements [gateway.Store]. A record that is not durable is written within
// about 50 ms. While writes fail, Log fails too, but keeps such records for
// later as long as there is room.
func (s *Store) Log(_ context.Context, r gateway.Record, durable bool) error {
	w, err := newRow(r)
	if err != nil {
		return err
	}
	// A person's command may have read another config than the gateways did.
	if r.Verdict != User {
		s.pruning.Do(s.startPruning)
	}
	if err := s.queue.add(w, durable); err != nil || s.db.Load() != nil {
		return err
	}
	// With no connection open, nothing says yet that the queue can be written.
	return s.Flush()
}

// Flush writes the queued records now.
func (s *Store) Flush() error { return s.queue.drain() }

func (s *Store) appendRows(rows []*row, durable bool) error {
	return s.use(context.Background(), func(db *database) error {
		return db.log.transact(durable, func(t *turn) error { return t.appendRows(rows) })
	})
}

// appendRows links rows to the head of the chain. Locking the chain's row orders
// all writers, so ids have no gaps and become visible in order.
func (t *turn) appendRows(rows []*row) error {
	var head Link
	if err := t.query(into(&head.ID, &head.Hash), `SELECT head_id, head_hash FROM chain`+t.db.forUpdate); err != nil {
		return err
	}
	rows, err := t.unwritten(rows, head)
	if err != nil {
		return err
	}
	records, citations := make([]any, 0, 11*len(rows)), []any(nil)
	for _, w := range rows {
		w.id = head.ID + 1
		w.hash = w.link(head.Hash)
		head = Link{w.id, w.hash}
		records = append(records, w.id, w.at, w.task, w.owner, w.source, w.tool, w.action, w.verdict, w.digest, w.hash, w.body)
		for _, rule := range w.rules {
			citations = append(citations, w.id, rule)
		}
	}
	if err := t.insert("records", 11, records, ""); err != nil {
		return err
	}
	if err := t.insert("citations", 2, citations, ""); err != nil {
		return err
	}
	if err := t.addTotals(rows); err != nil {
		return err
	}
	return t.exec(`UPDATE chain SET head_id = ?, head_hash = ?`, head.ID, head.Hash)
}

// unwritten drops rows that an earlier attempt did commit, though it saw an
// error: a connection can die between the commit and its answer. They are a prefix.
func (t *turn) unwritten(rows []*row, head Link) ([]*row, error) {
	for i, w := range slices.Backward(rows) {
		if w.id == 0 || w.id > head.ID {
			continue
		}
		var stored []byte
		if err := t.query(into(&stored), `SELECT hash FROM records WHERE id = ?`, w.id); err != nil {
			return nil, err
		}
		if bytes.Equal(stored, w.hash) {
			return rows[i+1:], nil
		}
	}
	return rows, nil
}
