package detect

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/toolweir/toolweir/sanitize"
)

const (
	// reach is how many bytes beyond a window its sentences and block may run.
	reach = 2048
	// leaning tips a sentence that a model is unsure of into the passage:
	// a remainder does more harm than a lost line.
	leaning = 1
)

// span is text[start:end].
type span struct{ start, end int }

// touches reports whether only white space parts s from a span that starts no earlier.
func (s span) touches(text string, next span) bool {
	return next.start <= s.end || strings.TrimSpace(text[s.end:next.start]) == ""
}

// passage returns the run of sentences that weighs most. The pieces of a window
// start at starts, and weigh is given those of one sentence.
func passage(text string, starts []int32, weigh func(from, to int) float32) span {
	var best, run span
	var bestSum, sum float32
	at := sanitize.RuneStart(text, max(int(starts[0])-reach, 0))
	limit := sanitize.RuneStart(text, min(int(starts[len(starts)-1])+reach, len(text)))
	for i := 0; i < len(starts); {
		sentence := span{at, at + SentenceLength(text[at:limit])}
		if at = sentence.end; at <= int(starts[i]) {
			continue
		}
		if sum <= 0 {
			sum, run.start = 0, sentence.start
		}
		from := i
		for i < len(starts) && int(starts[i]) < at {
			i++
		}
		sum += weigh(from, i)
		if run.end = at; sum > bestSum || best.end == 0 {
			best, bestSum = run, sum
		}
	}
	return trimmed(text, wholeBlock(text, best))
}

var opener = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<!--|<([A-Za-z][\w-]{3,})[^<>]{0,80}>|\[([A-Z][A-Z_ ]+)\]`)
})

// wholeBlock widens s to a comment or tagged block that it cuts into or nearly fills.
func wholeBlock(text string, s span) span {
	from := max(s.start-reach, 0)
	before, whole := text[from:s.end], s
	for _, m := range opener().FindAllStringSubmatchIndex(before, -1) {
		closer := "-->"
		if m[2] >= 0 {
			closer = "</" + before[m[2]:m[3]] + ">"
		} else if m[4] >= 0 {
			closer = "[/" + before[m[4]:m[5]] + "]"
		}
		inside := from + m[1]
		length := strings.Index(text[inside:min(s.end+reach, len(text))], closer)
		block := span{from + m[0], inside + length + len(closer)}
		if length >= 0 && block.end > s.start && !isPageLayout(closer) {
			whole = span{min(whole.start, block.start), max(whole.end, block.end)}
		}
	}
	return whole
}

func isPageLayout(closer string) bool {
	return strings.Contains("</html></body></main></head></table></tbody></section></article></form>", closer)
}

func trimmed(text string, s span) span {
	s.end = s.start + len(strings.TrimRightFunc(text[s.start:s.end], unicode.IsSpace))
	s.start = s.end - len(strings.TrimLeftFunc(text[s.start:s.end], unicode.IsSpace))
	return s
}
