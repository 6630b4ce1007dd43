package browser

import (
	"slices"
	"strings"
	"time"

	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

// frameEvent holds the parameters of any of the events about a frame.
type frameEvent struct {
	Frame       string `json:"frameId"`
	Parent      string `json:"parentFrameId"`
	Loader      string `json:"loaderId"`
	URL         string `json:"url"`
	Reason      string `json:"reason"`
	Disposition string `json:"disposition"`
	Type        string `json:"navigationType"`
}

type commitEvent struct {
	Frame struct {
		ID       string `json:"id"`
		Parent   string `json:"parentId"`
		Loader   string `json:"loaderId"`
		URL      string `json:"url"`
		Fragment string `json:"urlFragment"`
		Origin   string `json:"securityOrigin"`
		// Unreachable is the address that an error page stands for.
		Unreachable string `json:"unreachableUrl"`
	} `json:"frame"`
}

// arrival is the head of the response to a request.
type arrival struct {
	Request  string `json:"requestId"`
	Response struct {
		Status int `json:"status"`
	} `json:"response"`
}

// navigation is a frame's way to its next document.
type navigation struct {
	loader string // empty until the browser has taken it up
	since  time.Time
}

func (p *page) handle(event devtools.Event) {
	defer p.lock()()
	s := p.sessions[event.Session]
	if s == nil {
		return
	}
	switch event.Method {
	case "Fetch.requestPaused":
		var r paused
		if event.Decode(&r) == nil {
			go p.intercept(s, r)
		}
	case "Fetch.authRequired":
		on(event, func(r paused) {
			p.conn.Post(s.id, devtools.ContinueWithAuth, devtools.Params{"requestId": r.ID, "authChallengeResponse": devtools.Params{"response": "CancelAuth"}})
		})
	case "Network.requestWillBeSent":
		on(event, func(r requestEvent) { p.requested(s, r) })
	case "Network.loadingFinished", "Network.loadingFailed":
		on(event, func(r requestEvent) { p.finished(r.ID, event.Method == "Network.loadingFailed") })
	case "Page.javascriptDialogOpening":
		p.answerDialog(s, event)
	case "Inspector.targetCrashed":
		if s == p.tab {
			p.end(errCrashed)
		}
		p.dropDocuments(func(d *document) bool { return d.session == s })
		p.conn.Abandon(s.id)
	case "Inspector.targetReloadedAfterCrash": // or a worker has started again
		p.conn.Post(s.id, devtools.Resume, nil)
	default:
		if !s.popup {
			p.handleFrames(s, event)
			p.handleTools(s, event)
		}
	}
}

func (p *page) handleFrames(s *session, event devtools.Event) {
	switch event.Method {
	case "Page.frameAttached":
		on(event, func(e frameEvent) { p.parents[e.Frame] = e.Parent })
	case "Page.frameDetached":
		on(event, func(e frameEvent) {
			p.dropDocuments(func(d *document) bool { return d.frame == e.Frame && d.session == s })
			if e.Reason != "swap" {
				delete(p.parents, e.Frame)
				delete(p.navigations, e.Frame)
			}
		})
	case "Page.frameRequestedNavigation":
		on(event, func(e frameEvent) {
			if e.Disposition == "currentTab" && p.navigations[e.Frame] == nil {
				p.navigations[e.Frame] = &navigation{since: time.Now()}
			}
			for _, op := range p.operations {
				op.submitted = op.submitted || strings.HasPrefix(e.Reason, "formSubmission")
			}
		})
	case "Page.frameStartedNavigating":
		on(event, func(e frameEvent) {
			if e.Type != "sameDocument" && e.Type != "historySameDocument" {
				p.navigations[e.Frame] = &navigation{loader: e.Loader, since: time.Now()}
			}
		})
	case "Page.navigatedWithinDocument":
		on(event, func(e frameEvent) {
			if n := p.navigations[e.Frame]; n != nil && n.loader == "" {
				delete(p.navigations, e.Frame)
			}
			if e.Frame == p.tab.target {
				p.url = e.URL
				p.publish()
			}
		})
	case "Network.responseReceived":
		if n := p.navigations[p.tab.target]; n != nil {
			on(event, func(a arrival) {
				if a.Request == n.loader { // a navigation's request goes by its loader's id
					p.arrival = a
				}
			})
		}
	case "Page.frameNavigated":
		on(event, func(e commitEvent) { p.committed(s, e) })
	case "Page.domContentEventFired":
		if s == p.tab {
			p.progress.parsed = time.Now()
		}
	case "Page.loadEventFired":
		if s == p.tab {
			p.progress.loaded = time.Now()
		}
	case "Page.windowOpen":
		on(event, func(e frameEvent) {
			if _, err := origins.Parse(e.URL); err == nil {
				for _, op := range p.operations {
					op.popups++
				}
			}
		})
	}
}

func (p *page) committed(s *session, e commitEvent) {
	frame := e.Frame
	delete(p.navigations, frame.ID)
	// A frame's first real document may inherit the blank one's script world.
	if d := p.documentIn(frame.ID); d != nil && d.session == s {
		p.addDocument(s, d.world)
	}
	if frame.ID != p.tab.target {
		p.parents[frame.ID] = frame.Parent
		return
	}
	p.url = frame.URL + frame.Fragment
	p.top, _ = origins.Parse(frame.Origin) // an error page has none
	if frame.Unreachable != "" {
		p.url = frame.Unreachable
	}
	p.status = 0
	if p.arrival.Request == frame.Loader {
		p.status = p.arrival.Response.Status
	}
	p.progress = progress{committed: time.Now()}
	p.dropDocuments(func(d *document) bool { return d.frame != frame.ID })
	p.traffic.drop(func(r *request) bool { return r.session.hasDocuments() && !r.session.popup })
	clear(p.parents)
	clear(p.navigations)
	p.publish()
}

// answerDialog never leaves a dialog open, since it would block the page. It
// says yes to a question only for calls that the user approved as writes.
func (p *page) answerDialog(s *session, event devtools.Event) {
	var dialog struct {
		Type  string `json:"type"`
		Frame string `json:"frameId"`
	}
	_ = event.Decode(&dialog) // an unknown dialog is dismissed
	asker := slices.ContainsFunc(p.operations, func(op *operation) bool { return op.writes() && op.document.frame == dialog.Frame })
	approved := asker && !slices.ContainsFunc(p.operations, (*operation).isGuarded)
	accept := dialog.Type == "beforeunload" || dialog.Type == "confirm" && approved
	p.conn.Post(s.id, devtools.HandleDialog, devtools.Params{"accept": accept})
}
