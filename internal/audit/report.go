package audit

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/internal/rules"
)

// Report is the result of an audit. In all of its text from a source, invisible
// and control characters have been made visible.
type Report struct {
	// Version is that of this format.
	Version  int       `json:"version"`
	Findings []Finding `json:"findings"`
	// Silenced holds the findings that the user's exceptions cover.
	Silenced []Finding `json:"silenced"`
	Sources  []Source  `json:"sources"`
	Errors   []Failure `json:"errors"`

	// lock holds the definitions that were seen.
	lock Lock
}

// Finding is one fault, with its place and its fix.
type Finding struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Source   string         `json:"source"`
	Tool     string         `json:"tool"`
	// Path is a JSON Pointer into the tool's definition. Start and End are byte
	// offsets in the string there.
	Path    string `json:"path"`
	Message string `json:"message"`
	Start   int    `json:"start"`
	End     int    `json:"end"`
	// Line and Column count from 1, in characters, for a source that is a file.
	Line   int `json:"line,omitzero"`
	Column int `json:"column,omitzero"`
	// Page is the address at which a site showed it.
	Page     string `json:"page,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	Fix      string `json:"fix"`
	// Change is set when the gateway alters what the agent sees.
	*Change `json:",inline"`
	// Reason is the user's, for a silenced finding.
	Reason string `json:"reason,omitempty"`
}

// Change is one string as an agent sees it without the gateway, and with it.
type Change struct {
	Before string `json:"before"`
	After  string `json:"after"`
	// Withheld means that the agent sees nothing of the tool.
	Withheld bool `json:"withheld,omitzero"`
}

// Source lists what one origin, server or file offers.
type Source struct {
	Name string `json:"name"`
	// Kind is "site", "server" or "file".
	Kind  string `json:"kind"`
	Tools []Tool `json:"tools"`
	// Tokens is what all of its tools cost in an agent's context.
	Tokens int `json:"tokens"`
}

// Tool is what the gateway makes of one definition.
type Tool struct {
	Name string `json:"name"`
	// Status is "listed", "cut" or "withheld".
	Status string `json:"status"`
	// Effect is "read", "write" or "consequential".
	Effect string `json:"effect"`
	// Tokens counts its listing, in o200k tokens.
	Tokens int `json:"tokens"`
}

// Failure is a target, or a part of one, that could not be read.
type Failure struct {
	Target  string `json:"target"`
	Message string `json:"message"`
}

// Fails reports whether any finding is at least this severe.
func (r *Report) Fails(at rules.Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity >= at })
}

// Count gives the number of findings of the named severity.
func (r *Report) Count(severity string) (n int) {
	for _, f := range r.Findings {
		if f.Severity.String() == severity {
			n++
		}
	}
	return n
}

// Summary says in one sentence what was found. It never calls a partial audit clean.
func (r *Report) Summary() string {
	var tools int
	for _, s := range r.Sources {
		tools += len(s.Tools)
	}
	summary := fmt.Sprintf("%s in %s: ", plural.Of(tools, "tool"), plural.Of(len(r.Sources), "source"))
	if len(r.Findings) == 0 {
		summary += "no findings"
	} else {
		summary += fmt.Sprintf("%d high, %d medium, %d low", r.Count("high"), r.Count("medium"), r.Count("low"))
	}
	if len(r.Silenced) > 0 {
		summary += fmt.Sprintf(", %d silenced", len(r.Silenced))
	}
	if len(r.Errors) > 0 && len(r.Sources) == 0 {
		summary = "Nothing was audited"
	}
	if len(r.Errors) > 0 {
		return fmt.Sprintf("Incomplete: %s could not be read. %s.", plural.Of(len(r.Errors), "target"), summary)
	}
	return summary + "."
}

// Place says where a finding is: a file, line and column, or else a page or source.
func (f Finding) Place() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d:%d", f.Source, f.Line, f.Column)
	}
	return cmp.Or(f.Page, f.Source)
}

// WriteJSON writes the report as one object.
func (r *Report) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

func writeJSON(w io.Writer, v any) error {
	if err := json.MarshalWrite(w, v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
