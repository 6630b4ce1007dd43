package browser

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

const (
	// reportLag is how long a paused request waits for the page's own report of it,
	// which travels by another road.
	reportLag = 500 * time.Millisecond
	// answerLag is how long a navigation waits for the answer of the tool that
	// began it, which is lost once the next document is ready.
	answerLag = 500 * time.Millisecond
)

var (
	errBeacon   = errors.New("a read-only tool sent a beacon")
	errTooLarge = errors.New("the request is too large to judge")
)

// paused is a request that has not left the browser.
type paused struct {
	ID         string      `json:"requestId"`
	NetworkID  string      `json:"networkId"`
	Frame      string      `json:"frameId"`
	Type       string      `json:"resourceType"`
	Redirected string      `json:"redirectedRequestId"`
	Request    httpRequest `json:"request"`
	TooLarge   bool        `json:"tooLarge"`
}

// intercept lets a request go, or stops it. Stopping it as aborted leaves a
// frame on the document that it has.
func (p *page) intercept(s *session, r paused) {
	params := devtools.Params{"requestId": r.ID}
	topLevel := r.Type == "Document" && s.isTab() && r.Frame == s.target
	var err error
	if !p.probing.Load() {
		err = p.judge(s, r, topLevel)
	}
	defer p.lock()()
	switch {
	case err != nil:
		params["errorReason"] = "Aborted"
		p.conn.Post(s.id, devtools.FailRequest, params)
		if topLevel {
			p.divert(s, err)
		}
	case p.probing.Load():
		params["responseCode"], params["body"] = 200, []byte(probePage)
		params["responseHeaders"] = []devtools.Params{{"name": "Content-Type", "value": "text/html"}}
		p.conn.Post(s.id, devtools.FulfillRequest, params)
	default:
		p.conn.Post(s.id, devtools.ContinueRequest, params)
	}
	for _, op := range p.operations {
		if topLevel && s.popup && op.popups > 0 {
			op.popups--
		}
	}
}

func (p *page) judge(s *session, r paused, topLevel bool) error {
	if r.TooLarge {
		return errTooLarge
	}
	target, err := origins.Parse(r.Request.URL)
	if err != nil {
		return err
	}
	writes := r.Request.changesState()
	made, top := p.awaitReport(s, r, writes)
	if topLevel {
		err = p.judgeNavigation(s, r, target)
	} else if p.guard.Filters(top) {
		err = p.guard.Load(top, target, r.Type == "Document")
	}
	if err == nil && !topLevel {
		err = p.judgeDictated(r, top, target)
	}
	if err == nil {
		err = p.checkHost(target, topLevel)
	}
	if err == nil && writes {
		err = p.judgeWrite(r, made)
	}
	return err
}

// awaitReport gives what is known of a request's making, and the page's origin
// at the time. It waits for the page's report when either depends on it.
func (p *page) awaitReport(s *session, r paused, writes bool) (made *request, top origins.Origin) {
	deadline := time.Now().Add(reportLag)
	var assumed *request
	_ = p.await(p.life, func(now time.Time) time.Duration {
		if assumed == nil {
			assumed = p.attribute(s)
			assumed.unprompted = false
		}
		made, top = p.traffic.requests[r.NetworkID], p.top
		arriving := r.Type != "Document" && p.navigations[p.tab.target] != nil
		if made != nil || r.NetworkID == "" || !writes && !arriving {
			return 0
		}
		return deadline.Sub(now)
	})
	if made == nil {
		made = assumed
	}
	return made, top
}

func (p *page) judgeNavigation(s *session, r paused, target origins.Origin) error {
	p.mu.Lock()
	from := p.top
	if r.Redirected != "" {
		from = s.hop
	}
	s.hop = target
	// A pop-up that no call opened is not worth a question.
	op := p.newest(func(op *operation) bool { return !s.popup || op.isCall() })
	visit := p.newest(func(op *operation) bool {
		return op.permittedOrigin == target && sameAddress(op.permitted, r.Request.URL)
	})
	permitted := visit != nil && !s.popup && r.Redirected == "" && r.Request.Method == http.MethodGet
	if permitted {
		visit.permittedOrigin = origins.Origin{}
	} else if op != nil {
		op.deciding++
	}
	p.mu.Unlock()
	if !permitted {
		if err := p.ask(op, func(ctx context.Context) error { return p.guard.Navigate(ctx, from, r.Request.URL) }); err != nil {
			return err
		}
	}
	if op != nil && op.isCall() && !s.popup {
		p.awaitAnswer(op)
	}
	defer p.lock()()
	p.heading = target
	p.confineWorkers()
	return nil
}

// judgeDictated treats a request as a navigation, if it was the agent that gave
// the page its host. That lasts until the guard allows one.
func (p *page) judgeDictated(r paused, top, target origins.Origin) error {
	p.mu.Lock()
	dictated, op := p.dictated[target.Host()], p.newest(anyOperation)
	if dictated && op != nil {
		op.deciding++
	}
	p.mu.Unlock()
	if !dictated {
		return nil
	}
	return p.ask(op, func(ctx context.Context) error {
		// The answer about an earlier request covers those that queued behind it.
		p.mu.Lock()
		dictated = p.dictated[target.Host()]
		p.mu.Unlock()
		if !dictated {
			return nil
		}
		err := op.unlessDeclined(func() error { return p.guard.Navigate(ctx, top, r.Request.URL) })
		if err == nil {
			defer p.lock()()
			delete(p.dictated, target.Host())
		}
		return err
	})
}

func (p *page) awaitAnswer(op *operation) {
	deadline := time.Now().Add(answerLag)
	_ = p.await(op.ctx, func(now time.Time) time.Duration {
		if op.response.Invocation != "" || op.document.gone || op.submitted {
			return 0
		}
		return deadline.Sub(now)
	})
}

// sameAddress compares the path and query that we asked for with the browser's
// spelling of them.
func sameAddress(ours, theirs string) bool {
	plain := func(address string) string {
		_, address, _ = origins.ParseURL(address)
		address, _, _ = strings.Cut(address, "#")
		if unescaped, err := url.PathUnescape(address); err == nil {
			return unescaped
		}
		return address
	}
	return plain(ours) == plain(theirs)
}

// checkHost asks now what the proxy would ask later, when its refusal would
// replace the page with an error. Without a proxy it is the only check.
func (p *page) checkHost(o origins.Origin, topLevel bool) error {
	if p.proxy != nil {
		if !topLevel {
			return nil
		}
		return p.proxy.Check(p.life, o)
	}
	addr, _ := o.Addr()
	if o.Local() && !addr.IsValid() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if err := p.judgeConnection(o.Host(), o.Port(), netip.Addr{}); err != nil || !addr.IsValid() {
		return err
	}
	return p.judgeConnection(o.Host(), o.Port(), addr)
}

// judgeWrite holds a request that could change state, if a guarded call may have made it.
func (p *page) judgeWrite(r paused, made *request) error {
	p.mu.Lock()
	op := made.suspect
	beacon := r.Type == "Ping" || r.Type == "CSPViolationReport"
	if op == nil && r.Redirected == "" {
		p.traffic.learn(made)
	}
	if op != nil && !beacon {
		op.deciding++
	}
	p.mu.Unlock()
	switch {
	case op == nil:
		return nil
	case beacon:
		return errBeacon
	}
	return p.ask(op, func(ctx context.Context) error {
		return op.unlessDeclined(func() error { return p.guard.Hold(ctx, r.Request.Method, r.Request.URL) })
	})
}

// divert follows a refused navigation. A tool may be waiting for the page to
// unload, which it now never will.
func (p *page) divert(s *session, err error) {
	if s.popup {
		p.closeTarget(s)
		return
	}
	op := p.newest(anyOperation)
	if op == nil {
		return
	}
	if op.diverted = err; op.isCall() {
		time.AfterFunc(stuckAfter, func() { op.cancel(err) })
	}
}

// judgeConnection is the proxy's judge.
func (p *page) judgeConnection(host string, port uint16, addr netip.Addr) error {
	return p.guard.Connect(p.state.Load().Origin, host, port, addr)
}
