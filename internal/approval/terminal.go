package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/sanitize"
)

// terminal is a person at a keyboard.
type terminal struct {
	Queue
	// lines is closed when the input ends.
	lines <-chan string
	out   io.Writer
	give  func(context.Context, Ticket, gateway.Answer) error
}

// Converse puts each open question to a person, oldest first, and passes their
// answers to give. It returns when none is left or, with follow, when in or ctx ends.
func (q Queue) Converse(ctx context.Context, in io.Reader, out io.Writer, follow bool, give func(context.Context, Ticket, gateway.Answer) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := terminal{q, readLines(ctx, in), out, give}.converse(ctx, follow)
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		fmt.Fprintln(out)
		return nil
	}
	return err
}

func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for s := bufio.NewScanner(in); s.Scan(); {
			select {
			case lines <- s.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func (t terminal) converse(ctx context.Context, follow bool) error {
	seen := map[string]bool{}
	for said := false; ; {
		open, err := t.Open(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(open, func(o Ticket) bool { return !seen[o.ID] }); i >= 0 {
			seen[open[i].ID], said = true, false
			if err := t.ask(ctx, open[i]); errors.Is(err, ErrGone) {
				fmt.Fprintf(t.out, "Nothing was done: %v.\n\n", err)
			} else if err != nil {
				return err
			}
			continue
		}
		if !follow {
			if len(seen) == 0 {
				fmt.Fprintln(t.out, "No question is waiting.")
			}
			return nil
		}
		if !said {
			said = true
			fmt.Fprintln(t.out, "Waiting for questions. Ctrl-C ends this.")
		}
		if err := t.discardTyping(ctx); err != nil {
			return err
		}
	}
}

// discardTyping waits a moment, and drops the lines that come meanwhile: what
// was typed before a question could be read is no answer to it.
func (t terminal) discardTyping(ctx context.Context) error {
	moment, cancel := context.WithTimeout(ctx, 2*pollInterval)
	defer cancel()
	for {
		if _, err := t.line(moment); moment.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
}

func (t terminal) line(ctx context.Context) (string, error) {
	select {
	case line, more := <-t.lines:
		if !more {
			return "", io.EOF
		}
		return strings.ToLower(strings.TrimSpace(line)), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (t terminal) ask(ctx context.Context, ticket Ticket) error {
	q, err := t.Question(ctx, ticket)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(q.Message, "\n") {
		fmt.Fprintln(t.out, sanitize.Visible(line))
	}
	fmt.Fprintf(t.out, "Task %s, asked at %s.\n", sanitize.Visible(q.Task), ticket.Asked.Local().Format(time.TimeOnly))
	answers, prompt := []gateway.Answer{gateway.Once, gateway.Decline}, "[o]nce, [d]ecline or [s]kip? "
	if q.Standing {
		answers, prompt = append(answers, gateway.ForTask, gateway.Always), "[o]nce, [t]ask, [a]lways, [d]ecline or [s]kip? "
	}
	for {
		fmt.Fprint(t.out, "\n", prompt)
		line, err := t.line(ctx)
		typed := func(word string) bool { return line == word || line == word[:1] }
		if err != nil || typed("skip") {
			return err
		}
		if i := slices.IndexFunc(answers, func(a gateway.Answer) bool { return typed(a.String()) }); i >= 0 {
			return t.answer(ctx, ticket, answers[i])
		}
	}
}

func (t terminal) answer(ctx context.Context, ticket Ticket, answer gateway.Answer) error {
	if err := t.give(ctx, ticket, answer); err != nil {
		return err
	}
	if answer == gateway.Decline {
		fmt.Fprint(t.out, "Declined.\n\n")
	} else {
		fmt.Fprint(t.out, "Allowed. If the agent has stopped waiting, tell it to try again.\n\n")
	}
	return nil
}
