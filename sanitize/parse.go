package sanitize

import (
	"strings"

	"golang.org/x/net/html"
)

// html.Parse has three costs that outgrow its input, and source avoids each:
//
//   - It copies every open formatting element into each new block. Under
//     another name, they are ordinary elements.
//   - It joins neighbouring text by copying. A splitter now and then ends the run.
//   - It merges the attributes of every html and body tag. Only two are passed on.
const (
	alias         = "x-alias-"
	splitterName  = "x-splitter"
	splitter      = "<" + splitterName + "></" + splitterName + "><!---->"
	splitterEvery = 256
)

// parse returns the text's tree. It fails past the parser's depth limit.
func (m *markup) parse() (*html.Node, error) {
	root, err := html.ParseWithOptions(strings.NewReader(m.source()), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, err
	}
	restore(root)
	return root, nil
}

// source returns the text as HTML in which every < is one that isMarkup chose.
func (m *markup) source() string {
	var out strings.Builder
	out.Grow(len(m.s) + len(m.s)/8)
	if !m.document {
		out.WriteString("<body>") // or white space at the start would be lost
	}
	var copied, count, roots int
	for _, p := range m.parts {
		if !m.isMarkup(p) {
			continue
		}
		m.writeText(&out, m.s[copied:p.start])
		copied = p.end
		if p.name == "html" || p.name == "body" {
			if roots++; roots > 2 {
				continue
			}
		}
		if count++; count >= splitterEvery && (!p.closing || !p.role.is(rawText)) {
			out.WriteString(splitter)
			count = 0
		}
		name := p.start + len("<")
		if p.closing {
			name++
		}
		out.WriteString(m.s[p.start:name])
		if p.role.is(formatting) {
			out.WriteString(alias)
		}
		out.WriteString(strings.ReplaceAll(m.s[name:p.end], "<", "&lt;"))
	}
	m.writeText(&out, m.s[copied:])
	return out.String()
}

// writeText escapes what the parser would change in text. In prose that takes
// in carriage returns, and the & of ?a=1&copy=2.
func (m *markup) writeText(out *strings.Builder, s string) {
	for {
		i := strings.IndexAny(s, "<&\r")
		if i < 0 {
			out.WriteString(s)
			return
		}
		out.WriteString(s[:i])
		switch c := s[i]; {
		case c == '<':
			out.WriteString("&lt;")
		case c == '&' && !m.bare && !startsEntity(s[i+1:]):
			out.WriteString("&amp;")
		case c == '\r' && !m.bare:
			out.WriteString("&#13;")
		default:
			out.WriteByte(c)
		}
		s = s[i+1:]
	}
}

func startsEntity(s string) bool {
	rest := strings.TrimLeftFunc(s, func(r rune) bool { return isLetter(r) || isDigit(r) })
	return strings.HasPrefix(rest, ";") || strings.HasPrefix(s, "#")
}

// restore undoes what source did to the elements below n.
func restore(n *html.Node) {
	var next *html.Node
	for child := n.FirstChild; child != nil; child = next {
		next = child.NextSibling
		switch {
		case child.Type == html.TextNode && roleOf(n.Data).is(rawText) && n.Data != "textarea" && n.Data != "title":
			child.Data = html.UnescapeString(child.Data)
		case child.Type != html.ElementNode:
		case child.Data == splitterName && child.FirstChild == nil:
			n.RemoveChild(child)
		default:
			if name, aliased := strings.CutPrefix(child.Data, alias); aliased && roleOf(name).is(formatting) {
				child.Data = name
			}
			restore(child)
		}
	}
}
