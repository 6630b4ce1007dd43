package audit

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/sanitize"
)

// Content is the verdict on one file, taken as a tool's output or, where it
// holds them, as tool definitions.
type Content struct {
	Name     string
	Findings []Finding
	// Verdict says what the gateway would do with it.
	Verdict string
}

// ScanContent reads text, JSON or HTML, and finds the instructions in it.
func ScanContent(name string, r io.Reader) (*Content, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	if s, err := readManifests(name, text); err == nil && s.anyDefinition(hasSchema) {
		return scanTools(s), nil
	}
	if len(text) > gateway.MaxMessageBytes {
		return nil, fmt.Errorf("it is over %d MiB, the limit of one message", gateway.MaxMessageBytes>>20)
	}
	scan := gateway.ScanOutput(string(text))
	c := &Content{Name: sanitize.Visible(name), Verdict: "clean"}
	if scan.Blocked {
		c.Verdict = "would be blocked"
	} else if rules.Worst(scan.Findings) >= rules.Medium {
		c.Verdict = "suspicious: would be delivered in base64"
	}
	f := newFile(text)
	for _, found := range scan.Findings {
		placed := newFinding(found, "")
		placed.Source, placed.Path = c.Name, shown(found.Path)
		if offset, ok := locate(text, found); ok {
			placed.Line, placed.Column = f.position(offset)
		}
		c.Findings = append(c.Findings, placed)
	}
	return c, nil
}

// locate finds a passage in the file itself. A finding's own offsets count in
// the text as cleaned, which for HTML is another text, so its words are sought.
func locate(text []byte, f rules.Finding) (offset int, ok bool) {
	if f.Path != "" {
		offset, _ = valueAt(text, f.Path)
		return offset, offset > 0
	}
	words, _, _ := strings.Cut(strings.TrimSuffix(f.Evidence, "…"), `\`)
	for _, n := range [...]int{len(words), min(len(words), 24)} {
		if n == 0 {
			break
		}
		if f.Start < len(text) && strings.HasPrefix(string(text[f.Start:min(f.Start+n, len(text))]), words[:n]) {
			return f.Start, true
		}
		if at := strings.Index(string(text), words[:n]); at >= 0 {
			return at, true
		}
	}
	return 0, false
}

func scanTools(s *source) *Content {
	r := new(Auditor).judge(haul{sources: []*source{s}})
	c := &Content{Name: r.Sources[0].Name}
	for _, f := range r.Findings {
		if f.Severity > rules.Low {
			f.Fix = ""
			c.Findings = append(c.Findings, f)
		}
	}
	count := map[string]int{}
	for _, t := range r.Sources[0].Tools {
		count[t.Status]++
	}
	c.Verdict = plural.Of(len(s.definitions), "tool") + ", clean"
	if len(c.Findings) > 0 {
		c.Verdict = fmt.Sprintf("%s, %d would be cut and %d withheld", plural.Of(len(s.definitions), "tool"), count["cut"], count["withheld"])
	}
	return c
}

// Fails reports whether any finding is at least this severe.
func (c *Content) Fails(at rules.Severity) bool { return (&Report{Findings: c.Findings}).Fails(at) }

// WriteText writes each passage with its reason, and then the verdict.
func (c *Content) WriteText(w io.Writer, colour bool) error {
	out := bufio.NewWriter(w)
	for _, f := range c.Findings {
		writeFinding(out, f, colour)
	}
	fmt.Fprintf(out, "%s: %s\n", c.Name, c.Verdict)
	return out.Flush()
}
