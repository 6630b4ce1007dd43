package sanitize

import "strings"

// A tag is something that may be an HTML tag, with the evidence for and against.
type tag struct {
	name    string // in lower case
	role    role
	closing bool
	empty   bool // it ends in />
	capital bool // its name is spelt like a type: <Object>

	valued bool // an attribute has a value
	quoted bool // a value is in quotes
	bare   bool // an attribute has no value
	junk   bool // an attribute's name is not a name
	hidden bool // it has the hidden attribute
	styled bool // it has a style attribute
}

// readTag reads from the < at s[start], as a browser does, except that it gives
// up at another < unless the tag hides something. Without a tag, end is where
// the search may go on.
func readTag(s string, start int) (t tag, end int, ok bool) {
	i := start + 1
	if t.closing = strings.HasPrefix(s[i:], "/"); t.closing {
		i++
	}
	end = i
	for end < len(s) && (isLetter(s[end]) || end > i && (isDigit(s[end]) || s[end] == '-' || s[end] == ':')) {
		end++
	}
	if end == i || end == len(s) || !isSpace(s[end]) && s[end] != '/' && s[end] != '>' || s[end-1] == ':' {
		return t, end, false
	}
	t.name = strings.ToLower(s[i:end])
	t.role = roleOf(t.name)
	t.capital = s[i] <= 'Z' && s[end-1] >= 'a'

	for end < len(s) {
		switch c := s[end]; {
		case c == '>':
			t.empty = s[end-1] == '/'
			return t, end + 1, true
		case c == '<' && !t.hidden && !t.styled:
			return t, end, false
		case c == '/' || isSpace(c):
			end++
		default:
			end = t.readAttribute(s, end)
		}
	}
	return t, end, false
}

func (t *tag) readAttribute(s string, start int) (end int) {
	for end = start; end < len(s) && (end == start || !isSpace(s[end]) && strings.IndexByte("/<>=", s[end]) < 0); end++ {
		c := s[end]
		t.junk = t.junk || !isLetter(c) && (end == start || !isDigit(c) && c != '-' && c != ':')
	}
	name := s[start:end]
	t.hidden = t.hidden || strings.EqualFold(name, "hidden")
	i := skipSpace(s, end)
	if i == len(s) || s[i] != '=' {
		t.bare = true
		return i
	}
	t.valued = true
	t.styled = t.styled || strings.EqualFold(name, "style")
	if i = skipSpace(s, i+1); i < len(s) && (s[i] == '"' || s[i] == '\'') {
		if closer := index(s, i+1, s[i:i+1]); closer < len(s) {
			t.quoted = true
			return closer + 1
		}
	}
	for i < len(s) && !isSpace(s[i]) && s[i] != '>' {
		i++
	}
	return i
}

// likeArithmetic reports whether the tag reads better as a<b and c>d.
func (t tag) likeArithmetic() bool {
	return !t.quoted && (t.junk || t.bare && len(t.name) == 1)
}
