package gateway

import (
	"slices"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/origins"
)

// facts gathers all that the policy needs to know about an action.
func (j *job) facts(a *action) policy.Facts {
	f := j.settings.facts()
	f.Halted = j.halted()
	f.Declines = j.count(KindDeclines, a.Source, a.Tool)
	if !a.origin.IsZero() {
		f.Site = j.siteFacts(a.origin)
		f.Site.SignIn = a.signedIn && j.task.signedIn(a.origin) && !j.granted(KindSignIn, a.Source, "")
	}
	switch {
	case a.endpoint != "":
		f.Request = &policy.Request{Approved: a.grantedIn(j.state, KindEndpoint) || a.grantedIn(j.always, KindEndpoint)}
	case a.tool != nil:
		f.Tool = j.toolFacts(a)
	}
	if a.outbound != nil {
		for _, from := range j.privateSources(a.Source) {
			if !a.supplied && !j.mayFlow(from, a.Source) {
				f.Flows = append(f.Flows, from)
			}
		}
		f.Leaks = j.leaks(a)
	}
	return f
}

// leaks gives the recognised values that an action sends to its source or, inside
// an address, through it: the site's own server may be the one to load that.
func (j *job) leaks(a *action) []origins.Leak {
	taint := j.task.taint.Load()
	leaks := taint.Leaks(a.Source, *a.outbound)
	for _, d := range a.dictated {
		if len(leaks) == 0 {
			leaks = taint.Leaks(d.origin.String(), origins.Address(d.url))
		}
	}
	return leaks
}

func (s *Settings) facts() policy.Facts {
	return policy.Facts{ReadOnlyMode: s.Mode == ReadOnly, ReportMode: s.Mode == Report, Without: s.Without}
}

func (j *job) siteFacts(o origins.Origin) *policy.Site {
	access, pattern := j.settings.Sites.Lookup(o)
	s := &policy.Site{
		Access:      access,
		Exact:       pattern == origins.Exactly(o),
		Admitted:    j.granted(KindOrigin, o.String(), ""),
		Blocklisted: j.settings.Blocklist.Has(o.Host()),
	}
	if !s.Exact {
		s.Sensitive, s.LookAlike, s.Local = j.settings.sensitive(o), o.LookAlike(), o.Local()
	}
	return s
}

func (s *Settings) sensitive(o origins.Origin) bool {
	return o.Sensitive() || s.Sensitive.Has(o.Host())
}

// named reports whether o is in one of the user's two sets.
func (s *Settings) named(o origins.Origin) bool {
	access, _ := s.Sites.Lookup(o)
	return access != origins.NoAccess
}

// readable reports whether the agent may read what o sends, without a question.
func (j *job) readable(o origins.Origin) bool {
	f := j.settings.facts()
	f.Site = j.siteFacts(o)
	return !o.IsZero() && policy.Decide(f).Verdict == policy.Allow
}

func (j *job) toolFacts(a *action) *policy.Tool {
	rule, byName := j.settings.toolRule(a.Source, a.origin, a.Tool)
	return &policy.Tool{
		Effect:         a.tool.effect,
		Rule:           rule,
		ByName:         byName,
		Cut:            a.tool.Cut || a.tool.current.Cut,
		Changed:        a.tool.changed,
		TaskGrant:      j.state.has(KindWrites, a.Source, "") || a.grantedIn(j.state, KindTool),
		AlwaysGrant:    a.grantedIn(j.always, KindTool),
		AfterInjection: j.state.has(KindInjection, "", ""),
		AfterSuspicion: j.state.has(KindSuspicion, "", ""),
	}
}

// grantedIn reports whether a scope holds a grant that was given to the action's
// tool as it is pinned now.
func (a *action) grantedIn(s *scope, kind Kind) bool {
	return a.pinKey != "" && s.value(kind, a.Source, a.grantSubject()) == a.pinKey
}

func (a *action) grantSubject() string {
	if a.endpoint != "" {
		return a.endpoint + " " + a.Tool
	}
	return a.Tool
}

// toolRule gives the user's word on a tool, and whether it names that very tool.
func (s *Settings) toolRule(source string, o origins.Origin, tool string) (ToolRule, bool) {
	if !o.IsZero() {
		_, pattern := s.Sites.Lookup(o)
		source = pattern.String()
	}
	if rule, ok := s.Tools[source][tool]; ok && tool != "*" {
		return rule, true
	}
	return s.Tools[source]["*"], false
}

// privateSources names the sources, other than dest, that have shown the agent private data.
func (j *job) privateSources(dest string) (sources []string) {
	for _, e := range j.state.where(func(e Entry) bool { return e.Kind == KindPrivate && e.Source != dest }) {
		sources = append(sources, e.Source)
	}
	slices.Sort(sources)
	return sources
}

// mayFlow reports whether the user has let data go from one source to another.
// A standing grant is for those very servers, not for others of the same name.
func (j *job) mayFlow(from, to string) bool {
	standing, ok := j.always.get(KindFlow, from, to)
	return ok && standing.Value == j.gateway.identities(from, to) || j.state.has(KindFlow, from, to)
}
