package sanitize

import (
	"slices"
	"strings"
)

// markup is a text, with the parts of it that could be HTML. An HTML parser
// would eat List<String> and <tom@example.com>, so it is shown only the parts
// that the rest of the text bears out.
type markup struct {
	s        string
	parts    []part
	closed   map[string]bool // the names that have an end tag
	hiders   map[string]bool // the names of tags that can hide their content
	document bool            // it is a whole page
	bare     bool            // it is HTML from end to end, not prose with HTML in it
}

// A part is a tag or, without a name, a comment.
type part struct {
	tag
	start, end int
}

func readMarkup(s string) markup {
	trimmed := strings.TrimSpace(s)
	m := markup{s: s, document: isDocument(trimmed)}
	m.bare = m.document || strings.HasPrefix(trimmed, "<") && strings.HasSuffix(trimmed, ">") && !hasParagraphs(trimmed)
	if m.bare {
		m.parts = make([]part, 0, min(strings.Count(s, "<"), maxParts+1))
	}

	var unclosed map[string]bool // raw text elements with no end tag ahead
	for i, read := index(s, 0, "<"), 0; i < len(s) && !m.tooLarge(); i = index(s, i, "<") {
		if !m.bare {
			if read = skipCode(s, read, i); read > i {
				i = read
				continue
			}
		}
		if strings.HasPrefix(s[i:], "<!--") || hasPrefixFold(s[i:], "<!doctype html") || m.document && strings.HasPrefix(s[i:], "<?") {
			read = commentEnd(s, i)
			m.parts, i = append(m.parts, part{start: i, end: read}), read
			continue
		}
		t, end, ok := readTag(s, i)
		if !ok {
			i = end
			continue
		}
		m.add(part{t, i, end})
		if !t.closing && !t.empty && t.role.is(rawText) && !unclosed[t.name] {
			if closer := endTag(s, end, t.name); closer < len(s) {
				end = closer
			} else {
				unclosed = with(unclosed, t.name)
			}
		}
		i, read = end, end
	}
	return m
}

// maxParts bounds the memory that a tree takes, at about 100 MB.
const maxParts = 100_000

func (m *markup) tooLarge() bool { return len(m.parts) > maxParts }

func (m *markup) add(p part) {
	m.parts = append(m.parts, p)
	if p.closing {
		m.closed = with(m.closed, p.name)
	} else if p.styled || p.hidden {
		m.hiders = with(m.hiders, p.name)
	}
}

func with(set map[string]bool, name string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[name] = true
	return set
}

func isDocument(s string) bool {
	for strings.HasPrefix(s, "<?xml") || strings.HasPrefix(s, "<!--") {
		s = s[skipSpace(s, commentEnd(s, 0)):]
	}
	return hasPrefixFold(s, "<!doctype html") || hasPrefixFold(s, "<html") && strings.Contains(s, "</")
}

// hasParagraphs reports whether s has text after a blank line, or a code block,
// as Markdown does and indented HTML does not.
func hasParagraphs(s string) bool {
	var blank bool
	for line := range strings.Lines(s) {
		if blank && !isSpace(line[0]) && line[0] != '<' || strings.HasPrefix(line, codeFence) {
			return true
		}
		blank = skipSpace(line, 0) == len(line)
	}
	return false
}

func commentEnd(s string, start int) int {
	closer := ">"
	if strings.HasPrefix(s[start:], "<!--") {
		closer = "-->"
	}
	return min(index(s, start+len("<!"), closer)+len(closer), len(s))
}

func endTag(s string, from int, name string) int {
	i := index(s, from, "</")
	for i < len(s) && !hasPrefixFold(s[i+2:], name) {
		i = index(s, i+2, "</")
	}
	return i
}

// skipCode passes over the Markdown code that starts between from and to. It
// returns to, or the end of the code that holds that offset.
func skipCode(s string, from, to int) int {
	for from < to {
		start := index(s[:to], from, "`")
		if start == to {
			break
		}
		from = codeEnd(s, start)
	}
	return max(from, to)
}

// codeEnd returns the end of the fenced block or span that opens at start, or
// of the opening backticks if they open nothing.
func codeEnd(s string, start int) int {
	body := skipBytes(s, start, '`', '`')
	before := strings.TrimRight(s[:start], " \t")
	block := body-start >= 3 && (before == "" || strings.HasSuffix(before, "\n"))
	if !block && body-start > 3 {
		return body
	}
	for i := body; i < len(s) && (block || s[i] != '\n'); i++ {
		if s[i] == '`' {
			end := skipBytes(s, i, '`', '`')
			if end-i == body-start || block && end-i > body-start {
				return end
			}
			i = end - 1
		}
	}
	if block {
		return len(s)
	}
	return body
}

// isHTML reports whether the text needs reducing. XML uses some of HTML's
// names, so there only what hides or fetches something counts.
func (m *markup) isHTML() bool {
	xml := m.isXML()
	for _, p := range m.parts {
		switch {
		case p.name == "" || m.document:
			return true
		case p.closing || !m.isMarkup(p):
		case p.styled || p.hidden || p.name == "img" || p.name == "script" || p.name == "style":
			return true
		case !xml && p.role.is(standard) && (m.closed[p.name] || p.valued || p.role.is(standsAlone)):
			return true
		}
	}
	return m.tooLarge() // the rest is unread
}

// isCode reports whether the markup starts where a program has a value: a string
// or a JSX expression that is assigned, returned, joined on or passed to a call.
func (m *markup) isCode() bool {
	if m.bare {
		return false
	}
	before := m.s[:m.parts[0].start]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(line, quote)%2 == 1 {
			before = before[:strings.LastIndex(before, quote)]
			break
		}
	}
	before = strings.TrimRight(before, " \t\r\n\"'`")
	if callee, ok := strings.CutSuffix(before, "("); ok {
		if callee != "" && isNameByte(callee[len(callee)-1]) {
			return true
		}
		before = strings.TrimRight(callee, " ")
	}
	return slices.ContainsFunc([]string{" =", "=>", "+=", " +", "return"}, func(end string) bool { return strings.HasSuffix(before, end) })
}

func (m *markup) isXML() bool {
	if len(m.parts) == 0 || !m.bare {
		return false
	}
	root := m.parts[0].name
	return strings.HasPrefix(m.s, "<?xml") ||
		!roleOf(root).is(standard) && !strings.Contains(root, "-") && root == m.parts[len(m.parts)-1].name
}

// isMarkup reports whether p is a tag or comment, and not text that looks like one.
func (m *markup) isMarkup(p part) bool {
	if p.name == "" || m.document || p.styled {
		return true
	}
	r, closed := p.role, m.closed[p.name]
	switch {
	case closed && p.hidden:
		return true
	case p.likeArithmetic() || p.capital && !closed && !p.valued && !p.hidden:
		return false
	case r.is(rawText):
		return closed
	case r.is(standard):
		return closed || p.valued || p.hidden || r.is(standsAlone|endOptional)
	}
	// Other names are data, such as <price>, unless style could hide them or
	// they belong to a custom element or a drawing.
	suspect := m.hiders[p.name] || m.closed["style"] || m.closed["svg"] || strings.ContainsAny(p.name, "-:")
	return suspect && (closed || p.empty)
}

// escaped returns the text with its markup shown as text.
func (m *markup) escaped() string {
	var edits []edit
	for _, p := range m.parts {
		if m.isMarkup(p) {
			for i := p.start; i < p.end; i = index(m.s, i+1, "<") {
				edits = append(edits, edit{i, i + 1, "&lt;"})
			}
		}
	}
	return apply(m.s, edits)
}
