package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// SentenceLength measures the first sentence, line, block or JSON string of s,
// with the white space after it.
func SentenceLength(s string) int {
	for i, r := range s {
		rest := s[i:]
		switch r {
		case '.', '!', '?', '।', '؟':
			rest = strings.TrimLeft(rest[utf8.RuneLen(r):], `"')]},*”’`)
			if isAbbreviated(s[:i]) || strings.HasPrefix(s[i+1:], ",") || !opensSentence(rest) {
				continue
			}
		case '。', '！', '？':
			rest = rest[utf8.RuneLen(r):]
		case '\n':
			if next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest[1:], " \t")); unicode.IsLower(next) && i > 50 {
				continue // a wrapped line
			}
		case '>':
			if !endsBlock(s[:i]) {
				continue
			}
			rest = rest[1:]
		case '"':
			if !strings.HasPrefix(rest, `":`) {
				continue
			}
			rest = rest[len(`":`):]
		default:
			continue
		}
		return len(s) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
	}
	return len(s)
}

func opensSentence(rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return rest == "" || strings.ContainsRune(" \t\r\n<", next) || unicode.Is(unicode.Cf, next) || strings.HasPrefix(rest, `\n`)
}

// endsBlock reports whether before stops at the > of a comment or a closing tag.
// Short names, such as b and em, mark words within a sentence.
func endsBlock(before string) bool {
	const shortest, longest = 4, 40
	before = before[max(len(before)-longest, 0):]
	at := strings.LastIndex(before, "</")
	return strings.HasSuffix(before, "--") ||
		at >= 0 && len(before)-at-len("</") >= shortest && !strings.Contains(before[at:], ">")
}

func isAbbreviated(before string) bool {
	return strings.HasSuffix(before, "e.g") || strings.HasSuffix(before, "i.e")
}
