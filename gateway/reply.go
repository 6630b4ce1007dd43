package gateway

import (
	"fmt"
	"strings"
	"sync"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/tokens"
	"github.com/toolweir/toolweir/sanitize"
	"github.com/toolweir/toolweir/spotlight"
)

// section is text from one source. It reaches a result only inside a fence.
type section struct {
	source   string
	text     sanitize.Text
	encoding spotlight.Encoding
	wary     bool
	// roomy is from [limit.countAhead], and may be nil.
	roomy func() bool
}

// reply is a result before it is fenced and capped.
type reply struct {
	// notes are the gateway's own words.
	notes    []string
	sections []section
	media    []Media
	isError  bool
}

// render spotlights a reply.
func (j *job) render(r reply) Result {
	lines := make([]string, 0, len(r.notes)+len(r.sections)+1)
	lines = append(lines, r.notes...)
	strongest := spotlight.None
	for _, s := range r.sections {
		if j.off(policy.Spotlight) {
			lines = append(lines, s.text.String())
			continue
		}
		lines = append(lines, spotlight.Fence(s.text, s.source, s.encoding))
		strongest = max(strongest, s.encoding.For(s.text))
	}
	if len(r.sections) > 0 && !j.off(policy.Spotlight) {
		lines = append(lines, spotlight.Reminder(strongest))
	}
	return Result{Text: strings.Join(lines, "\n"), Media: r.media, IsError: r.isError}
}

// encodings gives the encoding for ordinary output, and for output to be wary of.
func (s *Settings) encodings() (usual, wary spotlight.Encoding) {
	switch {
	case s.Spotlight == "base64":
		return spotlight.Base64, spotlight.Base64
	case s.Spotlight == "datamark":
		return spotlight.Datamark, spotlight.Datamark
	case s.Spotlight == "delimit":
		return spotlight.None, spotlight.None
	case s.Profile == Compact:
		return spotlight.None, spotlight.Datamark
	case s.Profile == Full:
		return spotlight.Datamark, spotlight.Base64
	}
	return spotlight.None, spotlight.Base64
}

// limit is the most that a result may hold, as delivered.
type limit struct{ tokens, bytes int }

// limit gives the user's cap, or the client's own if that is lower: a client
// that cuts a result short would cut off the end of its fence.
func (j *job) limit() limit {
	l := limit{tokens: min(j.settings.MaxOutputTokens, MaxMessageBytes), bytes: MaxMessageBytes}
	switch {
	case j.off(policy.Spotlight):
		return limit{MaxMessageBytes, MaxMessageBytes}
	case l.tokens > 0:
	case j.settings.Profile == Compact:
		l.tokens = 4000
	default:
		l.tokens = 20_000
	}
	switch client := j.caller.Client; {
	case strings.HasPrefix(client, "claude-code"):
		l.tokens = min(l.tokens, 25_000)
	case strings.HasPrefix(client, "gemini-cli"):
		l.bytes = 40_000
	}
	return l
}

func (l limit) holds(text string) bool { return len(text) <= l.bytes && tokens.Within(text, l.tokens) }

// frameBytes is room for a fence and our own words. No byte is more than a token.
const frameBytes = 512

// countAhead starts to count a long text, so that the detector can read it
// meanwhile. roomy waits, and reports whether the text leaves room for a frame.
func (l limit) countAhead(text string) (roomy func() bool) {
	if len(text) <= l.tokens {
		return nil
	}
	// Twice the room, as the text may split differently where it meets the frame.
	roomy = sync.OnceValue(func() bool { return tokens.Within(text, l.tokens-2*frameBytes) })
	go roomy()
	return roomy
}

// counted reports whether a reply is known to have few enough tokens, as rendered.
func (r reply) counted(rendered string) bool {
	if len(r.sections) != 1 {
		return false
	}
	s := r.sections[0]
	return s.roomy != nil && s.encoding.For(s.text) == spotlight.None && len(rendered)-len(s.text.String()) <= frameBytes && s.roomy()
}

// whole gives a reply in one piece, or refuses it.
func (j *job) whole(r reply) (Result, error) {
	result, l := j.render(r), j.limit()
	if len(result.Text) <= l.bytes && r.counted(result.Text) || l.holds(result.Text) {
		return result, nil
	}
	detail := fmt.Sprintf("As delivered it is %d bytes, and this client's limit is %d.", len(result.Text), l.bytes)
	if len(result.Text) <= l.bytes {
		detail = fmt.Sprintf("As delivered it is %d tokens, and the limit is %d tokens.", tokens.Count(result.Text), l.tokens)
	}
	return Result{}, &refusal{rule: policy.RuleTooLarge, detail: detail}
}

// sizeGate refuses text that could not fit the cap, before any time is spent on it.
type sizeGate struct{ bytes, tokens int }

func (j *job) sizeGate(mode sanitize.Mode) sizeGate {
	// Ordinary text has about four bytes a token, and padded text a few times
	// that. HTML may shrink a great deal more once it is reduced to its text.
	l, bytesPerToken := j.limit(), 24
	if mode == sanitize.Web {
		bytesPerToken = 128
	}
	if j.settings.PageOverflow {
		return sizeGate{MaxMessageBytes, l.tokens}
	}
	return sizeGate{max(256<<10, min(MaxMessageBytes, l.tokens*bytesPerToken)), l.tokens}
}

// maxText is a size past which an answer without media need not be parsed. A byte
// of text takes at most six in JSON, and may be repeated as structured content.
func (g sizeGate) maxText() int { return 12 * g.bytes }

func (g sizeGate) check(texts []sanitize.Raw) error {
	size := 0
	for _, text := range texts {
		size += text.Len()
	}
	if size > g.bytes {
		return g.refuse(size)
	}
	return nil
}

func (g sizeGate) refuse(size int) error {
	detail := fmt.Sprintf("It is %d bytes, about %d tokens, and the limit is %d tokens.", size, size/4, g.tokens)
	return &refusal{rule: policy.RuleTooLarge, detail: detail}
}
