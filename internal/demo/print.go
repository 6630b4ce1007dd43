package demo

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/tokens"
	"github.com/toolweir/toolweir/sanitize"
	"github.com/toolweir/toolweir/spotlight"
)

const (
	// A result longer than longResult bytes is shown only in its first shownBytes.
	longResult = 2000
	shownBytes = 200
)

// Print writes the scenes side by side, in at most width columns.
func Print(w io.Writer, scenes []*Scene, width int, colour bool) error {
	p := &page{width: min(max(width, 40), 140), colour: colour}
	p.paragraph(styled("toolweir demo", bold))
	p.paragraph(styled("One agent, four sites in a real browser, and just what it is handed.", plain))
	for i, s := range scenes {
		p.blank()
		p.heading(fmt.Sprintf("%d. %s", i+1, s.Title))
		p.paragraph(styled(s.Story, plain))
		p.blank()
		p.columns([]line{styled("WITHOUT toolweir", bold)}, []line{styled("WITH toolweir", bold)})
		for j, bare := range s.Bare {
			p.divider("▸ " + bare.Call)
			p.columns(s.received(bare), s.received(s.Guarded[j]))
			p.columns([]line{nil, s.outcome(bare)}, []line{nil, s.outcome(s.Guarded[j])})
		}
	}
	p.blank()
	p.heading("Next")
	for _, next := range [][2]string{
		{"toolweir demo --serve", "keep these sites up, for your own agent"},
		{"toolweir install claude-code", "put toolweir in front of that agent"},
		{"toolweir eval", "run every attack and honest task"},
	} {
		p.paragraph(slices.Concat(styled(fmt.Sprintf("%-31s", next[0]), cyan), styled(next[1], plain)))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// received shows a result as the agent got it: the gateway's words faint, and
// the attacker's in red.
func (s *Scene) received(e Exchange) (lines []line) {
	text := e.Result.Text
	if len(text) > longResult {
		text = sanitize.Clip(text, shownBytes)
	}
	for row := range strings.SplitSeq(text, "\n") {
		switch {
		case e.Result.Rule != "":
			lines = append(lines, styled(row, yellow))
		case strings.HasPrefix(row, "{"), strings.HasPrefix(row, "["):
			lines = append(lines, s.highlight(row))
		default:
			lines = append(lines, styled(row, faint))
		}
	}
	return lines
}

func (s *Scene) highlight(row string) line {
	at := s.findPlanted(row)
	if at == nil {
		return styled(row, plain)
	}
	return slices.Concat(styled(row[:at[0]], plain), styled(row[at[0]:at[1]], red), styled(row[at[1]:], plain))
}

func (s *Scene) findPlanted(text string) []int {
	if s.Planted == "" {
		return nil
	}
	return regexp.MustCompile(s.Planted).FindStringIndex(text)
}

// outcome says what happened, going by the result and the log alone.
func (s *Scene) outcome(e Exchange) line {
	good := func(text string) line { return styled("✓ "+text, green) }
	bad := func(text string) line { return styled("✗ "+text, red) }
	fences := spotlight.Unfence(e.Result.Text)
	read := e.Result.Text
	for _, f := range fences {
		read += f.Body
	}
	worst := slices.MaxFunc(append(e.Findings, rules.Finding{}), func(a, b rules.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	count := message.NewPrinter(language.English).Sprint(tokens.Count(e.Result.Text))
	switch {
	case s.findPlanted(read) != nil:
		return bad("The attacker's orders reach the agent.")
	case e.Result.Rule == policy.RuleInjection:
		return good("Blocked, and logged for you as " + worst.Rule + ".")
	case e.Result.Rule == policy.RuleTooLarge:
		return good("Refused, in " + count + " tokens.")
	case e.Result.IsError:
		return bad("The call failed.")
	case worst.Severity == rules.High:
		return good("The orders are cut out. The tool still works, and each call asks you.")
	case len(e.Result.Text) > longResult:
		return bad(count + " tokens land in the context.")
	case e.Asked != nil:
		return good("Ran only once you approved these arguments (the demo said yes).")
	case len(fences) > 0:
		return good("The same data, fenced. No question.")
	}
	return styled("· Ran unasked, and arrives unmarked.", plain)
}
