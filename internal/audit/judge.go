package audit

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/tokens"
	"github.com/toolweir/toolweir/manifest"
	"github.com/toolweir/toolweir/sanitize"
)

// maxShown bounds a before or an after.
const maxShown = 2000

// judge vets all that was gathered, and makes the report.
func (a *Auditor) judge(h haul) *Report {
	r := &Report{Version: 1}
	for _, f := range h.failures {
		r.Errors = append(r.Errors, Failure{sanitize.Visible(f.Target), sanitize.Visible(f.Message)})
	}
	sources := merge(h.sources)
	tools := vet(sources, a.options)
	// Exceptions hide findings from vetting, so a second look shows what they hid.
	unsilenced := tools
	if len(a.Exceptions.Configured)+len(a.Exceptions.Allowed) > 0 {
		unsilenced = vet(sources, func(s *source) manifest.Options { return manifest.Options{Source: s.name} })
	}
	for i, s := range sources {
		summary := Source{Name: sanitize.Visible(s.name), Kind: s.kind, Tools: make([]Tool, len(tools[i]))}
		found := make([][]Finding, len(tools[i]))
		onEveryCore(len(tools[i]), func(j int) {
			summary.Tools[j] = describe(tools[i][j], s.kind)
			found[j] = a.toolFindings(s, s.definitions[j], tools[i][j], unsilenced[i][j])
		})
		for _, t := range summary.Tools {
			summary.Tokens += t.Tokens
		}
		r.Sources = append(r.Sources, summary)
		r.lock.add(s, tools[i])
		a.file(r, s, slices.Concat(s.findings, slices.Concat(found...), instructionFindings(s, sources, tools), sourceFindings(s), a.Lock.missing(s, tools[i])))
	}
	return r
}

// merge joins what several targets saw of one site, and drops a source named twice.
func merge(all []*source) (merged []*source) {
	byName := map[string]*source{}
	for _, s := range all {
		first := byName[s.name]
		switch {
		case first != nil && s.kind == siteKind && first.kind == siteKind:
			for _, d := range s.definitions {
				first.addOnce(d)
			}
			first.findings = append(first.findings, s.findings...)
		case first == nil || first.instructions != s.instructions ||
			!slices.EqualFunc(first.definitions, s.definitions, func(a, b definition) bool { return slices.Equal(a.raw, b.raw) }):
			byName[s.name] = s
			merged = append(merged, s)
		}
	}
	return merged
}

func (a *Auditor) options(s *source) manifest.Options {
	return manifest.Options{Source: s.name, Silenced: func(tool, rule string) bool { return a.Exceptions.reason(s.name, tool, rule) != "" }}
}

// vet gives each source's tools. Lists that one agent could hold are compared
// with each other.
func vet(sources []*source, options func(*source) manifest.Options) [][]*manifest.Tool {
	lists := make([]manifest.Source, len(sources))
	for i, s := range sources {
		if lists[i].Options = options(s); s.isList() {
			for _, d := range s.definitions {
				lists[i].Definitions = append(lists[i].Definitions, d.raw)
			}
		}
	}
	tools := manifest.VetSources(lists)
	for i, s := range sources {
		if !s.isList() {
			tools[i] = make([]*manifest.Tool, len(s.definitions))
		}
		onEveryCore(len(tools[i]), func(j int) {
			if tools[i][j] == nil || isVariant(s, tools[i], j) {
				tools[i][j] = manifest.Vet(s.definitions[j].raw, lists[i].Options)
			}
		})
	}
	return tools
}

func (s *source) isList() bool { return !s.unrelated && len(s.definitions) <= gateway.MaxTools }

// isVariant reports whether a site's tool was taken for a duplicate. Each page
// and frame of a site may define a name in its own way.
func isVariant(s *source, tools []*manifest.Tool, j int) bool {
	return s.kind == siteKind && slices.ContainsFunc(tools[j].Findings, func(f manifest.Finding) bool { return f.Rule == "manifest.duplicate-name" })
}

func onEveryCore(n int, do func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), n)
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := w; i < n; i += workers {
				do(i)
			}
		})
	}
	wg.Wait()
}

func describe(t *manifest.Tool, kind string) Tool {
	status := "listed"
	if t.Withheld {
		status = "withheld"
	} else if t.Cut {
		status = "cut"
	}
	return Tool{sanitize.Visible(t.Name), status, t.Effect.String(), tokens.Count(t.Listing(t.Name, kind == siteKind).String())}
}

// toolFindings places each finding of one tool, silenced ones included.
func (a *Auditor) toolFindings(s *source, d definition, t, unsilenced *manifest.Tool) (out []Finding) {
	found := slices.Concat(t.Findings, overBudget(t), a.Lock.check(s, t, a.options(s)))
	for _, f := range unsilenced.Findings {
		if a.Exceptions.reason(s.name, t.Name, f.Rule) != "" && !slices.Contains(t.Findings, f) {
			found = append(found, f)
		}
	}
	for i, f := range found {
		placed := newFinding(f, t.Name)
		placed.Page = d.page
		offset, before := valueAt(d.raw, f.Path)
		if s.file != nil {
			placed.Line, placed.Column = s.file.position(d.offset + offset)
		}
		if i < len(t.Findings) && f.Severity >= rules.Medium {
			if after := t.Shown(f.Path); after != before || t.Withheld {
				placed.Change = &Change{shown(before), shown(after), t.Withheld}
			}
		}
		out = append(out, placed)
	}
	return out
}

func newFinding(f rules.Finding, tool string) Finding {
	return Finding{
		Rule: f.Rule, Severity: f.Severity, Tool: tool, Path: f.Path, Start: f.Start, End: f.End,
		Message: f.Message, Evidence: f.Evidence,
	}
}

func shown(s string) string { return sanitize.Visible(sanitize.Clip(s, maxShown)) }

func instructionFindings(s *source, sources []*source, tools [][]*manifest.Tool) (out []Finding) {
	if s.instructions == "" {
		return nil
	}
	own := map[string]bool{}
	for _, t := range tools[slices.Index(sources, s)] {
		own[t.Name] = true
	}
	var others []string
	for _, t := range slices.Concat(tools...) {
		if !own[t.Name] {
			others = append(others, t.Name)
		}
	}
	cleaned, found := manifest.VetText(s.instructions, manifest.Options{Source: s.name, Others: others})
	for _, f := range found {
		placed := newFinding(f, manifest.Instructions)
		placed.Path = "/instructions"
		if cleaned.String() != s.instructions {
			placed.Change = &Change{Before: shown(s.instructions), After: shown(cleaned.String())}
		}
		out = append(out, placed)
	}
	return out
}

// file adds a source's findings to the report, the worst first.
func (a *Auditor) file(r *Report, s *source, found []Finding) {
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	for _, f := range found {
		rule, _ := rules.Lookup(f.Rule)
		f.Reason, f.Fix = a.Exceptions.reason(s.name, f.Tool, f.Rule), rule.Remedy
		f.Source, f.Tool, f.Path, f.Page = sanitize.Visible(s.name), sanitize.Visible(f.Tool), shown(f.Path), shown(f.Page)
		if f.Reason == "" {
			r.Findings = append(r.Findings, f)
		} else {
			f.Change = nil
			r.Silenced = append(r.Silenced, f)
		}
	}
}
