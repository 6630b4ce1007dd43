package browser

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

// document is one loaded document, in the main frame or another.
type document struct {
	id      string
	session *session
	frame   string
	world   worldInfo
	origin  origins.Origin // zero if opaque
	gone    bool

	tools []tool
	// manual gives the DOM node of each form that does not submit itself.
	manual map[string]int
	// changes counts the browser's reports of a change, and listed how many of
	// them tools reflects.
	changes, listed int
}

// tool is a definition, and the number that the document knows it by.
type tool struct {
	Name       string `json:"name"`
	Serial     int    `json:"serial"`
	Definition string `json:"definition"`
	definition []byte
}

// worldInfo is the browser's description of a script world.
type worldInfo struct {
	ID     int    `json:"id"`
	Unique string `json:"uniqueId"`
	Name   string `json:"name"`
	Origin string `json:"origin"`
	Data   struct {
		Frame string `json:"frameId"`
	} `json:"auxData"`
}

type worldEvent struct {
	Created   worldInfo `json:"context"`
	Destroyed string    `json:"executionContextUniqueId"`
}

type toolsEvent struct {
	TooLarge bool `json:"tooLarge"`
	Tools    []struct {
		Name        string `json:"name"`
		Frame       string `json:"frameId"`
		Form        int    `json:"backendNodeId"`
		Annotations struct {
			Autosubmit bool `json:"autosubmit"`
		} `json:"annotations"`
	} `json:"tools"`
}

func (p *page) handleTools(s *session, event devtools.Event) {
	switch event.Method {
	case "Runtime.executionContextCreated":
		on(event, func(e worldEvent) {
			if e.Created.Name == world {
				p.addDocument(s, e.Created)
			}
		})
	case "Runtime.executionContextDestroyed":
		on(event, func(e worldEvent) { p.dropDocuments(func(d *document) bool { return d.world.Unique == e.Destroyed }) })
	case "Runtime.executionContextsCleared":
		p.dropDocuments(func(d *document) bool { return d.session == s })
	case "WebMCP.toolsAdded", "WebMCP.toolsRemoved":
		on(event, func(e toolsEvent) { p.toolsChanged(s, e) })
	case "WebMCP.toolInvoked":
		on(event, p.invoked)
	case "WebMCP.toolResponded":
		on(event, p.responded)
	}
}

func (p *page) addDocument(s *session, w worldInfo) {
	p.dropDocuments(func(d *document) bool { return d.frame == w.Data.Frame })
	p.serial++
	d := &document{id: p.context + "/" + strconv.Itoa(p.serial), session: s, frame: w.Data.Frame, world: w, manual: map[string]int{}}
	d.origin, _ = origins.Parse(w.Origin)
	if d.frame == p.tab.target {
		p.documents = slices.Insert(p.documents, 0, d)
	} else {
		p.documents = append(p.documents, d)
	}
}

func (p *page) dropDocuments(match func(*document) bool) {
	hadTools := false
	p.documents = slices.DeleteFunc(p.documents, func(d *document) bool {
		d.gone = match(d)
		hadTools = hadTools || d.gone && len(d.tools) > 0
		return d.gone
	})
	if hadTools {
		p.publish()
	}
}

func (p *page) documentIn(frame string) *document {
	for _, d := range p.documents {
		if d.frame == frame {
			return d
		}
	}
	return nil
}

func (p *page) toolsChanged(s *session, e toolsEvent) {
	for _, t := range e.Tools {
		d := p.documentIn(t.Frame)
		if d == nil {
			continue
		}
		delete(d.manual, t.Name)
		if t.Form != 0 && !t.Annotations.Autosubmit && len(d.manual) <= gateway.MaxTools {
			d.manual[t.Name] = t.Form
		}
		p.relist(d)
	}
	for _, d := range p.documents {
		if e.TooLarge && d.session == s {
			p.relist(d)
		}
	}
}

// relist has a document's tools read again. The events themselves lack titles,
// and a page can send any number of them; one listing at a time answers them all.
func (p *page) relist(d *document) {
	if d.origin.IsZero() {
		return
	}
	if d.changes++; d.changes == d.listed+1 {
		go func() {
			for p.list(d) {
			}
		}()
	}
}

// list reads a document's tools, and reports whether they have changed again.
func (p *page) list(d *document) (again bool) {
	p.mu.Lock()
	changes, limits := d.changes, p.limits(d)
	p.mu.Unlock()
	began := time.Now()
	var tools []tool
	text, err := value[string](p.life, p.send(d, `limits => agent.list(limits)`, limits))
	if err != nil || json.Unmarshal([]byte(text), &tools) != nil {
		tools = nil
	}
	for i := range tools {
		tools[i].definition, tools[i].Definition = []byte(tools[i].Definition), ""
	}
	unlock := p.lock()
	d.tools, d.listed = tools, changes
	again = d.listed != d.changes && !d.gone && p.life.Err() == nil
	p.publish()
	unlock()
	if again { // so that a flood takes a bounded share of the processor
		time.Sleep(min(time.Since(began), 50*time.Millisecond))
	}
	return again
}

// limits says how much a document may list: one tool more than the gateway takes,
// so that it can tell. Frames share one allowance, and cannot starve the main frame.
func (p *page) limits(d *document) devtools.Params {
	count, size := gateway.MaxTools+1, gateway.MaxMessageBytes/2
	for _, other := range p.documents {
		if other != d && other.frame != p.tab.target && d.frame != p.tab.target {
			count -= len(other.tools)
			for _, t := range other.tools {
				size -= len(t.definition)
			}
		}
	}
	manual := make([]string, 0, len(d.manual))
	for name := range d.manual {
		manual = append(manual, name)
	}
	return devtools.Params{"tools": max(count, 0), "bytes": size, "manual": manual}
}

// publish replaces the page's state, if it differs.
func (p *page) publish() {
	next := &gateway.PageState{URL: p.url, Origin: p.top, Status: p.status}
	for _, d := range p.documents {
		for _, t := range d.tools {
			next.Tools = append(next.Tools, gateway.PageTool{Origin: d.origin, Document: d.id, Definition: t.definition})
		}
	}
	old := p.state.Load()
	same := slices.EqualFunc(old.Tools, next.Tools, func(a, b gateway.PageTool) bool {
		return a.Document == b.Document && bytes.Equal(a.Definition, b.Definition)
	})
	if old.Gone || same && old.URL == next.URL && old.Origin == next.Origin && old.Status == next.Status {
		return
	}
	p.state.Store(next)
	p.progress.changed = time.Now()
}
