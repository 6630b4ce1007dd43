//go:build unix

package approval_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/store/storetest"
)

// A claim is only as good as the database's isolation, so this takes real ones.
func TestOneAnswerServesOneCallOnRealStores(t *testing.T) {
	for name, location := range map[string]string{
		"SQLite":     filepath.Join(t.TempDir(), "store.db"),
		"PostgreSQL": storetest.StartPostgres(t).NewDatabase(t),
	} {
		t.Run(name, func(t *testing.T) {
			var replicas []*approval.Asker
			var queue approval.Queue
			for range 4 {
				s := store.Open(location, config.Log{})
				defer s.Close()
				asker := approval.NewAsker(s, nil)
				defer asker.Close()
				replicas, queue = append(replicas, asker), approval.Queue{Store: s}
			}
			for range 5 {
				if allowed := race(t, queue, replicas); allowed != 1 {
					t.Fatalf("one answer allowed %d calls", allowed)
				}
			}
		})
	}
}

// race answers a question late, and counts the concurrent repeats that it allows.
func race(t *testing.T, queue approval.Queue, replicas []*approval.Asker) int32 {
	var calls sync.WaitGroup
	var allowed atomic.Int32
	ask := func(ctx context.Context, a *approval.Asker, won func()) {
		if answer, _ := a.Ask(ctx, question("a")); answer == gateway.Once {
			allowed.Add(1)
			won()
		}
	}
	first, giveUp := context.WithTimeout(t.Context(), time.Minute)
	calls.Go(func() { ask(first, replicas[0], func() {}) })
	var open []approval.Ticket
	for len(open) == 0 && first.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		open, _ = queue.Open(first)
	}
	giveUp()
	if calls.Wait(); len(open) == 0 {
		t.Fatal("the question was never put")
	}
	answered := queue.Answer(t.Context(), open[0], gateway.Once)

	repeats, end := context.WithTimeout(t.Context(), time.Minute)
	defer end()
	for _, a := range append(replicas, replicas...) {
		calls.Go(func() { ask(repeats, a, func() { time.AfterFunc(250*time.Millisecond, end) }) })
	}
	calls.Wait()
	if err := errors.Join(answered, queue.Drop(t.Context(), question("a").Task)); err != nil {
		t.Fatal(err)
	}
	return allowed.Load()
}
