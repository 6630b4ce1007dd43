package browser

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/internal/proxy"
	"github.com/toolweir/toolweir/origins"
)

var (
	errPageClosed = errors.New("the page was closed")
	errCrashed    = errors.New("the page crashed")
)

// page is a [gateway.Page].
type page struct {
	browser *Browser
	conn    *devtools.Conn
	guard   gateway.Guard
	proxy   *proxy.Proxy // nil in a remote browser
	context string       // the browser context's id

	life     context.Context // its cause says why the page ended
	end      context.CancelCauseFunc
	disposed chan struct{}
	visiting chan struct{} // held by the one Visit that may run
	state    atomic.Pointer[gateway.PageState]
	probing  atomic.Bool // every request is answered with the probe's page

	mu          sync.Mutex
	changed     chan struct{} // closed at the next change, if anyone waits for one
	tab         *session
	sessions    map[string]*session
	documents   []*document       // the main frame's first
	parents     map[string]string // of frames
	navigations map[string]*navigation
	url         string
	top         origins.Origin
	status      int                     // of the main frame's document
	arrival     arrival                 // the latest answer to a navigation of the main frame
	heading     origins.Origin          // where the last allowed navigation led
	workers     map[origins.Origin]bool // the origins that have run a service worker
	progress    progress
	operations  []*operation
	serial      int // numbers documents and calls
	traffic     traffic
	dictated    map[string]bool // see judgeDictated
	signedIn    map[origins.Origin]bool
}

func (b *Browser) newPage(ctx context.Context, guard gateway.Guard) (*page, error) {
	e, err := b.engine(ctx)
	if err != nil {
		return nil, err
	}
	p := &page{
		browser:     b,
		conn:        e.conn,
		guard:       guard,
		disposed:    make(chan struct{}),
		visiting:    make(chan struct{}, 1),
		sessions:    map[string]*session{},
		parents:     map[string]string{},
		navigations: map[string]*navigation{},
		traffic:     traffic{requests: map[string]*request{}, sightings: map[uint64]int{}, begun: map[uint64]bool{}},
		workers:     map[origins.Origin]bool{},
		dictated:    map[string]bool{},
		signedIn:    map[origins.Origin]bool{},
	}
	p.life, p.end = context.WithCancelCause(b.life)
	p.state.Store(&gateway.PageState{})
	// Opening outlives a caller that gives up, so that what it made is disposed of.
	opened := make(chan error, 1)
	go func() {
		opened <- p.open(e)
		context.AfterFunc(p.life, func() { p.dispose(e) })
	}()
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		p.end(err)
		return nil, err
	}
	return p, nil
}

func (p *page) open(e *engine) (err error) {
	ctx, cancel := context.WithTimeout(p.browser.life, startTimeout)
	defer cancel()
	if !p.browser.remote() {
		if p.proxy, err = p.browser.network.Start(p.judgeConnection); err != nil {
			return err
		}
	}
	if p.context, err = newContext(ctx, p.conn, p.proxy); err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			p.conn.Close() // the browser is frozen, so the next page starts another
		}
		return err
	}
	e.add(p)
	err = devtools.WaitAll(ctx,
		p.conn.Send("", devtools.SetDownloadBehavior, devtools.Params{"behavior": "deny", "browserContextId": p.context}),
		p.conn.Send("", devtools.GrantPermissions, devtools.Params{"permissions": []string{}, "browserContextId": p.context}),
		p.conn.Send("", devtools.CreateTarget, devtools.Params{"url": "about:blank", "browserContextId": p.context, "newWindow": true, "width": 1280, "height": 900}))
	if err != nil {
		return err
	}
	if err := p.await(ctx, func(time.Time) time.Duration { return doneIf(p.tab != nil && p.tab.ready) }); err != nil {
		return err
	}
	// A blank tab is no secure context, so it has no modelContext to look for.
	const supported = `() => document.featurePolicy?.features().includes("tools") || "agentInvoked" in SubmitEvent.prototype`
	var ok bool
	if err := runInTab(ctx, p.conn, p.tab.id, p.tab.target, supported, &ok); err != nil {
		return err
	}
	if !ok {
		return noWebMCP(nil)
	}
	return nil
}

// newContext makes an off-the-record context whose only way out is via.
func newContext(ctx context.Context, conn *devtools.Conn, via *proxy.Proxy) (string, error) {
	params := devtools.Params{"disposeOnDetach": true}
	if via != nil {
		params["proxyServer"], params["proxyBypassList"] = via.URL(), "<-loopback>"
	}
	var created struct {
		ID string `json:"browserContextId"`
	}
	err := conn.Call(ctx, "", devtools.CreateContext, params, &created)
	return created.ID, err
}

func (p *page) dispose(e *engine) {
	defer close(p.disposed)
	if p.proxy != nil {
		p.proxy.Close()
	}
	e.remove(p)
	ctx, cancel := context.WithTimeout(p.browser.life, 2*time.Second)
	defer cancel()
	// With the proxy closed nothing more can leave, even if this fails.
	_ = p.conn.Call(ctx, "", devtools.DisposeContext, devtools.Params{"browserContextId": p.context}, nil)
}

// Close implements [gateway.Page].
func (p *page) Close() error {
	p.end(errPageClosed)
	<-p.disposed
	return nil
}

// State implements [gateway.Page].
func (p *page) State() *gateway.PageState {
	state := p.state.Load()
	if state.Gone || p.life.Err() == nil && !closed(p.conn.Done()) {
		return state
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.state.Load().Gone {
		p.state.Store(&gateway.PageState{URL: p.url, Origin: p.top, Gone: true})
	}
	return p.state.Load()
}

// lock takes the page's lock to change it. The function that it gives unlocks
// the page, and wakes whoever waits for a change.
func (p *page) lock() (unlock func()) {
	p.mu.Lock()
	return func() {
		if p.changed != nil {
			close(p.changed)
			p.changed = nil
		}
		p.mu.Unlock()
	}
}
