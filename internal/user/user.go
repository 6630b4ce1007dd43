// Package user is what a person does to the gateways on a store, whether in the
// console, on the approval page or with a command. Each act is in the log, on
// disk, before it takes effect.
package user

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/secrets"
	"github.com/toolweir/toolweir/internal/store"
)

// User acts on a store.
type User struct {
	Store gateway.Store
	// By says in the log who acts, or where.
	By string
}

func (u User) control() gateway.Control { return gateway.Control{Store: u.Store} }
func (u User) queue() approval.Queue    { return approval.Queue{Store: u.Store} }

// log records an act. Nothing may be done if it fails.
func (u User) log(ctx context.Context, action string, r gateway.Record) error {
	r.Time, r.Action, r.Verdict, r.By = time.Now(), action, store.User, u.By
	r.Arguments, r.Note = secrets.Redact(r.Arguments), secrets.Redact(r.Note)
	return u.Store.Log(ctx, r, true)
}

func about(t gateway.TaskInfo) gateway.Record { return gateway.Record{Task: t.ID, Owner: t.Owner} }

// Answer answers an open question, or gives [approval.ErrGone].
func (u User) Answer(ctx context.Context, t approval.Ticket, answer gateway.Answer) error {
	q, err := u.queue().Question(ctx, t)
	if err != nil {
		return err
	}
	action := "approve"
	if answer == gateway.Decline {
		action = "decline"
	}
	if err := u.log(ctx, action, gateway.Record{Task: q.Task, Owner: q.Owner, Source: q.Source, Tool: q.Tool, Answer: answer.String()}); err != nil {
		return err
	}
	return u.queue().Answer(ctx, t, answer)
}

// State says what a task is for. The log does not keep the words.
func (u User) State(ctx context.Context, t gateway.TaskInfo, statement string) error {
	if err := u.log(ctx, "state", about(t)); err != nil {
		return err
	}
	return u.control().State(ctx, t.ID, statement)
}

// Prompt passes on what was typed into a client. Whether that ends the task, and so
// clears its taint, is known only afterwards, so this act alone is logged late.
func (u User) Prompt(ctx context.Context, t gateway.TaskInfo, conversation, prompt string) error {
	ended, err := u.control().Prompt(ctx, t.ID, conversation, prompt)
	if !ended {
		return err
	}
	return errors.Join(err, u.log(ctx, "end", about(t)), u.queue().Drop(ctx, t.ID))
}

// Pause refuses a task's new calls.
func (u User) Pause(ctx context.Context, t gateway.TaskInfo) error {
	return u.setStatus(ctx, "pause", t, gateway.Paused)
}

// Resume lets a task act again.
func (u User) Resume(ctx context.Context, t gateway.TaskInfo) error {
	return u.setStatus(ctx, "resume", t, gateway.Running)
}

// Stop also cancels a task's calls, closes its pages and drops its questions.
func (u User) Stop(ctx context.Context, t gateway.TaskInfo) error {
	if err := u.setStatus(ctx, "stop", t, gateway.Stopped); err != nil {
		return err
	}
	return u.queue().Drop(ctx, t.ID)
}

func (u User) setStatus(ctx context.Context, action string, t gateway.TaskInfo, s gateway.Status) error {
	if err := u.log(ctx, action, about(t)); err != nil {
		return err
	}
	return u.control().SetStatus(ctx, t.ID, s)
}

// End clears a task's statement, grants, taint and questions.
func (u User) End(ctx context.Context, t gateway.TaskInfo) error {
	if err := u.log(ctx, "end", about(t)); err != nil {
		return err
	}
	return errors.Join(u.control().End(ctx, t.ID), u.queue().Drop(ctx, t.ID))
}

// TakeOver pauses a task, and shows the page that it opened at source.
func (u User) TakeOver(ctx context.Context, t gateway.TaskInfo, source string) error {
	if err := u.log(ctx, "take-over", gateway.Record{Task: t.ID, Owner: t.Owner, Source: source}); err != nil {
		return err
	}
	return u.control().HandOver(ctx, t.ID, source)
}

// Revoke withdraws grants or exceptions. t is zero for those that outlast tasks.
func (u User) Revoke(ctx context.Context, t gateway.TaskInfo, entries ...gateway.Entry) error {
	for _, e := range entries {
		r := gateway.Record{Task: t.ID, Owner: t.Owner, Source: e.Source, Arguments: strings.TrimSpace(string(e.Kind) + " " + e.Subject)}
		if t.ID == "" {
			r.Owner = OwnerIn(e.Scope)
		}
		if err := u.log(ctx, "revoke", r); err != nil {
			return err
		}
	}
	return u.control().Revoke(ctx, entries...)
}

// Except excuses the finding that a record's Digest stands for.
func (u User) Except(ctx context.Context, found store.Logged, reason string) error {
	r := gateway.Record{Source: found.Source, Tool: found.Tool, Arguments: found.Digest, Note: strings.TrimSuffix(fmt.Sprintf("record %d: %s", found.ID, reason), ": ")}
	// A withheld tool's name may be an instruction, and this record goes to pipes.
	if slices.Contains(store.Rules(found.Record), policy.RuleToolWithheld) {
		r.Tool = ""
	}
	if err := u.log(ctx, "except", r); err != nil {
		return err
	}
	return u.control().Except(ctx, found.Digest, strings.TrimSpace(fmt.Sprintf("%s (%s, %s)", reason, found.Source, found.Tool)))
}

// AcceptPin accepts the changed definition that p holds.
func (u User) AcceptPin(ctx context.Context, p gateway.Pinned) error {
	if err := u.log(ctx, "accept", aboutPin(p)); err != nil {
		return err
	}
	return u.control().AcceptPin(ctx, p)
}

// ForgetPin drops a pin, so that the tool is met afresh.
func (u User) ForgetPin(ctx context.Context, p gateway.Pinned) error {
	if err := u.log(ctx, "forget", aboutPin(p)); err != nil {
		return err
	}
	return u.control().ForgetPin(ctx, p)
}

// aboutPin names a tool only if it once vetted clean.
func aboutPin(p gateway.Pinned) gateway.Record {
	r := gateway.Record{Owner: OwnerIn(p.Scope), Source: p.Source}
	if p.Latest() != nil {
		r.Tool = p.Tool
	}
	return r
}

// OwnerIn gives the credential in the scope of a standing grant or of a pin. It
// is "" on stdio, and for what all share: exceptions, and servers' pins.
func OwnerIn(scope string) string {
	_, rest, _ := strings.Cut(scope, "/")
	escaped, _, _ := strings.Cut(rest, "/")
	owner, _ := url.PathUnescape(escaped)
	return owner
}
