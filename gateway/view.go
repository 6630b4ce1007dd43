package gateway

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	maxShownAddress = 1000
	// maxAddedBytes is how much of new tools' definitions a call's result carries.
	// Past it, the result gives their names.
	maxAddedBytes = 6000
)

// pageView is what the agent may know of a page at one moment.
type pageView struct {
	state *PageState
	// sites are the origins that may be read, the main frame's first.
	sites []siteView
}

type siteView struct {
	origin   origins.Origin
	tools    []*offer
	withheld int
}

func (j *job) view(ctx context.Context, t *tab) (pageView, error) {
	v := pageView{state: t.page.State()}
	all := []origins.Origin{v.state.Origin}
	for _, tool := range v.state.Tools {
		if !slices.Contains(all, tool.Origin) {
			all = append(all, tool.Origin)
		}
	}
	t.keepSites(all)
	for _, o := range all {
		if !j.readable(o) {
			continue
		}
		s := t.site(o)
		set, err := s.tools(ctx, j, v.state)
		if err == nil && s.signedIn() {
			err = j.put(ctx, j.private(o.String(), "signed in")...)
		}
		if err != nil {
			return v, err
		}
		tools := set.offered(j.settings, o)
		v.sites = append(v.sites, siteView{o, tools, len(set.all) - len(tools)})
	}
	return v, nil
}

func (v pageView) toolsAt(o origins.Origin) []*offer {
	if i := slices.IndexFunc(v.sites, func(s siteView) bool { return s.origin == o }); i >= 0 {
		return v.sites[i].tools
	}
	return nil
}

// statusNotes warns of an error page. It is still shown, since some hosts serve
// a working application that way.
func (v pageView) statusNotes() []string {
	if v.state.Status < 400 {
		return nil
	}
	return []string{"The site answered with HTTP status " + strconv.Itoa(v.state.Status) + ", so this is likely an error page."}
}

// tell notes that the agent is about to hear of a view. It gives what the agent
// heard before, and any navigation refused since.
func (t *tab) tell(v pageView) (before pageView, turnedBack *refusedVisit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, turnedBack, t.told, t.turnedBack = t.told, t.turnedBack, v, nil
	return before, turnedBack
}

func (t *tab) hasNews() bool {
	state := t.page.State()
	t.mu.Lock()
	defer t.mu.Unlock()
	return state != t.told.state || t.turnedBack != nil
}

// addPageChanges adds to a site call's result what has changed on the page since
// the agent last heard: its address, and the tools come and gone.
func (j *job) addPageChanges(ctx context.Context, result Result) Result {
	if j.tab == nil || !j.tab.hasNews() || j.tab.page.State().Gone || j.halted() {
		return result
	}
	const brief = "\nThe page may have changed: call " + toolList + "."
	now, err := j.view(ctx, j.tab)
	if err != nil {
		result.Text += brief
		return result
	}
	before, turnedBack := j.tab.tell(now)
	moved := before.state == nil || before.state.URL != now.state.URL || before.state.Status != now.state.Status
	r := reply{notes: turnedBack.notes()}
	if moved {
		r.notes = append(r.notes, now.statusNotes()...)
	}
	r.notes = append(r.notes, "What changed on the page:")
	sites := slices.Clone(now.sites)
	for _, s := range before.sites {
		if !slices.ContainsFunc(sites, func(other siteView) bool { return other.origin == s.origin }) {
			sites = append(sites, siteView{origin: s.origin})
		}
	}
	for _, s := range sites {
		var lines []string
		if s.origin == now.state.Origin && (turnedBack != nil || moved) {
			lines = j.addressLines(now, turnedBack)
		}
		lines = append(lines, j.toolChanges(before.toolsAt(s.origin), s.tools)...)
		if len(lines) > 0 {
			r.sections = append(r.sections, listingSection(s.origin, lines))
		}
	}
	if len(r.sections) == 0 {
		return result
	}
	for _, more := range []string{"\n" + j.render(r).Text, brief} {
		if j.limit().holds(result.Text + more) {
			result.Text += more
			break
		}
	}
	return result
}

func (j *job) toolChanges(before, now []*offer) (lines []string) {
	digests := map[string]string{}
	for _, tool := range before {
		digests[tool.Name] = tool.Digest
	}
	var names, listings, gone []string
	for _, tool := range now {
		if digests[tool.Name] != tool.Digest {
			names, listings = append(names, tool.Name), append(listings, j.siteListing(tool, tool.Name))
		}
		delete(digests, tool.Name)
	}
	for _, tool := range before {
		if _, left := digests[tool.Name]; left {
			gone = append(gone, tool.Name)
		}
	}
	if len(gone) > 0 {
		lines = append(lines, jsonLine("tools_removed", gone))
	}
	if added := strings.Join(listings, ","); len(added) > maxAddedBytes {
		lines = append(lines, jsonLine("tools_added", names))
	} else if added != "" {
		lines = append(lines, `{"tools_added":[`+added+`]}`)
	}
	return lines
}

// siteListing passes on a read-only claim only where the guard enforces it.
func (j *job) siteListing(tool *offer, name string) string {
	return tool.Listing(name, tool.effect == hints.Read && j.settings.Mode != Report).String()
}

// addressLines shows where the page is, and where it was stopped from going. Both
// count as supplied, unless that would let open_site do what was just refused.
func (j *job) addressLines(v pageView, turnedBack *refusedVisit) []string {
	line := func(key, address string, o origins.Origin, supply bool) string {
		shown := j.shownAddress(address, o)
		if supply && shown == address {
			j.task.taint.Load().Supply(v.state.Origin.String(), address)
		}
		return jsonLine(key, shown)
	}
	lines := []string{line("address", v.state.URL, v.state.Origin, true)}
	if turnedBack != nil && !turnedBack.origin.IsZero() {
		lines = append(lines, line("refused_navigation", turnedBack.url, turnedBack.origin, !turnedBack.madeUp))
	}
	return lines
}

// shownAddress gives an address at o that the page supplies, or o alone if the
// page has put too much in it, or something that reads like an instruction.
func (j *job) shownAddress(address string, o origins.Origin) string {
	if len(address) > maxShownAddress {
		return o.String()
	}
	words, err := url.QueryUnescape(address)
	if err != nil {
		words = address
	}
	words = strings.NewReplacer("-", " ", "_", " ", "/", " ", "%20", " ").Replace(strings.TrimPrefix(words, o.String()))
	if rules.Worst(screen([]sanitize.Raw{sanitize.NewRaw(words)}, sanitize.Plain, j.settings.Without).findings) >= rules.Medium {
		return o.String()
	}
	return address
}

func jsonLine(key string, value any) string {
	line, _ := json.Marshal(map[string]any{key: value}, lenient) // strings always encode
	return string(line)
}

func listingSection(o origins.Origin, lines []string) section {
	texts := make([]sanitize.Text, len(lines))
	for i, line := range lines {
		texts[i] = sanitize.Clean(sanitize.NewRaw(line), sanitize.Page).Text
	}
	return section{source: o.String(), text: sanitize.Join(texts, "\n")}
}
