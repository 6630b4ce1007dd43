package jsonrpc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// nesting follows the strings and brackets of JSON, a byte at a time.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case c == '"':
		n.quoted = !n.quoted
	case n.quoted:
		n.escaped = c == '\\'
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
	}
}

// toQuote passes over a string's text, and gives chunk from its next quotation mark on.
func (n *nesting) toQuote(chunk []byte) []byte {
	text, _, _ := bytes.Cut(chunk, []byte(`"`))
	n.escaped = (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1
	return chunk[len(text):]
}

// maxSkimmed bounds the top-level members that a skimmer looks at.
const maxSkimmed = 256

// A skimmer finds the id and method of a message that cannot be parsed or held,
// wherever they stand, in constant memory.
type skimmer struct {
	nesting
	member     []byte
	id, method []byte
	size       int // line ending aside
}

func (s *skimmer) feed(chunk []byte) {
	for s.size += len(bytes.TrimRight(chunk, "\r\n")); len(chunk) > 0; chunk = chunk[1:] {
		top := s.depth == 1
		if !top && s.quoted && !s.escaped {
			if chunk = s.toQuote(chunk); len(chunk) == 0 {
				return
			}
		}
		c := chunk[0]
		ends := top && !s.quoted && (c == ',' || c == '}')
		s.step(c)
		switch {
		case ends:
			s.endMember()
		case top && len(s.member) < maxSkimmed:
			s.member = append(s.member, c)
		}
	}
}

func (s *skimmer) endMember() {
	name, value, _ := bytes.Cut(s.member, []byte(":"))
	if value = bytes.TrimSpace(value); len(s.member) < maxSkimmed && jsontext.Value(value).IsValid() {
		switch string(bytes.TrimSpace(name)) {
		case `"id"`:
			s.id = bytes.Clone(value)
		case `"method"`:
			s.method = bytes.Clone(value)
		}
	}
	s.member = s.member[:0]
}

func (s *skimmer) message() Message {
	m := Message{Method: String(s.method)}
	if isID(s.id) {
		m.ID = s.id
	}
	return m
}
