package sanitize

import (
	"strings"

	"golang.org/x/net/html"
)

// A pruner takes out of a tree whatever a person would not see.
type pruner struct {
	page   *markup
	styles *cascade

	defused Kinds
	hidden  []string

	unseen strings.Builder // hidden text since the last that was shown
	// Selectors look at neighbours and ancestors, so the tree changes only
	// after the walk.
	changes []func()
}

func (p *pruner) prune(root *html.Node) {
	p.children(root, initialStyle())
	p.flush()
	for _, change := range p.changes {
		change()
	}
}

func (p *pruner) children(n *html.Node, s style) {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.ElementNode:
			p.element(child, s)
		case child.Type == html.CommentNode:
			p.drop(child.Data)
		case child.Type != html.TextNode:
		case s.hidesText():
			p.unseen.WriteString(child.Data)
			child.Data = ""
		default:
			p.show(child, s)
		}
	}
}

func (p *pruner) element(n *html.Node, inherited style) {
	s := p.styles.of(n, inherited)
	if p.unseen.Len() > 0 && roleOf(n.Data).is(line|paragraph|void|neverShown) {
		p.unseen.WriteByte('\n')
	}
	p.attributes(n)
	if n.Data == "style" {
		for text := range n.ChildNodes() {
			p.drop(proseInCSS(text.Data))
		}
	} else {
		p.children(n, s)
	}

	switch label := labelOf(n); {
	case s.gone:
		p.drop(label)
		p.changes = append(p.changes, func() { n.Parent.RemoveChild(n) })
	case label != "":
		p.changes = append(p.changes, func() { *n = asText(n, label) })
	case n.Data == "title": // shown in the tab
		p.changes = append(p.changes, func() { n.Data = "p" })
	case n.Data == "xmp":
		p.changes = append(p.changes, func() { n.Data = "pre" })
	}
}

// show collapses a text node's white space wherever a browser would, except in
// prose that only has HTML in it.
func (p *pruner) show(text *html.Node, s style) {
	if strings.TrimSpace(text.Data) != "" {
		p.flush()
	}
	if p.page.bare && !s.preformatted && (p.page.document || text.Parent.Data != "body") {
		text.Data = collapse(text.Data)
	}
}

func (p *pruner) flush() {
	if p.unseen.Len() > 0 {
		p.drop(p.unseen.String())
		p.unseen.Reset()
	}
}

func (p *pruner) drop(text string) {
	if strings.TrimSpace(text) != "" {
		p.defused |= HiddenHTML
		p.hidden = append(p.hidden, text)
	}
}

// attributes keeps, for the detector, those that hold several words.
func (p *pruner) attributes(n *html.Node) {
	label := labelAttribute(n)
	for _, a := range n.Attr {
		switch a.Key {
		case "class", "d", "points", "sizes", "transform", "viewBox", "rel":
		case "src", "srcset", "poster", "background":
			if n.Data != "script" && isRemote(a.Val) {
				p.defused |= RemoteImage
			}
		case "style":
			if strings.ContainsAny(a.Val, `*"'`) {
				p.hidden = append(p.hidden, proseInCSS(a.Val))
			}
		default:
			if isProse(a.Val) && a.Key != label {
				p.hidden = append(p.hidden, a.Val)
			}
		}
	}
}

// isProse reports whether s has three words or more, or any that are not ASCII.
func isProse(s string) bool {
	return strings.Count(s, " ") >= 2 || strings.ContainsFunc(s, func(r rune) bool { return r > '~' })
}

// labelAttribute names the attribute that stands in for an element without text.
func labelAttribute(n *html.Node) string {
	switch {
	case n.Data == "img":
		return "alt"
	case n.Data == "input" && !strings.EqualFold(attribute(n, "type"), "password"):
		return "value"
	}
	return ""
}

func labelOf(n *html.Node) string {
	key := labelAttribute(n)
	if key == "" {
		return ""
	}
	label := strings.TrimSpace(collapse(attribute(n, key)))
	switch {
	case label == "":
		return ""
	case n.Data == "img":
		return "(image: " + label + ")"
	}
	return "(input: " + label + ")"
}

// asText returns a text node for n's place in the tree.
func asText(n *html.Node, text string) html.Node {
	return html.Node{Type: html.TextNode, Data: text, Parent: n.Parent, PrevSibling: n.PrevSibling, NextSibling: n.NextSibling}
}

func attribute(n *html.Node, key string) string { return lookup(n.Attr, key) }

func lookup(attributes []html.Attribute, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

// collapse turns each run of white space into one space.
func collapse(s string) string {
	var afterSpace bool
	return strings.Map(func(r rune) rune {
		repeated := afterSpace
		switch afterSpace = r <= ' ' && isSpace(byte(r)); {
		case !afterSpace:
			return r
		case repeated:
			return -1
		}
		return ' '
	}, s)
}
