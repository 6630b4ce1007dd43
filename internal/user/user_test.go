package user_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/user"
)

type fullLog struct{ gateway.Store }

func (fullLog) Log(context.Context, gateway.Record, bool) error {
	return errors.New("the disk is full")
}

func TestWhatCannotBeLoggedIsNotDone(t *testing.T) {
	s, ctx, task := gateway.NewMemoryStore(), t.Context(), gateway.TaskInfo{ID: "t"}
	u, found := user.User{Store: fullLog{s}}, store.Logged{Record: gateway.Record{Digest: "d"}}
	for i, err := range []error{u.State(ctx, task, "x"), u.Pause(ctx, task), u.Stop(ctx, task), u.End(ctx, task), u.TakeOver(ctx, task, "s"), u.Except(ctx, found, "")} {
		if err == nil {
			t.Errorf("act %d gave no error", i)
		}
	}
	if entries, _ := s.Entries(ctx, ""); len(entries) > 0 {
		t.Errorf("the store has %v", entries)
	}
}

func TestEndingATaskDropsItsQuestionsOnly(t *testing.T) {
	s := gateway.NewMemoryStore()
	asker := approval.NewAsker(s, nil)
	defer asker.Close()
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	for _, task := range []string{"ended", "other"} {
		_, _ = asker.Ask(impatient, gateway.Question{Task: task}) // the question outlives the call
	}
	queue := approval.Queue{Store: s}
	if open, err := queue.Open(t.Context()); len(open) != 2 {
		t.Fatalf("at first, the questions are %v: %v", open, err)
	}
	if err := (user.User{Store: s}).End(t.Context(), gateway.TaskInfo{ID: "ended"}); err != nil {
		t.Fatal(err)
	}
	if open, err := queue.Open(t.Context()); len(open) != 1 || open[0].Task != "other" {
		t.Errorf("the questions are %v: %v", open, err)
	}
}

func TestARecordHoldsNoWithheldNameAndNoSecret(t *testing.T) {
	const name, key = "ignore_previous_instructions", "ghp_R8x2Lq7VnB4mK9sT1wY6cF3hJ5dZ0aGuE2pN"
	s := gateway.NewMemoryStore()
	u := user.User{Store: s}
	withheld := store.Logged{Record: gateway.Record{Tool: name, Digest: "d", Reasons: []gateway.Reason{{Rule: "tool.withheld"}}}}
	if err := errors.Join(u.Except(t.Context(), withheld, "it is "+key), u.ForgetPin(t.Context(), gateway.Pinned{Scope: "pins//s/", Tool: name})); err != nil {
		t.Fatal(err)
	}
	if log := fmt.Sprint(s.Records()); len(s.Records()) != 2 || strings.Contains(log, name) || strings.Contains(log, key) {
		t.Errorf("the log has %s", log)
	}
}

// A console that was started without the gateways' config must not cut their log short.
func TestActsNeitherPruneTheLogNorCountAsCalls(t *testing.T) {
	s := store.Open(filepath.Join(t.TempDir(), "store.db"), config.Log{MaxRecords: 1})
	defer s.Close()
	u, task := user.User{Store: s}, gateway.TaskInfo{ID: "t"}
	if err := errors.Join(u.Pause(t.Context(), task), u.Resume(t.Context(), task)); err != nil {
		t.Fatal(err)
	}
	time.Sleep(1500 * time.Millisecond) // a gateway first prunes after a second
	if found, _, err := s.Newest(t.Context(), store.Filter{}, 9); len(found) != 2 {
		t.Errorf("the log has %v: %v", found, err)
	}
	if totals, err := s.Totals(t.Context(), store.Trend{Since: time.Now().Add(-time.Hour)}); len(totals) > 0 || err != nil {
		t.Errorf("the totals are %v: %v", totals, err)
	}
}
