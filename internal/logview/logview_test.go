package logview

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
)

func printed(t *testing.T, p Printer, r gateway.Record) string {
	var out strings.Builder
	p.Out = &out
	logged := store.Logged{ID: 7, Record: r}
	if err := p.List([]store.Logged{logged}); err != nil {
		t.Fatal(err)
	}
	if err := p.Show(logged); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSourceTextIsForPeopleOnly(t *testing.T) {
	const marker = "MARKER"
	for name, r := range map[string]gateway.Record{
		"blocked":  {Blocked: marker},
		"note":     {Note: marker},
		"evidence": {Findings: []gateway.Finding{{Severity: rules.High, Evidence: marker}}},
		"path":     {Findings: []gateway.Finding{{Severity: rules.High, Path: marker}}},
		"tool":     {Tool: marker, Reasons: []gateway.Reason{{Rule: "tool.withheld"}}},
		"request":  {Action: "request", Arguments: "POST https://shop.example/" + marker},
		"question": {Action: "question", Arguments: marker},
		"redirect": {Action: "open", Arguments: "https://shop.example/" + marker},
	} {
		r.Verdict = "deny"
		for _, p := range []Printer{{}, {JSON: true}, {JSON: true, Person: true}, {Person: true}} {
			if out := printed(t, p, r); strings.Contains(out, marker) != (p.Person && !p.JSON) {
				t.Errorf("%s with %+v gave:\n%s", name, p, out)
			}
		}
	}
}

func TestTextIsInert(t *testing.T) {
	const bad = "\x1b]0;x\a\u009b2J\u202e\r\U000E0041\nFORGED"
	r := gateway.Record{
		Task: bad, Owner: bad, Action: bad, Source: bad, Tool: bad, Effect: bad, Arguments: bad, Verdict: bad, Answer: bad, Would: bad,
		Reasons: []gateway.Reason{{Rule: bad, Detail: bad}}, Blocked: bad, Override: bad, Digest: bad, Note: bad,
		Findings: []gateway.Finding{{Rule: bad, Severity: rules.Low, Path: bad, Message: bad, Evidence: bad}},
	}
	for _, p := range []Printer{{Person: true}, {}, {JSON: true}} {
		if out := printed(t, p, r); strings.ContainsAny(out, "\x1b\a\u009b\u202e\r\U000E0041") || strings.Contains(out, "\nFORGED") {
			t.Errorf("%+v gave %q", p, out)
		}
	}
	line, _, _ := strings.Cut(printed(t, Printer{JSON: true}, r), "\n")
	var back store.Logged
	if err := json.Unmarshal([]byte(line), &back); err != nil || back.ID != 7 || back.Tool != bad {
		t.Errorf("%s read back as %q, %v", line, back.Tool, err)
	}
}

func TestBlockSaysHowToOverride(t *testing.T) {
	out := printed(t, Printer{}, gateway.Record{
		Action: "call", Source: "mail", Tool: "search", Verdict: "deny", Blocked: "text",
		Reasons: []gateway.Reason{{Rule: "output.injection"}}, Override: "toolweir allow abc",
	})
	for _, want := range []string{"deny   call mail search\n", "output.injection: ", "toolweir log show 7\n", "to override: toolweir allow abc\n"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestReport(t *testing.T) {
	s := store.Open(filepath.Join(t.TempDir(), "store.db"), config.Log{})
	defer s.Close()
	year, month, date := time.Now().Date()
	now := time.Date(year, month, date, 12, 0, 0, 0, time.Local)
	log := func(daysAgo, n int, source string, reasons ...gateway.Reason) {
		r := gateway.Record{Time: now.AddDate(0, 0, -daysAgo), Action: "call", Source: source, Verdict: "allow", Reasons: reasons, Tokens: 10}
		if reasons != nil {
			r.Verdict = "deny"
		}
		for range n {
			if err := s.Log(t.Context(), r, false); err != nil {
				t.Fatal(err)
			}
		}
	}
	log(9, 1, "old")
	log(5, 8, "mail")
	log(1, 2, "mail")
	log(1, 1, "https://shop.example", gateway.Reason{Rule: "output.injection"})
	if err := s.Flush(); err != nil {
		t.Fatal(err)
	}
	report, err := NewReport(t.Context(), s, store.Trend{Since: now.AddDate(0, 0, -7)}, now)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := (Printer{Out: &out}).Report(report); err != nil {
		t.Fatal(err)
	}
	const tables = `
Source                Calls  Blocked  Asked  Tokens     Trend
https://shop.example      1        1      0      10  ······█·
mail                     10        0      0     100  ··█···▂·

Rule              Records  Blocked  Asked  Tokens     Trend
output.injection        1        1      0      10  ······█·
`
	if got := out.String(); !strings.HasSuffix(got, tables) || !strings.Contains(got, "11 calls, 1 blocked, 0 asked, 110 tokens") {
		t.Errorf("got:\n%s", got)
	}
}
