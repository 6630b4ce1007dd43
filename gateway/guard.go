package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

// refusedVisit is a navigation that a page attempted in vain.
type refusedVisit struct {
	url    string
	origin origins.Origin
	rule   string
	// madeUp means that the address could hold what the agent sent the page.
	madeUp bool
}

func (v *refusedVisit) notes() []string {
	switch {
	case v == nil:
		return nil
	case v.rule == policy.RuleUnreachable:
		return []string{"The page tried to go to another site, which needs the user's approval. If the task needs it, use " + toolOpen + "."}
	}
	return []string{"The page tried to go elsewhere, and toolweir stopped it [" + v.rule + "]."}
}

// jobIn gives the job that ctx carries or, between calls, one that can ask nobody.
func (t *tab) jobIn(ctx context.Context) (_ context.Context, _ *job, end func(), _ error) {
	if j, ok := ctx.Value(jobKey{}).(*job); ok {
		return ctx, j, func() {}, nil
	}
	ctx, j, err := t.task.begin(ctx, Caller{})
	if err != nil {
		return nil, nil, nil, err
	}
	j.betweenCalls = true
	return ctx, j, j.end, nil
}

// Navigate implements Guard.
func (t *tab) Navigate(ctx context.Context, from origins.Origin, rawURL string) error {
	ctx, j, end, err := t.jobIn(ctx)
	if err != nil {
		return err
	}
	defer end()
	a := &action{Record: Record{Action: "open"}, exact: rawURL}
	o, url, err := origins.ParseURL(rawURL)
	switch {
	case err != nil:
		err = &refusal{rule: policy.RuleBadAddress, detail: "The page led to an address that is not http or https."}
	case o == from && j.readable(o):
		return nil
	default:
		j.describeVisit(a, o, url, t.couldPassOn(from, o))
		if err = j.refuseOwnPort(ctx, o); err == nil {
			err = j.authorize(ctx, a)
		}
	}
	if logErr := t.logAttempt(ctx, j, a, err); err == nil {
		err = logErr
	}
	if err == nil {
		t.allowVisit(o)
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turnedBack = &refusedVisit{url, o, asRefusal(err).rule, a.outbound != nil && !a.supplied}
	return err
}

// couldPassOn reports whether the page has been at an origin, other than dest,
// that the agent sent made-up data while it held private data. An address may
// pass that on, during the call or long after.
func (t *tab) couldPassOn(from, dest origins.Origin) bool {
	taint := t.task.taint.Load()
	told := func(o origins.Origin) bool { return o != dest && taint.SentTo(o.String()) }
	t.mu.Lock()
	defer t.mu.Unlock()
	return told(from) || slices.ContainsFunc(t.used, told)
}

// Hold implements Guard.
func (t *tab) Hold(ctx context.Context, method, url string) error {
	ctx, j, end, err := t.jobIn(ctx)
	if err != nil {
		return err
	}
	defer end()
	call := j.main
	if call.tool == nil {
		return &refusal{rule: policy.RuleUnreachable}
	}
	// One question at a time, so that each answer counts for the requests behind it.
	j.holding.Lock()
	defer j.holding.Unlock()
	if err := j.held(); err != nil {
		return err
	}
	a := &action{
		Record: Record{Action: "request", Source: call.origin.String(), Tool: call.tool.Name},
		origin: call.origin, tool: call.tool, pinKey: call.pinKey,
		exact: method + " " + url, endpoint: endpoint(method, url),
	}
	err = j.authorize(ctx, a)
	if logErr := j.log(ctx, a, err, err == nil); err == nil {
		err = logErr
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.heldRefusal = err
	return err
}

// endpoint names a request, less its query, in a bounded length.
func endpoint(method, url string) string {
	const longest = 500
	name, _, _ := strings.Cut(method+" "+url, "?")
	if len(name) > longest {
		name = sanitize.Clip(name, longest) + digest(name)
	}
	return storable(name)
}

// held gives the refusal of a request that the job's read-only tool attempted, if any.
func (j *job) held() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.heldRefusal
}

// maxLoggedAttempts bounds what one page can write to the log from one call to the next.
const maxLoggedAttempts = 200

func (t *tab) logAttempt(ctx context.Context, j *job, a *action, refused error) error {
	if a.Answer == "" && t.attempts.Add(1) > maxLoggedAttempts {
		return nil
	}
	return j.log(ctx, a, refused, false)
}
