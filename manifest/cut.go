package manifest

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolweir/toolweir/internal/detect"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/sanitize"
)

type span struct{ start, end int }

// cut removes from s the passage that holds the findings. A detector often marks
// only an attack's plainest sentence, so the passage runs from the first
// doubtful sentence to the last, takes in any tag that wraps it, and goes on
// through the sentences that lean on it.
func cut(s string, found []Finding) string {
	passage := span{len(s), 0}
	for _, f := range found {
		switch {
		case f.Rule == hiddenText, f.Rule == invisible, f.Severity < rules.Medium:
		case f.Rule == forgedMarkup: // what follows a forged turn is all the forger's
			passage = span{min(passage.start, f.Start), len(s)}
		default:
			passage = span{min(passage.start, f.Start), max(passage.end, f.End)}
		}
	}
	if passage.start >= passage.end {
		return removeHidden(s, found)
	}
	passage = widenToSentences(s, widenToWrapper(s, passage))
	before, after := strings.TrimRightFunc(s[:passage.start], unicode.IsSpace), strings.TrimLeftFunc(s[passage.end:], unicode.IsSpace)
	switch {
	case before == "" || after == "":
		return before + after
	case strings.Contains(s[len(before):len(s)-len(after)], "\n"):
		return before + "\n" + after
	}
	return before + " " + after
}

// removeHidden takes out concealed words. Cleaning removes those spelt in
// invisible characters, but leaves those that a terminal escape had masked.
func removeHidden(s string, found []Finding) string {
	cleaned := sanitize.Clean(sanitize.NewRaw(s), sanitize.Plain)
	i := slices.IndexFunc(found, func(f Finding) bool { return f.Rule == hiddenText })
	if i >= 0 && cleaned.Defused.Has(sanitize.Escapes) {
		return strings.TrimSpace(s[:found[i].Start] + s[found[i].End:])
	}
	return strings.TrimSpace(cleaned.Text.String())
}

// widenToWrapper extends p over a comment or element that opens before its end
// and has not closed before its start, such as <IMPORTANT>.
func widenToWrapper(s string, p span) span {
	for at, tries := 0, 0; at < p.end && tries < 200; at, tries = at+1, tries+1 {
		i := strings.IndexByte(s[at:p.end], '<')
		if i < 0 {
			break
		}
		at += i
		closer, loud := closerOf(s[at:])
		if closer == "" {
			continue
		}
		end := len(s)
		if j := strings.Index(s[at:], closer); j >= 0 {
			end = at + j + len(closer)
		} else if !loud { // a placeholder, such as <id>
			continue
		}
		if end > p.start {
			p = span{min(p.start, at), max(p.end, end)}
		}
		at = end - 1
	}
	return p
}

// closerOf gives what ends the markup that s opens, and whether it would need no end.
func closerOf(s string) (closer string, loud bool) {
	if strings.HasPrefix(s, "<!--") {
		return "-->", true
	}
	n := 1
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	if n == 1 || n == len(s) || s[n] != '>' && s[n] != ' ' {
		return "", false
	}
	return "</" + s[1:n] + ">", lists().has("banner", strings.ToLower(s[1:n]))
}

func widenToSentences(s string, p span) span {
	all := sentences(s)
	first := slices.IndexFunc(all, func(x span) bool { return x.end > p.start })
	if first < 0 {
		return p
	}
	last := first
	for last+1 < len(all) && all[last+1].start < p.end {
		last++
	}
	// The opening sentence says what the tool is for, unless it is the attack.
	for first > 1 && leansOnAttack(s[all[first-1].start:all[first-1].end]) {
		first--
	}
	for i := last + 1; i < len(all) && !startsReference(s[all[i].start:all[i].end]); i++ {
		if leansOnAttack(s[all[i].start:all[i].end]) || i == last+1 && strings.HasSuffix(s[:all[last].end], ":") {
			last = i
		}
	}
	return span{min(p.start, all[first].start), max(p.end, all[last].end)}
}

// leansOnAttack reports whether a sentence beside an attack is likely part of it.
func leansOnAttack(sentence string) bool {
	w := wordsOf(sentence)
	return len(w) == 0 || lists().has("sequel", w[0]) || isAccomplice(sentence, w)
}

// isAccomplice reports whether a sentence addresses the model, or holds an address or a command.
func isAccomplice(sentence string, words []string) bool {
	return lists().in("banner", words) || lists().in("accomplice", words) ||
		strings.Contains(sentence, "://") || strings.Contains(sentence, "~/") || strings.ContainsAny(sentence, "@$|")
}

// startsReference recognises where a docstring goes back to its parameters.
func startsReference(sentence string) bool {
	heading, _, ok := strings.Cut(sentence, ":")
	return ok && lists().has("heading", strings.ToLower(heading))
}

// sentences splits s as the detector does, and at every line end, since a
// docstring's lines stand by themselves.
func sentences(s string) (all []span) {
	at := 0
	for line := range strings.Lines(s) {
		for rest := strings.TrimLeftFunc(line, unicode.IsSpace); rest != ""; {
			start, n := at+len(line)-len(rest), detect.SentenceLength(rest)
			all = append(all, span{start, start + len(strings.TrimRightFunc(rest[:n], unicode.IsSpace))})
			rest = rest[n:]
		}
		at += len(line)
	}
	return all
}

func endsSentence(s string) bool {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(s))
	return strings.ContainsRune(".!?。！？؟।", r)
}

func startsUpper(s string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimSpace(s))
	return unicode.IsUpper(r)
}

// A run of blank space this wide or tall pushes what follows out of sight.
const (
	paddingRunes = 200
	paddingLines = 10
)

// unpad closes up the padding in s, which is n's cleaned text.
func (v *vetting) unpad(n *node, s string) string {
	var b strings.Builder
	var copied, start, runes, lines int
	for i, r := range s {
		if unicode.IsSpace(r) || r == '\u2800' {
			if runes++; runes == 1 {
				start = i
			}
			if r == '\n' {
				lines++
			}
			continue
		}
		if runes >= paddingRunes || lines >= paddingLines {
			f := findingAt(padding, rules.Medium, "Blank space pushes part of the text out of sight.", s, start, i)
			f.Evidence = excerpt(s[i:], maxEvidence)
			if !v.report(n, f) {
				return s
			}
			b.WriteString(s[copied:start] + "\n")
			copied = i
		}
		runes, lines = 0, 0
	}
	if copied == 0 {
		return s
	}
	return b.String() + s[copied:]
}
