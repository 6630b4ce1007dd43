package browser

import (
	"context"
	"errors"
	"strings"

	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

const (
	maxPopups       = 4
	asyncStackDepth = 4
)

// session is a DevTools session with one of a page's targets: the tab, a frame
// in another process, a worker, or a pop-up.
type session struct {
	id, parent string
	target     string // for a tab or a frame, also its frame's id
	kind       string
	// popup marks a pop-up, or something in one. It is guarded, and gives the
	// agent nothing.
	popup bool
	ready bool
	// hop is the origin of a tab's latest navigation request, which a redirect comes from.
	hop origins.Origin
}

func (s *session) isTab() bool { return s.kind == "page" }

func (s *session) hasDocuments() bool { return s.isTab() || s.kind == "iframe" }

// attached guards a new target, and only then lets it run.
func (p *page) attached(parent string, a attachment) {
	defer p.lock()()
	s := &session{id: a.Session, parent: parent, target: a.Target.ID, kind: a.Target.Type}
	switch owner := p.sessions[parent]; {
	case owner != nil:
		s.popup = owner.popup
	case s.isTab() && p.tab == nil:
		p.tab = s
	case s.isTab():
		s.popup = true
	}
	p.sessions[s.id] = s
	// A shared worker can be guarded only while its script is on the way, and one
	// from a blob: or data: address has it at once.
	unguarded := s.kind == "shared_worker" && !strings.HasPrefix(a.Target.URL, "http")
	if unguarded || s.isTab() && p.tabs() > 1+maxPopups {
		p.closeTarget(s)
		return
	}
	if s.kind == "service_worker" {
		o, _ := origins.Parse(a.Target.URL)
		p.workers[o] = true
		p.confineWorkers()
	}
	go p.prepare(s)
}

// confineWorkers keeps service workers from answering a navigation from one
// origin to another, which would make no request for the guard to see. The tab
// may use one only until it is at, or on its way to, some other origin.
func (p *page) confineWorkers() {
	for o := range p.workers {
		if o != p.top || o != p.heading {
			p.conn.Post(p.tab.id, devtools.BypassServiceWorker, devtools.Params{"bypass": true})
			return
		}
	}
}

func (p *page) tabs() (n int) {
	for _, s := range p.sessions {
		if s.isTab() {
			n++
		}
	}
	return n
}

func (p *page) closeTarget(s *session) {
	p.conn.Post("", devtools.CloseTarget, devtools.Params{"targetId": s.target})
}

// prepare leaves a target paused for good if its requests cannot be intercepted.
func (p *page) prepare(s *session) {
	var replies []*devtools.Reply
	send := func(m devtools.Method, params devtools.Params) {
		replies = append(replies, p.conn.Send(s.id, m, params))
	}
	var webMCP *devtools.Reply
	var err error
	if s.hasDocuments() || s.parent == "" { // a dedicated worker's requests pause in its page
		err = p.conn.Call(p.life, s.id, devtools.EnableFetch, devtools.Params{"handleAuthRequests": true}, nil)
	}
	send(devtools.EnableNetwork, devtools.Params{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1})
	// Worklets are held for a debugger whether or not we ask for them, so we must.
	send(devtools.SetAutoAttach, autoAttach("iframe", "worker", "worklet", "shared_storage_worklet", "auction_worklet"))
	if s.hasDocuments() {
		send(devtools.EnablePage, nil)
	}
	if s.isTab() {
		send(devtools.SetPrerenderingAllowed, devtools.Params{"isAllowed": false})
	}
	if s.isTab() && s.popup { // see confineWorkers
		send(devtools.BypassServiceWorker, devtools.Params{"bypass": true})
	}
	if !s.popup {
		send(devtools.EnableRuntime, nil)
		send(devtools.SetAsyncStackDepth, devtools.Params{"maxDepth": asyncStackDepth})
	}
	if s.hasDocuments() && !s.popup {
		send(devtools.AddScript, devtools.Params{"source": agentScript, "worldName": world, "runImmediately": !s.isTab()})
		send(devtools.AddScript, devtools.Params{"source": legacyScript + timersScript})
		webMCP = p.conn.Send(s.id, devtools.EnableWebMCP, nil)
	}
	if err == nil {
		send(devtools.Resume, nil)
	}
	err = errors.Join(err, devtools.WaitAll(p.life, replies...))
	if webMCP != nil {
		if missing := webMCP.Wait(p.life, nil); missing != nil && err == nil {
			err = noWebMCP(missing)
		}
	}
	defer p.lock()()
	s.ready = err == nil
	if err != nil && s == p.tab {
		p.end(err)
	}
}

// detached forgets a target, and gives the sessions that ended with it.
func (p *page) detached(id string) (children []string) {
	defer p.lock()()
	s := p.sessions[id]
	if s == p.tab {
		p.end(errPageClosed)
	}
	delete(p.sessions, id)
	p.dropDocuments(func(d *document) bool { return d.session == s })
	p.traffic.drop(func(r *request) bool { return r.session == s })
	for _, other := range p.sessions {
		if other.parent == id {
			children = append(children, other.id)
		}
	}
	return children
}

// unstick ends a script that goes on keeping a document busy, as it would block
// every later call and navigation.
func (p *page) unstick(ctx context.Context, d *document) {
	stuck := errors.New("the document is busy")
	ctx, cancel := context.WithTimeoutCause(ctx, stuckAfter, stuck)
	defer cancel()
	if !errors.Is(p.send(d, `() => {}`).Wait(ctx, nil), stuck) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, op := range p.operations {
		if op.invocation != "" && op.document.session == d.session {
			return // that script may be another call's
		}
	}
	p.conn.Post(d.session.id, devtools.TerminateExecution, nil)
}
