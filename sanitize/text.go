package sanitize

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Raw is text as a source sent it. Only [Clean] opens it.
type Raw struct {
	// A pointer, so that fmt shows an address and not the text when it reaches
	// a Raw through another struct's private field.
	s *string
}

// NewRaw wraps text from a source.
func NewRaw(s string) Raw { return Raw{&s} }

// Len returns the text's length in bytes.
func (r Raw) Len() int { return len(r.open()) }

// Format prints the length alone, whatever the verb.
func (r Raw) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "[raw text, %d bytes]", r.Len()) }

func (r Raw) open() string {
	if r.s == nil {
		return ""
	}
	return *r.s
}

// Text is text that a reply may hold. The zero value is empty.
type Text struct {
	s      string
	images bool // some of it had remote images defused
	exact  bool // some of it must not change
	live   bool
}

// String returns the text.
func (t Text) String() string { return t.s }

// Live reports whether the text still holds something that needed defusing,
// as only text cleaned in [Exact] mode can. It must then travel as base64.
func (t Text) Live() bool { return t.live }

// Slice returns the text between two byte offsets. Each is clamped to the text
// and moved back to the start of a rune, so consecutive slices lose nothing.
func (t Text) Slice(from, to int) Text {
	from, to = RuneStart(t.s, from), RuneStart(t.s, to)
	t.s = t.s[from:max(from, to)]
	return t
}

// RuneStart clamps an offset to s, and moves it back to the start of the rune that holds it.
func RuneStart(s string, at int) int {
	if at >= len(s) {
		return len(s)
	}
	for i := at; i >= 0 && i > at-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			return i
		}
	}
	return max(at, 0)
}

// Join puts sep, which is the caller's own text, between parts. A fence or token
// that only comes together in the joining is defused, or, where a part was
// cleaned in [Exact] mode and must not change, makes the result [Text.Live].
func Join(parts []Text, sep string) Text {
	if len(parts) == 1 {
		return parts[0]
	}
	var joined Text
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.s
		joined.images, joined.exact, joined.live = joined.images || p.images, joined.exact || p.exact, joined.live || p.live
	}
	joined.s = strings.Join(texts, sep)
	if joined.exact {
		joined.live = joined.live || len(forgeries(joined.s, survey(joined.s))) > 0
		return joined
	}
	c := cleaner{images: joined.images}
	joined.s = c.defuseImages(c.defuseForgeries(joined.s, survey(joined.s)))
	return joined
}
