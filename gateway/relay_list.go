package gateway

import (
	"cmp"
	"context"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/manifest"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	maxItemBytes       = 256 << 10
	maxIdentifierBytes = 2 << 10
)

// relayedList is one of the lists that servers offer besides their tools.
type relayedList struct {
	method, key string
	of          func(*Catalog) [][]byte
	// id points to the field by which an item is asked for.
	id func(*item) *string
}

var relayedLists = [...]relayedList{
	{"resources/list", "resources", func(c *Catalog) [][]byte { return c.Resources }, func(it *item) *string { return &it.URI }},
	{"resources/templates/list", "resourceTemplates", func(c *Catalog) [][]byte { return c.Templates }, func(it *item) *string { return &it.Template }},
	{"prompts/list", "prompts", func(c *Catalog) [][]byte { return c.Prompts }, func(it *item) *string { return &it.Name }},
}

// relayList gives the vetted items of every server that is up, in one page.
func (j *job) relayList(ctx context.Context, list relayedList) ([]byte, error) {
	g := j.gateway
	catalogs, _ := j.awaitCatalogs(ctx) // listing the tools reports a server that is down
	known, all, taken := g.directory(), []item{}, map[string]bool{}
	for i, s := range g.servers {
		if catalogs[i] == nil {
			continue
		}
		items, err := j.vetItems(ctx, s, list, list.of(catalogs[i]))
		if err != nil {
			return nil, listFailed(err)
		}
		for _, it := range items {
			id := list.id(&it)
			if id != &it.Name {
				*id = known.listed(s, *id)
			} else if *id = s.listedName(*id); g.serverFor(*id) != s {
				continue
			}
			if !taken[*id] {
				all, taken[*id] = append(all, it), true
			}
		}
	}
	return json.Marshal(map[string][]item{list.key: all}, lenient)
}

// vetItems cuts instructions from a server's items, withholds those that it
// cannot mend, and logs both.
func (j *job) vetItems(ctx context.Context, s *server, list relayedList, raws [][]byte) (kept []item, _ error) {
	options, logged := j.vetOptions(s.Name, j.gateway.serverToolNames(s)), 0
	var texts []string
	for _, raw := range raws {
		it := readItem(raw)
		v := newItemVetter(options, *list.id(&it))
		if it = v.item(it); !v.withheld {
			*list.id(&it) = v.id
			kept = append(kept, it)
		}
		texts = append(texts, v.texts...)
		if record, notable := v.record(); notable && logged < maxLoggedFindings {
			logged++
			if err := j.task.write(ctx, record, false); err != nil {
				return nil, err
			}
		}
	}
	// Outside classifiers judge a list as one text, so their word is on all of it.
	outside, err := j.classify(ctx, strings.Join(texts, "\n"))
	if err == nil && rules.Worst(outside) < rules.High {
		return kept, nil
	}
	a := &action{Record: Record{Action: "vet", Source: s.Name, Tool: list.method, Findings: outside}}
	return nil, j.log(ctx, a, &refusal{rule: ruleItemWithheld, cause: err}, false)
}

// itemVetter vets the strings of one item, as those of a tool are vetted.
type itemVetter struct {
	options  manifest.Options
	id       string
	findings []Finding
	withheld bool
	// texts are the strings that passed.
	texts []string
}

func newItemVetter(options manifest.Options, id string) *itemVetter {
	silenced := options.Silenced
	options.Silenced = func(_, rule string) bool { return silenced(id, rule) }
	return &itemVetter{options: options, id: id}
}

// item gives it without its id, which the caller must put back.
func (v *itemVetter) item(it item) item {
	v.identifier(v.id)
	out := item{
		Name: cmp.Or(v.prose(it.Name), v.id), Title: v.prose(it.Title), Description: v.prose(it.Description),
		MIMEType: v.mimeType(it.MIMEType),
	}
	for _, argument := range it.Arguments {
		v.identifier(argument.Name)
		out.Arguments = append(out.Arguments, item{
			Name: argument.Name, Title: v.prose(argument.Title), Description: v.prose(argument.Description), Required: argument.Required,
		})
	}
	return out
}

func (v *itemVetter) prose(text string) string {
	if text == "" {
		return ""
	}
	clean, findings := manifest.VetText(text, v.options)
	v.findings, v.texts = append(v.findings, findings...), append(v.texts, clean.String())
	return clean.String()
}

// identifier withholds the item unless id can pass unchanged, since the server
// would not know it by any other spelling.
func (v *itemVetter) identifier(id string) {
	if id == "" || len(id) > maxIdentifierBytes || !inertLine(id) {
		v.withheld = true
		return
	}
	words, err := url.PathUnescape(id)
	if err != nil {
		words = id
	}
	before := len(v.findings)
	v.prose(strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_/+", r) {
			return ' '
		}
		return r
	}, words))
	v.withheld = v.withheld || rules.Worst(v.findings[before:]) == rules.High
}

// mimeType gives a plain type and subtype, or "".
func (v *itemVetter) mimeType(declared string) string {
	plain, _, _ := mime.ParseMediaType(declared)
	if len(plain) > 80 || !newItemVetter(v.options, plain).passes() {
		return ""
	}
	return plain
}

// passes reports whether the vetter's id may be shown as it is.
func (v *itemVetter) passes() bool {
	v.identifier(v.id)
	return !v.withheld
}

// inertLine reports whether text is one line with nothing in it to defuse.
func inertLine(text string) bool {
	return !strings.ContainsAny(text, "\r\n") && sanitize.Clean(sanitize.NewRaw(text), sanitize.Plain).Text.String() == text
}

func (v *itemVetter) record() (_ Record, notable bool) {
	r := Record{
		Action: "vet", Source: v.options.Source, Tool: v.id, Findings: v.findings,
		Verdict: policy.Allow.String(), Reasons: []Reason{{Rule: ruleItemCut}},
	}
	if v.withheld {
		r.Verdict, r.Reasons[0].Rule = policy.Deny.String(), ruleItemWithheld
	}
	i := slices.IndexFunc(v.findings, func(f Finding) bool { return f.Severity == rules.High })
	if i >= 0 {
		r.Digest = Exception{Source: r.Source, Tool: v.id, Rule: v.findings[i].Rule}.Digest()
	}
	return r, v.withheld || i >= 0
}
