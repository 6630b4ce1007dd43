package approval_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
)

func TestTerminalAnswersEachQuestionInTurn(t *testing.T) {
	run(t, func(r rig) {
		questions := []gateway.Question{
			{Key: "a", Task: "t", Message: "First\x1b[2J?", Standing: true},
			{Key: "b", Task: "t", Message: "Second?"},
			{Key: "c", Task: "t", Message: "Third?"},
		}
		for _, q := range questions {
			_, _ = r.Ask(r.Context(), q)
		}
		// An empty line answers nothing, and "always" is not on offer for the last.
		var out strings.Builder
		if err := r.queue.Converse(r.Context(), strings.NewReader("\nT\nskip\nalways\nd\r\n"), &out, false, r.queue.Answer); err != nil {
			r.Fatal(err)
		}
		if !strings.Contains(out.String(), `First\x1b[2J?`) {
			r.Errorf("it printed %q", out.String())
		}
		for i, want := range []gateway.Answer{gateway.ForTask, gateway.Decline, gateway.Decline} {
			if got, err := r.Ask(r.Context(), questions[i]); got != want || (err != nil) != (i == 1) {
				r.Errorf("question %d got %v, %v", i, got, err)
			}
		}
	})
}

func TestTypingAheadIsNoAnswer(t *testing.T) {
	run(t, func(r rig) {
		in, keyboard := io.Pipe()
		done := make(chan error)
		go func() { done <- r.queue.Converse(r.Context(), in, io.Discard, true, r.queue.Answer) }()
		_, _ = io.WriteString(keyboard, "once\n")
		time.Sleep(time.Second)
		r.wantPending("a")
		_, _ = io.WriteString(keyboard, "once\n")
		if got, err := r.Ask(r.Context(), question("a")); got != gateway.Once {
			r.Errorf("got %v, %v", got, err)
		}
		keyboard.Close()
		if err := <-done; err != nil {
			r.Error(err)
		}
	})
}
