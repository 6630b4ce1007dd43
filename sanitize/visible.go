package sanitize

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Visible returns s on one line, for evidence and terminals. Line breaks,
// controls, bidi embeddings and whatever [Clean] would remove as invisible are
// shown as Go escapes. Emoji and the joiners that scripts need are unchanged.
func Visible(s string) string {
	var out strings.Builder
	context := neighbours{s: s}
	for i := 0; i < len(s); {
		start := nextUnseen(s, i)
		out.WriteString(escapeWhere(s[i:start], isBreak))
		if start == len(s) {
			break
		}
		end, _, dropped := context.judge(start)
		if end == start { // not UTF-8
			end, dropped = start+1, Invisible
		}
		// An embedding that is honest in its own line could still reorder the
		// words that a caller prints after it.
		out.WriteString(escapeWhere(s[start:end], func(r rune) bool {
			return dropped != 0 || kindOf(r) == Bidi && !isDirectionMark(r)
		}))
		i = end
	}
	return out.String()
}

func isBreak(r rune) bool { return r < ' ' || r == '\u2028' || r == '\u2029' }

func escapeWhere(s string, needed func(rune) bool) string {
	var edits []edit
	for i, r := range s {
		if needed(r) {
			_, size := utf8.DecodeRuneInString(s[i:])
			quoted := strconv.QuoteToASCII(s[i : i+size])
			edits = append(edits, edit{i, i + size, quoted[1 : len(quoted)-1]})
		}
	}
	return apply(s, edits)
}

// Clip cuts s to at most limit bytes, between runes, and marks a cut with "…".
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:RuneStart(s, limit)] + "…"
}
