package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

// look gives the tab for list_site_tools or read_page, if the agent may still read it.
func (j *job) look(ctx context.Context, action string, o origins.Origin) (*tab, error) {
	a := j.main
	a.Action, a.Tool = action, ""
	t, err := j.tabShowing(o)
	if err != nil {
		return nil, err
	}
	a.exact = o.String()
	return t, j.authorize(ctx, a)
}

// list serves list_site_tools.
func (j *job) list(ctx context.Context, o origins.Origin, query string) (Result, error) {
	t, err := j.look(ctx, "list", o)
	if err != nil {
		return Result{}, err
	}
	return j.listing(ctx, t, query)
}

// listing gives a page's address and its tools: all of them, or those that match a query.
func (j *job) listing(ctx context.Context, t *tab, query string) (Result, error) {
	view, err := j.view(ctx, t)
	if err != nil {
		return Result{}, err
	}
	_, turnedBack := t.tell(view)
	var r reply
	shown, withheld := 0, 0
	for _, s := range view.sites {
		var lines []string
		if s.origin == view.state.Origin {
			lines = j.addressLines(view, turnedBack)
		}
		for _, tool := range matching(s.tools, query) {
			lines, shown = append(lines, j.siteListing(tool, tool.Name)), shown+1
		}
		withheld += s.withheld
		if len(lines) > 0 {
			r.sections = append(r.sections, listingSection(s.origin, lines))
		}
	}
	note := fmt.Sprintf("The page's address, and its tools (%d), one a line. Call one with %s, giving its fence's source as site.", shown, toolCall)
	if shown == 0 && query == "" {
		note = "The page offers no tools. Use " + toolRead + " to read it."
	}
	if top := view.state.Origin; shown == 0 && strings.HasPrefix(top.String(), "http:") && !top.Local() {
		note += " Browsers offer WebMCP only over https."
	}
	r.notes = slices.Concat(view.statusNotes(), []string{note}, turnedBack.notes())
	if withheld > 0 {
		r.notes = append(r.notes, fmt.Sprintf("toolweir withheld %d tool(s).", withheld))
	}
	return j.page(r, toolList)
}

// matching gives the tools whose name or description holds the most words of the query.
func matching(tools []*offer, query string) (best []*offer) {
	words := strings.Fields(strings.ToLower(sanitize.Clip(query, 200)))
	most := min(1, len(words))
	for _, tool := range tools {
		text, score := strings.ToLower(tool.Name+" "+tool.Description), 0
		for _, word := range words {
			if strings.Contains(text, word) {
				score++
			}
		}
		if score > most {
			best, most = nil, score
		}
		if score == most {
			best = append(best, tool)
		}
	}
	return best
}

// callSite serves call_site_tool.
func (j *job) callSite(ctx context.Context, o origins.Origin, name string, arguments []byte) (_ Result, err error) {
	j.main.Tool = name
	if j.tab, err = j.tabShowing(o); err != nil {
		return Result{}, err
	}
	return j.call(ctx, j.tab.site(o), name, arguments)
}

// read serves read_page.
func (j *job) read(ctx context.Context, o origins.Origin) (Result, error) {
	t, err := j.look(ctx, "read", o)
	if err != nil {
		return Result{}, err
	}
	timed, done := j.timed(ctx, siteCallTimeout)
	defer done()
	frames, err := t.page.Read(timed)
	if err != nil {
		return Result{}, after(notRun, sendFailed(timed, err))
	}
	mode := sanitize.Page
	if j.off(policy.Sanitizer) {
		mode = sanitize.Exact
	}
	var r reply
	for i, frame := range frames {
		if !j.readable(frame.Origin) || i > 0 && frame.Visible.Len() == 0 {
			continue
		}
		parts := []sanitize.Raw{frame.Visible}
		if j.off(policy.Sanitizer) {
			parts = append(parts, frame.Hidden)
		}
		j.main.Bytes += frame.Visible.Len()
		j.main.signedIn = t.site(frame.Origin).signedIn()
		body, err := j.admit(ctx, incoming{source: frame.Origin.String(), origin: frame.Origin, parts: parts, mode: mode})
		if err != nil {
			return Result{}, after(ran, err)
		}
		r.sections = append(r.sections, body)
	}
	if len(r.sections) == 0 {
		return Result{}, &refusal{rule: policy.RuleNotOpen}
	}
	return j.page(r, toolRead)
}

// closeSite serves close_site.
func (j *job) closeSite(o origins.Origin) (Result, error) {
	j.main.Action, j.main.Tool, j.main.Source = "close", "", o.String()
	if j.halted() {
		return Result{}, &refusal{rule: policy.RuleHalted}
	}
	t := j.task.firstTab(isAt(o), openedFor(o))
	if t == nil {
		return Result{Text: "No page was open at that site."}, nil
	}
	t.close()
	return Result{Text: "The page is closed."}, nil
}
