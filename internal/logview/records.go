package logview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/sanitize"
)

// List prints a line for each record. Refusals and alerts get their reasons under it.
func (p Printer) List(records []store.Logged) error {
	return p.write(func(t *text) error {
		for _, r := range records {
			r, hidden := p.fit(r)
			if !p.JSON {
				t.summary(r, hidden)
			} else if err := t.json(r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *text) summary(r store.Logged, hidden bool) {
	what := []string{r.Action, r.Source, sanitize.Clip(r.Tool, 64), sanitize.Clip(r.Arguments, 60)}
	if r.Action == store.Alert {
		what = what[1:]
	} else if r.Verdict == store.User && r.Source == "" {
		what = append(what, r.Task)
	}
	what = slices.DeleteFunc(what, func(s string) bool { return s == "" })
	t.line(t.paint(faint, fmt.Sprintf("%6d  %s", r.ID, r.Time.Format(time.DateTime))), "  ", t.verdict(r.Verdict), "  ",
		sanitize.Visible(strings.Join(what, " ")), t.paint(faint, sanitize.Visible(remarks(r))))
	if r.Verdict == store.User || r.Verdict == "allow" && r.Would == "" && r.Override == "" {
		return
	}
	const indent = "        "
	for _, reason := range r.Reasons {
		t.line(indent, explain(reason))
	}
	if len(r.Findings) > 0 && r.Findings[0].Evidence != "" {
		t.line(indent, "found: ", sanitize.Visible(sanitize.Clip(r.Findings[0].Evidence, 200)))
	}
	if r.Note != "" {
		t.line(indent, "note: ", sanitize.Visible(sanitize.Clip(r.Note, 200)))
	}
	if hidden || r.Blocked != "" {
		t.line(indent, "to read it, in a terminal: ", t.paint(bold, fmt.Sprint("toolweir log show ", r.ID)))
	}
	if r.Override != "" {
		t.line(indent, "to override: ", t.paint(bold, sanitize.Visible(r.Override)))
	}
}

func (t *text) verdict(verdict string) string {
	style := map[string]string{"allow": green, "deny": red, store.Alert: yellow, store.User: bold}[verdict]
	return t.paint(style, fmt.Sprintf("%-5s", sanitize.Visible(verdict)))
}

func remarks(r store.Logged) string {
	var all []string
	if r.Answer != "" {
		all = append(all, "answer: "+r.Answer)
	}
	if r.By != "" {
		all = append(all, "by: "+r.By)
	}
	if r.Would != "" {
		all = append(all, "would "+r.Would)
	}
	if r.Verdict == "allow" && r.Would == "" && r.Override == "" {
		all = append(all, store.Rules(r.Record)...)
	}
	if len(all) == 0 {
		return ""
	}
	return "  (" + strings.Join(all, ", ") + ")"
}

// explain gives a reason's rule and its meaning. An alert's detail says it all.
func explain(reason gateway.Reason) string {
	rule, _ := rules.Lookup(reason.Rule)
	meaning := strings.TrimSpace(rule.Summary)
	if strings.HasPrefix(reason.Rule, store.Alert+".") {
		meaning = reason.Detail
	} else if reason.Detail != "" {
		meaning += " (" + reason.Detail + ")"
	}
	return sanitize.Visible(reason.Rule + ": " + meaning)
}

// Show prints one record in full.
func (p Printer) Show(r store.Logged) error {
	r, hidden := p.fit(r)
	return p.write(func(t *text) error {
		if p.JSON {
			return t.json(r)
		}
		t.line(t.paint(bold, fmt.Sprint("Record ", r.ID)), "  ", r.Time.Format("2006-01-02 15:04:05.000 MST"), "  ", t.verdict(r.Verdict))
		t.facts(r)
		t.grounds(r)
		if r.Blocked != "" {
			t.line("\nBlocked text, which may try to mislead you:")
			for line := range strings.Lines(r.Blocked) {
				t.line("  | ", sanitize.Visible(strings.TrimRight(line, "\r\n")))
			}
		}
		if hidden {
			t.line("\nThe source's own text is left out. Run this in a terminal, without pipes, to read it.")
		}
		return nil
	})
}

func (t *text) field(label, value string) {
	if value != "" {
		t.line("  ", t.paint(faint, fmt.Sprintf("%-11s", label)), sanitize.Visible(value))
	}
}

func (t *text) facts(r store.Logged) {
	t.field("action", r.Action)
	t.field("task", r.Task)
	t.field("credential", r.Owner)
	t.field("source", r.Source)
	t.field("tool", r.Tool)
	t.field("effect", r.Effect)
	t.field("arguments", r.Arguments)
	t.field("answer", r.Answer)
	t.field("by", r.By)
	t.field("would", r.Would)
	if r.Bytes > 0 {
		t.field("bytes", strconv.Itoa(r.Bytes))
	}
	if r.Tokens > 0 {
		t.field("tokens", strconv.Itoa(r.Tokens))
	}
	if r.Micros > 0 {
		t.field("took", (time.Duration(r.Micros) * time.Microsecond).String())
	}
}

func (t *text) grounds(r store.Logged) {
	for _, reason := range r.Reasons {
		t.field("reason", explain(reason))
	}
	for _, f := range r.Findings {
		t.field("finding", fmt.Sprintf("%s (%s): %s", f.Rule, f.Severity, f.Message))
		t.field("  at", f.Path)
		t.field("  evidence", f.Evidence)
	}
	t.field("note", r.Note)
	if r.Verdict != "allow" && len(r.Reasons) > 0 && r.Override == "" {
		rule, _ := rules.Lookup(r.Reasons[0].Rule)
		t.field("remedy", strings.TrimSpace(rule.Remedy))
	}
	t.field("override", r.Override)
}

// Verification prints the outcome of checking the chain.
func (p Printer) Verification(v store.Verification) error {
	return p.write(func(t *text) error {
		if len(v.Faults) > 0 {
			t.line(t.paint(red, "The log does not verify:"))
			t.line("  ", strings.Join(v.Faults, "\n  "))
			return nil
		}
		t.line(t.paint(green, "The log is intact"), fmt.Sprintf(": %d records verified.", v.Records))
		if v.Base.ID > 0 {
			t.line(fmt.Sprintf("Retention has removed those up to %d.", v.Base.ID))
		}
		if v.Head.ID > 0 {
			t.line("Anchor: ", v.Head.String())
		}
		return nil
	})
}
