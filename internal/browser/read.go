package browser

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	// framesLimit bounds the time for all frames but the main one, so that a
	// stuck advertisement cannot hide the page.
	framesLimit = 5 * time.Second
	maxLinks    = 5000
)

// reading is what scripts/read.js gives.
type reading struct {
	Visible  string `json:"visible"`
	Hidden   string `json:"hidden"`
	TooLarge bool   `json:"tooLarge"`
}

// Read implements [gateway.Page].
func (p *page) Read(ctx context.Context) ([]gateway.FrameText, error) {
	main, err := p.mainDocument()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	documents, parents, top := slices.Clone(p.documents), maps.Clone(p.parents), p.top
	p.mu.Unlock()

	room := gateway.MaxMessageBytes
	r, err := p.read(ctx, main, &room)
	if err != nil {
		if ctx.Err() != nil {
			go p.unstick(p.life, main)
		}
		return nil, err
	}
	texts := []gateway.FrameText{{Origin: top, Visible: sanitize.NewRaw(r.Visible), Hidden: sanitize.NewRaw(r.Hidden)}}

	frames, cancel := context.WithTimeout(ctx, framesLimit)
	defer cancel()
	shown := map[string]*document{main.frame: main}
	for _, d := range documents { // a frame comes after its parent
		if d.frame == main.frame || d.origin.IsZero() {
			continue
		}
		if r, err = p.read(frames, d, &room); err != nil {
			continue
		}
		if parent := shown[parents[d.frame]]; parent != nil && p.showsFrame(frames, parent, d.frame) {
			shown[d.frame] = d
		} else {
			r = reading{Hidden: r.Visible + "\n" + r.Hidden}
		}
		texts = append(texts, gateway.FrameText{Origin: d.origin, Visible: sanitize.NewRaw(r.Visible), Hidden: sanitize.NewRaw(r.Hidden)})
	}
	return texts, context.Cause(ctx)
}

// read takes a document's text out of room.
func (p *page) read(ctx context.Context, d *document, room *int) (reading, error) {
	r, err := value[reading](ctx, p.send(d, script(readScript), *room))
	size := len(r.Visible) + len(r.Hidden)
	if r.TooLarge || size > *room || errors.Is(err, devtools.ErrTooLarge) {
		return reading{}, gateway.ErrTooLarge
	}
	*room -= size
	return r, err
}

// showsFrame reports whether a person would see the element that holds a frame.
func (p *page) showsFrame(ctx context.Context, parent *document, frame string) bool {
	var owner struct {
		Node int `json:"backendNodeId"`
	}
	if p.conn.Call(ctx, parent.session.id, devtools.GetFrameOwner, devtools.Params{"frameId": frame}, &owner) != nil {
		return false
	}
	element, err := p.node(ctx, parent, owner.Node)
	if err != nil {
		return false
	}
	shown, _ := value[bool](ctx, p.send(parent, script(readScript), 0, element))
	return shown
}

// Links gives the http and https addresses that the main frame links to, each
// once and without its fragment.
func (p *page) Links(ctx context.Context) ([]string, error) {
	d, err := p.mainDocument()
	if err != nil {
		return nil, err
	}
	const links = `limit => [...new Set([...document.links].filter(a => /^https?:$/.test(a.protocol) && a.href.length < 4096).map(a => a.href.split("#")[0]))].slice(0, limit)`
	return value[[]string](ctx, p.send(d, links, maxLinks))
}

func (p *page) mainDocument() (*document, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := context.Cause(p.life); err != nil {
		return nil, gateway.Explain("the page has ended", err)
	}
	d := p.documentIn(p.tab.target)
	if d == nil || p.top.IsZero() {
		return nil, gateway.Explain("the tab holds no page to read", errors.New("no document with an origin"))
	}
	return d, nil
}
