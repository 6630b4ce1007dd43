package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/user"
	"github.com/toolweir/toolweir/manifest"
)

// sight is the part of the store that a console may see: all of it, or one
// credential's. Every view reads through it, and a form acts only on what it gives.
type sight struct{ o Options }

func (s sight) whole() bool              { return s.o.Only == "" }
func (s sight) hides(owner string) bool  { return !s.whole() && owner != s.o.Only }
func (s sight) control() gateway.Control { return gateway.Control{Store: s.o.Store} }

func (s sight) newest(ctx context.Context, f store.Filter, n int) ([]store.Logged, error) {
	f.Owner = s.o.Only
	found, _, err := s.o.Store.Newest(ctx, f, n)
	return found, err
}

func (s sight) record(ctx context.Context, id int64) (store.Logged, error) {
	l, err := s.o.Store.Record(ctx, id)
	if err == nil && s.hides(l.Owner) {
		return store.Logged{}, store.ErrNoRecord
	}
	return l, err
}

func (s sight) totals(ctx context.Context, t store.Trend) ([]store.Total, error) {
	t.Owner = s.o.Only
	return s.o.Store.Totals(ctx, t)
}

// tasks gives the newest first.
func (s sight) tasks(ctx context.Context) (tasks []task, _ error) {
	states, err := s.o.Tasks(ctx, s.control())
	for _, state := range slices.Backward(states) {
		if !s.hides(state.Owner) {
			tasks = append(tasks, task{state})
		}
	}
	return tasks, err
}

func (s sight) tickets(ctx context.Context) ([]approval.Ticket, error) {
	open, err := approval.Queue{Store: s.o.Store}.Open(ctx)
	return slices.DeleteFunc(open, func(t approval.Ticket) bool { return s.hides(t.Owner) }), err
}

// question gives the text of one of the tickets.
func (s sight) question(ctx context.Context, t approval.Ticket) (gateway.Question, error) {
	return approval.Queue{Store: s.o.Store}.Question(ctx, t)
}

func (s sight) standing(ctx context.Context) ([]gateway.Entry, error) {
	entries, err := s.control().Standing(ctx)
	return slices.DeleteFunc(entries, func(e gateway.Entry) bool { return s.hides(user.OwnerIn(e.Scope)) }), err
}

func (s sight) pins(ctx context.Context) ([]gateway.Pinned, error) {
	pins, err := s.control().Pins(ctx)
	return slices.DeleteFunc(pins, func(p gateway.Pinned) bool { return s.hides(user.OwnerIn(p.Scope)) }), err
}

func (s sight) vetOptions(ctx context.Context, source string) (manifest.Options, error) {
	return s.control().VetOptions(ctx, source, s.o.Exceptions())
}

// pulse changes whenever a page might: with the log, the entries and the minute.
func (s sight) pulse(ctx context.Context) (string, error) {
	_, head, err := s.o.Store.Newest(ctx, store.Filter{}, 0)
	if err != nil {
		return "", err
	}
	_, position, err := s.o.Store.Changes(ctx, -1)
	return fmt.Sprint(head, position, time.Now().Unix()/60), err
}
