package gateway

import (
	"bytes"
	"context"
	"time"

	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/permit"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
)

// source is where a tool lives: an upstream server, or an origin in an open page.
type source interface {
	// find gives the named tool as it is now, and the document that holds it.
	find(ctx context.Context, j *job, name string) (tool *offer, document string, err error)
	// send makes the call, within the source's time limit.
	send(ctx context.Context, j *job, p CallPermit) (Output, error)
}

// Call runs one of the tools that [Task.Tools] lists.
func (t *Task) Call(ctx context.Context, req Request) Result {
	start := time.Now()
	ctx, j, err := t.begin(ctx, req.Caller)
	if err != nil {
		return asRefusal(err).result()
	}
	defer j.end()
	j.main.Record = Record{Action: "call", Tool: req.Tool}
	var result Result
	if err = t.keepGrants(ctx, j.state); err == nil {
		result, err = j.dispatch(ctx, req)
	}
	return j.finish(ctx, start, result, err)
}

// call is the whole life of a call to a source's tool, a site's or a server's.
func (j *job) call(ctx context.Context, src source, name string, arguments []byte) (Result, error) {
	a := j.main
	if err := j.validate(ctx, src, name, arguments); err != nil {
		return Result{}, err
	}
	if err := j.authorize(ctx, a); err != nil {
		return Result{}, err
	}
	if err := j.recheck(ctx, src); err != nil {
		return Result{}, err
	}
	if err := j.logAhead(ctx); err != nil {
		return Result{}, err
	}
	out, err := src.send(ctx, j, permit.ForCall(permit.CallSpec{
		Tool: a.Tool, Arguments: arguments,
		Origin: a.origin, Document: a.document, Definition: a.tool.current.Raw,
		Guarded:  a.tool.effect == hints.Read && !j.off(policy.ReadGuard),
		Dictated: a.unapprovedHosts(), MaxText: j.sizeGate(j.cleaning(a)).maxText(),
	}))
	if err != nil {
		return Result{}, err
	}
	result, err := j.deliver(ctx, out)
	return result, after(ran, err)
}

// validate finds the tool, and holds the arguments to the schema that the agent saw.
func (j *job) validate(ctx context.Context, src source, name string, arguments []byte) (err error) {
	a := j.main
	a.Tool, a.exact = name, string(arguments)
	if a.tool, a.document, err = src.find(ctx, j, name); err != nil {
		return err
	}
	a.Tool, a.Effect, a.pinKey = a.tool.Name, a.tool.effect.String(), a.tool.pinKey
	if a.tool.withheld {
		a.Findings = a.tool.findings
		return &refusal{rule: policy.RuleToolWithheld}
	}
	if err := a.tool.Validate(arguments); err != nil {
		return &refusal{rule: policy.RuleBadArguments, detail: sentence(err.Error())}
	}
	if len(bytes.Trim(arguments, "{} \t\r\n")) > 0 {
		out := origins.Arguments(arguments)
		a.outbound = &out
		a.dictated = j.dictated(a)
	}
	return nil
}

// authorize gathers facts, decides, and asks the user if need be.
func (j *job) authorize(ctx context.Context, a *action) (err error) {
	facts := j.facts(a)
	decision := policy.Decide(facts)
	if j.needsCritic(a, decision) {
		if facts.Critic, err = j.consultCritic(ctx, a); err != nil {
			return err
		}
		decision = policy.Decide(facts)
	}
	a.note(decision)
	switch {
	case decision.Verdict == policy.Deny:
		err = &refusal{rule: decision.Reasons[0].Rule}
	case decision.Verdict == policy.Ask:
		err = j.confirm(ctx, a, facts, decision)
	case a.waited:
		err = j.stillRunning(ctx)
	}
	if err != nil {
		return err
	}
	j.noteSending(a)
	return j.put(ctx, j.criticsGrant(a, facts.Critic)...)
}

// recheck makes sure, after a wait, that what was approved is what would run.
func (j *job) recheck(ctx context.Context, src source) error {
	a := j.main
	if !a.waited {
		return nil
	}
	now, document, err := src.find(ctx, j, a.tool.listed)
	if err != nil || document != a.document || !now.sameAs(a.tool) {
		return &refusal{rule: policy.RuleStale, cause: err}
	}
	return nil
}

// deliver turns a source's answer into the agent's result.
func (j *job) deliver(ctx context.Context, out Output) (Result, error) {
	a := j.main
	a.Bytes = out.size()
	mode := j.cleaning(a)
	content, err := readOutput(out, j.sizeGate(mode))
	if err != nil {
		return Result{}, err
	}
	body, err := j.admit(ctx, incoming{a.Source, a.origin, content.texts, mode, a.untrusted()})
	if err != nil {
		return Result{}, err
	}
	r := content.reply(body)
	if j.settings.PageOverflow {
		return j.page(r, toolReadMore)
	}
	return j.whole(r)
}
