package gateway

import (
	"context"
	"errors"

	"github.com/toolweir/toolweir/internal/policy"
)

// confirm puts all of a decision's reasons to the user in one question, and
// keeps what their answer grants.
func (j *job) confirm(ctx context.Context, a *action, f policy.Facts, d policy.Decision) error {
	if j.caller.Asker == nil {
		return &refusal{rule: policy.RuleUnreachable, reasons: d.Reasons}
	}
	a.waited = true
	q, alarms := j.question(a, d), j.alarms()
	resume := j.waitForUser()
	answer, err := j.caller.Asker.Ask(ctx, q)
	resume()
	switch {
	case ctx.Err() != nil:
		return interrupted(ctx, notRun)
	case errors.Is(err, ErrPending):
		return &refusal{rule: policy.RulePending, reasons: d.Reasons}
	case err != nil:
		return &refusal{rule: policy.RuleUnreachable, reasons: d.Reasons, cause: err}
	}
	if !q.Standing {
		answer = min(answer, Once)
	}
	a.Answer = answer.String()
	if answer == Decline {
		return j.declined(ctx, a, d)
	}
	if err := j.stillRunning(ctx); err != nil {
		return err
	}
	a.approved = true
	entries := j.grants(a, f, d, answer)
	// An alarm that was raised while the user thought is one that they did not answer.
	if j.alarms() == alarms {
		entries = append(entries, j.writeGrants(a, d, answer)...)
	}
	return j.put(ctx, entries...)
}

// declined counts a decline. A tool whose held request is declined writes from then on.
func (j *job) declined(ctx context.Context, a *action, d policy.Decision) error {
	if d.Has(policy.RuleHeldRequest) {
		if err := j.put(ctx, a.tool.pins.entry(KindDemoted, a.Source, a.Tool, "")); err != nil {
			return err
		}
	}
	if _, err := j.countUp(ctx, KindDeclines, a.Source, a.Tool); err != nil {
		return err
	}
	return &refusal{rule: policy.RuleDeclined, reasons: d.Reasons}
}

// alarms gives the task's latest injection and suspicion.
func (j *job) alarms() [2]string {
	return [2]string{j.state.value(KindInjection, "", ""), j.state.value(KindSuspicion, "", "")}
}

// stillRunning fails if the user has paused, stopped or ended the task since the job began.
func (j *job) stillRunning(ctx context.Context) error {
	if _, err := j.task.load(ctx); err != nil {
		return err
	}
	if j.halted() {
		return &refusal{rule: policy.RuleHalted}
	}
	return interrupted(ctx, notRun)
}
