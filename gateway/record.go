package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/secrets"
	"github.com/toolweir/toolweir/sanitize"
)

// What a record keeps of long things.
const (
	maxLoggedArguments = 2 << 10
	maxLoggedText      = 16 << 10
	maxLoggedFindings  = 20
)

// lenient lets JSON that we write or read hold bytes that are not UTF-8.
var lenient = jsontext.AllowInvalidUTF8(true)

// note enters a decision in the action's record.
func (a *action) note(d policy.Decision) {
	a.Reasons = append(a.Reasons, d.Reasons...)
	if d.Would != d.Verdict && d.Verdict == policy.Allow {
		a.Would = d.Would.String()
	}
}

// logAhead makes a call's record durable before it is sent, if it can change
// anything or the user had to approve it. What follows gets a record of its own.
func (j *job) logAhead(ctx context.Context) error {
	a := j.main
	if a.Effect == hints.Read.String() && a.Answer == "" {
		return nil
	}
	if err := j.log(ctx, a, nil, true); err != nil {
		return err
	}
	a.Record = Record{Action: "result", Source: a.Source, Tool: a.Tool, Effect: a.Effect}
	return nil
}

// finish logs how the job ended, and gives the agent's result. A result that
// cannot be logged is not delivered.
func (j *job) finish(ctx context.Context, start time.Time, result Result, err error) Result {
	a := j.main
	o := ran
	if err != nil {
		r := asRefusal(err)
		result, o = r.result(), r.outcome
	}
	result = j.addPageChanges(ctx, result)
	a.Tokens, a.Micros = (len(result.Text)+3)/4, time.Since(start).Microseconds()
	if logErr := j.log(ctx, a, err, false); logErr != nil && err == nil {
		return asRefusal(after(o, logErr)).result()
	}
	j.task.noteCall(a)
	return result
}

// log writes an action's record. refused is the error that ended it, if any.
func (j *job) log(ctx context.Context, a *action, refused error, durable bool) error {
	a.Verdict = policy.Allow.String()
	if refused != nil {
		r := asRefusal(refused)
		a.Verdict = policy.Deny.String()
		if !slices.ContainsFunc(a.Reasons, func(old Reason) bool { return old.Rule == r.rule }) {
			a.Reasons = slices.Insert(a.Reasons, 0, Reason{Rule: r.rule, Detail: r.detail})
		}
		if r.cause != nil {
			a.Note = r.cause.Error()
		}
		if r.rule == policy.RuleDeclinedOften || r.rule == policy.RuleHalted {
			a.Override = "toolweir task resume"
		}
	}
	record := a.Record
	if a.Action != "result" {
		record.Arguments = a.exact
	}
	return j.task.write(ctx, record, durable)
}

// write redacts and bounds a record, and stores it.
func (t *Task) write(ctx context.Context, r Record, durable bool) error {
	r.Time, r.Task, r.Owner = time.Now(), t.info.ID, t.info.Owner
	r.Tool, r.Note = loggable(r.Tool, 256), loggable(r.Note, maxLoggedArguments)
	r.Arguments, r.Blocked = loggable(r.Arguments, maxLoggedArguments), loggable(r.Blocked, maxLoggedText)
	r.Findings = slices.Clone(r.Findings[:min(len(r.Findings), maxLoggedFindings)])
	for i, f := range r.Findings {
		f.Message, f.Evidence = loggable(f.Message, maxLoggedArguments), loggable(f.Evidence, maxLoggedArguments)
		f.Path = loggable(f.Path, 256)
		r.Findings[i] = f
	}
	if r.Digest != "" {
		r.Override = "toolweir allow " + r.Digest
	}
	if err := t.gateway.ledger.store.Log(context.WithoutCancel(ctx), r, durable); err != nil {
		return storeFailed(err)
	}
	return nil
}

// loggable redacts before it cuts, so that no secret survives by being cut in two.
func loggable(s string, limit int) string {
	const longestSecret = 4 << 10
	return storable(sanitize.Clip(secrets.Redact(s[:min(len(s), limit+longestSecret)]), limit))
}

// storable makes text fit for any database.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
