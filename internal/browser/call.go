package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

// toolCall is what a permit allows.
type toolCall struct {
	tool                  string
	arguments, definition []byte
	origin                origins.Origin
	document              string
	guarded               bool
	dictated              []string
}

// Call implements [gateway.Page].
func (p *page) Call(ctx context.Context, permit gateway.CallPermit) (gateway.Output, error) {
	s := permit.Spec()
	return p.call(ctx, toolCall{s.Tool, s.Arguments, s.Definition, s.Origin, s.Document, s.Guarded, s.Dictated})
}

func (p *page) call(ctx context.Context, c toolCall) (gateway.Output, error) {
	d, args, err := p.bind(ctx, c)
	if err != nil {
		return gateway.Output{}, err
	}
	op := &operation{document: d, tool: c.tool, guarded: c.guarded}
	p.mu.Lock()
	before := p.state.Load()
	for _, host := range c.dictated {
		p.dictated[host] = true
	}
	p.begin(ctx, op)
	reply := p.send(d, `(call, form) => agent.call(call, form)`, args...) // in the order of p.operations
	p.mu.Unlock()
	defer p.finish(op)

	a, err := value[answer](op.ctx, reply)
	if err != nil {
		if a, err = p.unanswered(op, args[0], err); err != nil {
			return gateway.Output{}, err
		}
	}
	if a.Kind == "stale" {
		return gateway.Output{}, gateway.ErrStale
	}
	// The tool has answered, so running out of time now must not lose that.
	if a.Timer > 0 {
		p.yield(ctx, d, a.Timer+1)
	}
	_ = p.follow(ctx, op, before)
	return p.output(ctx, op, a)
}

// bind finds the very tool that was checked, and gives the arguments for agent.call.
func (p *page) bind(ctx context.Context, c toolCall) (*document, []any, error) {
	if inexactInteger(c.arguments) {
		return nil, nil, gateway.Explain("an argument is an integer that JavaScript would round; send it as a string", gateway.ErrArguments)
	}
	var (
		d           *document
		call        devtools.Params
		form, since int
	)
	err := p.await(ctx, func(time.Time) time.Duration {
		if d == nil {
			i := slices.IndexFunc(p.documents, func(d *document) bool { return d.id == c.document && d.origin == c.origin })
			if i < 0 {
				return 0
			}
			d, since = p.documents[i], p.documents[i].changes
		}
		if d.gone || d.listed < since {
			return doneIf(d.gone)
		}
		if i := slices.IndexFunc(d.tools, func(t tool) bool { return t.Name == c.tool }); i >= 0 && bytes.Equal(d.tools[i].definition, c.definition) {
			p.serial++
			call = devtools.Params{"id": p.serial, "name": c.tool, "serial": d.tools[i].Serial, "input": string(c.arguments), "limit": gateway.MaxMessageBytes}
			form = d.manual[c.tool]
		}
		return 0
	})
	if err != nil && d != nil {
		go p.unstick(p.life, d)
	}
	if closed(p.conn.Done()) {
		err = devtools.ErrClosed
	}
	if err = errors.Join(err, context.Cause(ctx), context.Cause(p.life)); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", gateway.ErrNotSent, err)
	}
	if call == nil {
		return nil, nil, gateway.ErrStale
	}
	if form == 0 {
		return d, []any{call}, nil
	}
	node, err := p.node(ctx, d, form)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", gateway.ErrStale, err)
	}
	return d, []any{call, node}, nil
}

// unanswered makes what it can of a call whose script never returned.
func (p *page) unanswered(op *operation, call any, err error) (answer, error) {
	switch {
	case op.ctx.Err() != nil:
		p.send(op.document, `id => agent.cancel(id)`, call.(devtools.Params)["id"]).Forget()
		go p.unstick(p.life, op.document)
		return answer{}, err
	case errors.Is(err, devtools.ErrTooLarge):
		return answer{Kind: "large"}, nil
	case errors.Is(err, devtools.ErrClosed) || p.life.Err() != nil:
		return answer{}, gateway.Explain("the page or the browser ended during the call", err)
	case strings.Contains(err.Error(), "uniqueContextId not found"):
		return answer{Kind: "stale"}, nil
	}
	// The document went away under the call. That is an answer only if the
	// tool had started, and the page itself moved on.
	p.mu.Lock()
	defer p.mu.Unlock()
	moved := p.navigations[op.document.frame] != nil || op.document.gone && p.progress.committed.After(op.began)
	moved = moved || op.document.gone && p.parents[op.document.frame] != ""
	if op.invocation == "" || !moved || len(p.visiting) > 0 {
		return answer{}, gateway.Explain("the page went away during the call", err)
	}
	return answer{Kind: "none"}, nil
}

// follow waits for what a call set going: its requests, a navigation, a change
// of tools. After a call that set nothing going it returns at once.
func (p *page) follow(ctx context.Context, op *operation, before *gateway.PageState) error {
	if err := p.awaitRequests(ctx, op); err != nil {
		return err
	}
	d, began, moved := op.document, time.Now(), false
	err := p.await(ctx, func(now time.Time) time.Duration {
		moved = d.gone || p.state.Load() != before || p.navigating(p.tab.target, now) > 0 || p.navigating(d.frame, now) > 0
		if moved || !p.listing() {
			return 0
		}
		return began.Add(quietLoading).Sub(now)
	})
	if err != nil || !moved {
		return err
	}
	if err := p.settle(ctx, op, d.frame, firstToolAfterCall); err != nil {
		return err
	}
	return p.awaitRequests(ctx, op)
}

// awaitRequests keeps the guard up until a guarded call's requests have ended,
// and with them those that their answers set off. No call returns with a
// question open.
func (p *page) awaitRequests(ctx context.Context, op *operation) error {
	began := time.Now()
	for {
		waited := false
		err := p.await(ctx, func(now time.Time) time.Duration {
			wait := time.Duration(0)
			if op.deciding > 0 {
				wait = forever
			} else if op.popups > 0 || op.guarded && p.traffic.running(op) {
				wait = latest(began, op.decided).Add(requestLimit).Sub(now)
			}
			waited = waited || wait > 0
			return wait
		})
		if err != nil || !waited {
			return err
		}
		p.yield(ctx, op.document, 10)
	}
}
