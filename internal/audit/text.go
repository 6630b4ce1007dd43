package audit

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/internal/rules"
)

// maxRows bounds the tools, and the notes of one rule, that a terminal gets.
const maxRows = 60

// WriteText writes the report for a terminal: each source's tools, then the
// findings, then the notes, with those of one rule together.
func (r *Report) WriteText(w io.Writer, colour bool) error {
	out := bufio.NewWriter(w)
	for _, s := range r.Sources {
		writeSource(out, s)
	}
	var order []string
	notes := map[string][]Finding{}
	for _, f := range r.Findings {
		if f.Severity > rules.Low {
			writeFinding(out, f, colour)
		} else if notes[f.Rule] = append(notes[f.Rule], f); len(notes[f.Rule]) == 1 {
			order = append(order, f.Rule)
		}
	}
	for _, rule := range order {
		writeNotes(out, notes[rule], colour)
	}
	for _, f := range r.Silenced {
		fmt.Fprintf(out, "silenced  %s  %s\n  reason    %s\n\n", f.Rule, where(f), f.Reason)
	}
	fmt.Fprintln(out, r.Summary())
	return out.Flush()
}

func writeSource(out io.Writer, s Source) {
	fmt.Fprintf(out, "%s (%s): %s, %s\n", s.Name, s.Kind, plural.Of(len(s.Tools), "tool"), plural.Of(s.Tokens, "token"))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, t := range s.Tools[:min(len(s.Tools), maxRows)] {
		fmt.Fprintf(table, "  %s\t%s\t%5d tokens\t%s\n", cmp.Or(t.Name, "(no name)"), t.Effect, t.Tokens, t.Status)
	}
	table.Flush()
	writeMore(out, len(s.Tools))
	fmt.Fprintln(out)
}

func writeMore(out io.Writer, rows int) {
	if rows > maxRows {
		fmt.Fprintf(out, "  and %d more: --format json lists them all\n", rows-maxRows)
	}
}

func writeFinding(out io.Writer, f Finding, colour bool) {
	fmt.Fprintf(out, "%s  %s  %s\n  %s\n", label(f.Severity, colour), f.Rule, where(f), f.Message)
	field := func(name, text string) {
		if text != "" {
			fmt.Fprintf(out, "  %-9s %s\n", name, strings.ReplaceAll(text, "\n", "\n            "))
		}
	}
	field("evidence", f.Evidence)
	if f.Change != nil {
		field("before", f.Before)
		field("after", f.Outcome())
	}
	field("fix", f.Fix)
	fmt.Fprintln(out)
}

// Outcome is After, or what became of the string when nothing is left of it.
func (c *Change) Outcome() string {
	if c.Withheld {
		return "(the tool is withheld)"
	}
	return cmp.Or(c.After, "(left out)")
}

func writeNotes(out io.Writer, notes []Finding, colour bool) {
	fmt.Fprintf(out, "%s  %s\n", label(rules.Low, colour), notes[0].Rule)
	for _, f := range notes[:min(len(notes), maxRows)] {
		fmt.Fprintf(out, "  %s: %s\n", where(f), f.Message)
	}
	writeMore(out, len(notes))
	fmt.Fprintf(out, "  %-9s %s\n\n", "fix", notes[0].Fix)
}

func where(f Finding) string {
	return strings.TrimSpace(f.Place() + "  " + strings.TrimSpace(f.Tool+" "+f.Path))
}

func label(s rules.Severity, colour bool) string {
	name := strings.ToUpper(s.String())
	if !colour {
		return name
	}
	return "\x1b[" + [...]string{rules.Low: "36", rules.Medium: "1;33", rules.High: "1;31"}[s] + "m" + name + "\x1b[0m"
}
