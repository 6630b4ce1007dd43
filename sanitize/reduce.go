package sanitize

import (
	"slices"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"
)

const tooComplex = "(HTML withheld: too large, too deep or too complex to check)"

// reduce returns the text that a person would see in page. Source code
// that only mentions HTML, and hides nothing in it, stays as it is.
//
// Hidden nodes go before bluemonday runs, as it would remove the attributes
// that hide them and keep their text.
func (c *cleaner) reduce(page markup) string {
	if page.tooLarge() {
		return c.withhold(page)
	}
	root, err := page.parse()
	if err != nil {
		return c.withhold(page)
	}
	p := pruner{page: &page, styles: newCascade(root, len(page.s))}
	p.prune(root)
	dropAttributes(root)
	var shown strings.Builder
	if p.styles.exhausted() || html.Render(&shown, root) != nil {
		return c.withhold(page)
	}
	if p.defused == 0 && len(p.hidden) == 0 && !strings.Contains(page.s, "&#") && page.isCode() {
		return page.s
	}
	c.defused |= p.defused
	for _, text := range p.hidden {
		c.hide(text)
	}
	text := render(policy().Sanitize(shown.String()))

	// A page may show markup as text, which must not be taken for markup next.
	if again := readMarkup(text); again.isHTML() {
		return again.escaped()
	}
	return text
}

// withhold fails closed on a page that cannot be judged.
func (c *cleaner) withhold(page markup) string {
	var edits []edit
	for _, p := range page.parts {
		if p.name != "" {
			edits = append(edits, edit{p.start, p.end, " "})
		}
	}
	c.defused |= HiddenHTML
	c.hide(html.UnescapeString(apply(page.s, edits)))
	return tooComplex
}

// dropAttributes spares bluemonday the reading of what policy would take out,
// which is most of a page.
func dropAttributes(root *html.Node) {
	for n := range root.Descendants() {
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return keptAttributes[a.Key] == nil })
	}
}

// keptAttributes gives the elements on which render reads each attribute.
var keptAttributes = map[string][]string{"href": {"a"}, "start": {"ol"}, "colspan": {"td", "th"}}

// policy allows what render can write as text.
var policy = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	for name, r := range roles() {
		if r.is(line | paragraph) {
			p.AllowNoAttrs().OnElements(name)
		}
	}
	p.AllowNoAttrs().OnElements("a", "br", "code", "del", "s", "strike", "sup", "td", "th")
	for name, elements := range keptAttributes {
		p.AllowAttrs(name).OnElements(elements...)
	}
	p.AllowURLSchemes("http", "https", "mailto", "tel")
	p.AllowRelativeURLs(true)
	return p
})
