package sanitize

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

type rule struct {
	source       []css.Token // the selector, until it is compiled
	selector     selector
	specificity  cascadia.Specificity
	order        int
	declarations []declaration
}

// A sheet holds rules by their last compound's key.
type sheet struct {
	rules map[string][]*rule
	count int
}

func (s *sheet) read(source string) {
	readCSS(source, func(b block) {
		for selector := range splitTokens(b.selectors, isComma) {
			var last []css.Token
			for compound := range compounds(selector) {
				last = compound
			}
			if last == nil {
				continue
			}
			if s.rules == nil {
				s.rules = map[string][]*rule{}
			}
			key := keyOf(last)
			s.rules[key] = append(s.rules[key], &rule{source: selector, order: s.count, declarations: b.declarations})
			s.count++
		}
	})
}

// rulesFor returns the rules with this key that can be matched. It compiles them
// on first need, as most of a sheet is for the site's other pages.
func (s *sheet) rulesFor(key string) []*rule {
	rules := s.rules[key]
	if len(rules) > 0 && rules[0].selector == nil {
		rules = slices.DeleteFunc(rules, func(r *rule) bool {
			r.selector = readSelector(r.source)
			r.specificity, r.source = r.selector.specificity(), nil
			return r.selector == nil
		})
		s.rules[key] = rules
	}
	return rules
}

//go:embed defaults.css
var defaultCSS string

var defaultSheet = sync.OnceValue(func() *sheet {
	var s sheet
	s.read(defaultCSS)
	for key := range s.rules {
		s.rulesFor(key) // compiled now, it never changes while pages share it
	}
	return &s
})

// A cascade finds the declarations that win for each element of one page.
type cascade struct {
	page   sheet
	budget int // of steps, which keeps rules times elements linear in the page

	keys    []string
	matched []*rule
	won     declared
}

func newCascade(root *html.Node, size int) *cascade {
	c := &cascade{budget: min(1<<12+32*size, 1<<25+size), won: declared{}}
	for n := range root.Descendants() {
		if n.Data == "style" && n.FirstChild != nil && onDesktop(strings.ToLower(attribute(n, "media"))) {
			c.page.read(n.FirstChild.Data)
		}
	}
	return c
}

func (c *cascade) exhausted() bool { return c.budget <= 0 }

// of returns n's style.
func (c *cascade) of(n *html.Node, inherited style) style {
	if inherited.gone || c.exhausted() {
		return inherited
	}
	c.keys = append(c.keys[:0], "", n.Data)
	var inline []declaration
	if len(c.won) > 0 {
		c.won = declared{}
	}
	for _, a := range n.Attr {
		switch a.Key {
		case "id":
			c.keys = append(c.keys, "#"+a.Val)
		case "class":
			for class := range strings.FieldsSeq(a.Val) {
				c.keys = append(c.keys, "."+class)
			}
		case "style":
			inline = readCSS(a.Val, func(block) {})
		default:
			if property := presentational(n, a.Key); property != "" {
				c.won.set(declaration{property: property, value: strings.ToLower(strings.TrimSpace(a.Val))})
			}
		}
	}
	c.match(defaultSheet(), n)
	c.match(&c.page, n)
	for _, d := range inline {
		c.won.set(d)
	}
	return inherited.child(n, c.won)
}

// match applies the sheet's rules for n, weakest first.
func (c *cascade) match(s *sheet, n *html.Node) {
	c.matched = c.matched[:0]
	for _, key := range c.keys {
		for _, r := range s.rulesFor(key) {
			if c.exhausted() {
				return
			}
			if r.selector.matches(n, &c.budget) {
				c.matched = append(c.matched, r)
				for _, d := range r.declarations {
					c.budget -= 2 + len(d.value)/16
				}
			}
		}
	}
	slices.SortFunc(c.matched, func(a, b *rule) int {
		return cmp.Or(slices.Compare(a.specificity[:], b.specificity[:]), a.order-b.order)
	})
	for _, r := range c.matched {
		for _, d := range r.declarations {
			c.won.set(d)
		}
	}
}

// presentational returns the property that an attribute of n stands for, if any.
func presentational(n *html.Node, attribute string) string {
	switch {
	case attribute == "bgcolor":
		return "background-color"
	case attribute == "background":
		return "background-image"
	case attribute == "color" && n.Data == "font", attribute == "text" && n.Data == "body":
		return "color"
	case n.Namespace == "svg" && slices.Contains([]string{"display", "visibility", "opacity", "font-size"}, attribute):
		return attribute
	}
	return ""
}

// declared holds the winning declaration of each property.
type declared map[string]declaration

func (d declared) set(next declaration) {
	switch next.property {
	case "background":
		d.set(declaration{"background-image", next.value, next.important})
		next.property = "background-color"
	case "font":
		next.property = "font-size"
	case "-webkit-text-fill-color":
		next.property, next.important = "color", true
	case "display":
		if !isDisplay(next.value) {
			return // a browser ignores it, so it cannot undo display: none
		}
	}
	if next.important || !d[next.property].important {
		d[next.property] = next
	}
}

func isDisplay(value string) bool {
	if end := strings.IndexAny(value, "-( "); end > 0 {
		value = value[:end]
	}
	switch value {
	case "none", "block", "inline", "flex", "grid", "table", "list", "contents", "flow", "initial", "inherit", "unset", "revert", "var":
		return true
	}
	return false
}
