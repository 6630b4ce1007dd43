package gateway

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
)

// job is one request on its way through the gateway. It sees one Settings
// from start to end.
type job struct {
	gateway  *Gateway
	task     *Task
	settings *Settings
	caller   Caller
	cancel   context.CancelCauseFunc
	// state is the task's scope, and always its owner's standing grants.
	state, always, exceptions *scope
	// main is the action that the agent asked for. A page may attempt others meanwhile.
	main *action
	// tab is the page that a site call went to.
	tab *tab
	// betweenCalls marks a job that judges what a page does by itself.
	betweenCalls bool

	// holding is held while a read-only tool's request is judged.
	holding sync.Mutex

	mu       sync.Mutex
	deadline *time.Timer
	timeout  time.Duration
	asking   int
	// heldRefusal is why a read-only tool's request was stopped, if one was.
	heldRefusal error
}

// action is something that needs a verdict: a call, a visit, or a held request.
type action struct {
	// Record is what will be logged, and is filled in along the way.
	Record
	// origin is zero for a server.
	origin   origins.Origin
	tool     *offer
	document string
	// pinKey is what a grant must hold to cover the tool. It is "" while its
	// definition is not an accepted one.
	pinKey string
	// exact is what leaves: arguments, an address, or a method and an address.
	exact string
	// outbound is nil when the action carries nothing that the agent made up.
	outbound *origins.Outbound
	// supplied means that outbound is an address that a source gave the agent.
	supplied bool
	// dictated are the addresses in a site call's arguments that could carry private data to another site.
	dictated []address
	// endpoint is a held request's method and address, less its query.
	endpoint string
	// signedIn means that the site knows who the user is.
	signedIn bool
	// approved means that the user saw exact, and accepted it.
	approved bool
	// waited means that time passed, for the user or the critic, after the facts were gathered.
	waited bool
}

type jobKey struct{}

// begin starts a job, which the caller must end. The context that it gives
// carries the job, and ends when the user stops the task.
func (t *Task) begin(ctx context.Context, caller Caller) (context.Context, *job, error) {
	g := t.gateway
	j := &job{gateway: g, task: t, settings: g.settings.Load(), caller: caller, main: &action{}}
	var err error
	if j.state, err = t.load(ctx); err != nil {
		return nil, nil, err
	}
	if j.always, err = g.ledger.scope(ctx, grantsScope(t.info.Owner)); err != nil {
		return nil, nil, err
	}
	if j.exceptions, err = g.ledger.scope(ctx, exceptionsScope); err != nil {
		return nil, nil, err
	}
	ctx, j.cancel = context.WithCancelCause(context.WithValue(ctx, jobKey{}, j))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.released.Load() {
		j.cancel(nil)
		return nil, nil, &refusal{rule: policy.RuleHalted}
	}
	t.jobs[j] = struct{}{}
	return ctx, j, nil
}

func (j *job) end() {
	j.cancel(nil)
	j.task.mu.Lock()
	defer j.task.mu.Unlock()
	delete(j.task.jobs, j)
}

// timed gives a context that ends once the source has had limit to answer.
func (j *job) timed(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if j.settings.CallTimeout > 0 {
		limit = j.settings.CallTimeout
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() {
		cancel(&refusal{rule: policy.RuleTimeout, detail: "The limit is " + limit.String() + "."})
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	j.deadline, j.timeout = timer, limit
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// waitForUser stops the job's clock until resume is called, which starts it afresh.
func (j *job) waitForUser() (resume func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.asking++
	if j.deadline != nil {
		j.deadline.Stop()
	}
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.asking--
		if j.asking == 0 && j.deadline != nil {
			j.deadline.Reset(j.timeout)
		}
	}
}

func (j *job) off(l policy.Layer) bool { return j.settings.Without.Has(l) }

func (j *job) put(ctx context.Context, entries ...Entry) error {
	return j.gateway.ledger.put(ctx, entries...)
}

// granted reports whether the task, or its owner for good, holds this grant.
func (j *job) granted(kind Kind, source, subject string) bool {
	return j.state.has(kind, source, subject) || j.always.has(kind, source, subject)
}

func (j *job) halted() bool {
	return j.state.has(KindStatus, "", "")
}

func (j *job) count(kind Kind, source, subject string) int {
	n, _ := strconv.Atoi(j.state.value(kind, source, subject))
	return n
}

// countUp adds one to a count in the task's scope, and gives the sum.
func (j *job) countUp(ctx context.Context, kind Kind, source, subject string) (int, error) {
	j.task.counting.Lock()
	defer j.task.counting.Unlock()
	n := j.count(kind, source, subject) + 1
	return n, j.put(ctx, j.state.entry(kind, source, subject, strconv.Itoa(n)))
}
