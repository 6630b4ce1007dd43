package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/user"
	"github.com/toolweir/toolweir/manifest"
	"github.com/toolweir/toolweir/origins"
)

// source is the pins of one source, as one owner has them.
type source struct {
	Key, Name, Owner string
	Pins             []gateway.Pinned
	Changed, Flagged int
}

func sourcesOf(pins []gateway.Pinned) (sources []*source) {
	byScope := map[string]*source{}
	for _, p := range pins {
		s := byScope[p.Scope]
		if s == nil {
			s = &source{Key: key(p.Scope), Name: p.Source, Owner: user.OwnerIn(p.Scope)}
			byScope[p.Scope], sources = s, append(sources, s)
		}
		s.Pins = append(s.Pins, p)
		if p.Latest() == nil {
			s.Flagged++
		} else if p.Pending != nil {
			s.Changed++
		}
	}
	slices.SortFunc(sources, func(a, b *source) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Key, b.Key)) })
	return sources
}

// tool is a pin, with the definition that the agent is shown, vetted.
type tool struct {
	Pin gateway.Pinned
	*manifest.Tool
	// Next is the changed definition that waits to be accepted, or nil.
	Next *manifest.Tool
}

// pinKey changes with the definitions, so that only the one shown can be accepted.
func pinKey(p gateway.Pinned) string {
	return key(p.Scope, p.Tool, string(p.Latest()), string(p.Pending))
}

func (t tool) Key() string     { return pinKey(t.Pin) }
func (t tool) Diff() string    { return manifest.Diff(t.Raw, t.Next.Raw) }
func (t tool) Before() []run   { return jsonRuns(string(t.Raw), t.Findings) }
func (t tool) NeedsLook() bool { return t.Flagged() || t.Next != nil }

func (t tool) After() []run {
	_, notSite := origins.Parse(t.Pin.Source)
	return jsonRuns(t.Listing(t.Name, notSite == nil && !t.Pin.Demoted).String(), nil)
}

// Tags say how the gateway treats the tool.
func (t tool) Tags() (tags []toned) {
	if t.Withheld {
		tags = append(tags, toned{"bad", "Withheld"})
	} else if t.Cut {
		tags = append(tags, toned{"warn", "Instruction cut"})
	}
	if t.Next != nil {
		tags = append(tags, toned{"warn", "Changed"})
	}
	if t.Pin.Demoted && t.Effect == hints.Read {
		return append(tags, toned{"warn", "Write, though it claims to read"})
	}
	if !t.Withheld {
		tags = append(tags, toned{"plain", capital(t.Effect.String())})
	}
	return tags
}

type toolsView struct {
	Query                    url.Values
	Sources                  []*source
	Chosen                   *source
	Tools                    []tool
	SourcesPager, ToolsPager pager
}

func (c *console) tools(ctx context.Context, query url.Values) (any, error) {
	pins, err := c.sees.pins(ctx)
	if len(pins) == 0 {
		return toolsView{}, err
	}
	sources := sourcesOf(pins)
	named := func(s *source) bool { return s.Key == query.Get("source") || s.Name == query.Get("source") }
	v := toolsView{Query: query, Chosen: sources[max(0, slices.IndexFunc(sources, named))]}
	v.Sources, v.SourcesPager = paged(sources, query, "sources")
	tools, err := c.vet(ctx, v.Chosen)
	v.Tools, v.ToolsPager = paged(tools, query, "from")
	return v, err
}

// vet cleans a source's pinned tools as its gateway does. Those that need a look come first.
func (c *console) vet(ctx context.Context, s *source) ([]tool, error) {
	options, err := c.sees.vetOptions(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	raws := make([][]byte, len(s.Pins))
	for i, p := range s.Pins {
		if raws[i] = p.Latest(); raws[i] == nil {
			raws[i] = p.Pending
		}
	}
	var first, rest []tool
	for i, vetted := range manifest.VetAll(raws, options) {
		t := tool{Pin: s.Pins[i], Tool: vetted}
		if t.Pin.Latest() != nil && t.Pin.Pending != nil {
			t.Next = manifest.Vet(t.Pin.Pending, options)
		}
		if t.NeedsLook() {
			first = append(first, t)
		} else {
			rest = append(rest, t)
		}
	}
	return append(first, rest...), nil
}

func (c *console) changePin(r *http.Request) (string, error) {
	pins, err := c.sees.pins(r.Context())
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(pins, func(p gateway.Pinned) bool { return pinKey(p) == r.PostFormValue("pin") })
	switch do := r.PostFormValue("do"); {
	case i >= 0 && do == "accept" && pins[i].Pending != nil:
		return do, c.user.AcceptPin(r.Context(), pins[i])
	case i >= 0 && do == "forget":
		return do, c.user.ForgetPin(r.Context(), pins[i])
	}
	return "", errStale
}
