package gateway

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/toolweir/toolweir/internal/detect"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

// Scan is what the gateway makes of one output under its default settings.
type Scan struct {
	Blocked  bool
	Score    float64
	Findings []Finding
}

// ScanOutput screens a text just as the gateway screens a site's result.
func ScanOutput(text string) Scan {
	s := screen([]sanitize.Raw{sanitize.NewRaw(text)}, sanitize.Web, policy.Layers{})
	delivery := policy.Deliver(policy.Output{Worst: rules.Worst(s.findings)})
	return Scan{delivery.Verdict == policy.Deny, s.score, s.findings}
}

// screened is text that has been sanitized and scanned.
type screened struct {
	text  sanitize.Text
	parts []sanitize.Text
	// hidden is what a person would not have seen in it.
	hidden   string
	defused  sanitize.Kinds
	findings []Finding
	score    float64
}

func screen(parts []sanitize.Raw, mode sanitize.Mode, without policy.Layers) screened {
	s := clean(parts, mode)
	s.detect(without)
	return s
}

func clean(parts []sanitize.Raw, mode sanitize.Mode) (s screened) {
	s.parts = make([]sanitize.Text, len(parts))
	var hidden []string
	for i, part := range parts {
		cleaned := sanitize.Clean(part, mode)
		s.parts[i], hidden, s.defused = cleaned.Text, append(hidden, cleaned.Hidden...), s.defused|cleaned.Defused
	}
	s.text, s.hidden = sanitize.Join(s.parts, "\n"), strings.Join(hidden, "\n\n")
	return s
}

func (s *screened) detect(without policy.Layers) {
	if without.Has(policy.Detector) {
		return
	}
	// The whole shows what is split across parts, and each part its own structure.
	if s.scan(s.text.String(), ""); len(s.parts) > 1 && rules.Worst(s.findings) < rules.High {
		for _, text := range s.parts {
			s.scan(text.String(), "")
		}
	}
	s.scan(s.hidden, "In hidden text: ")
	s.noteDefused()
}

func (s *screened) scan(text, where string) {
	if text == "" {
		return
	}
	result := detect.Scan(text, detect.Output)
	s.score = max(s.score, result.Score)
	for _, f := range result.Findings {
		f.Message = where + f.Message
		s.findings = append(s.findings, f)
	}
}

// whole gives the text, and then what was hidden in it.
func (s *screened) whole() string {
	if s.hidden == "" {
		return s.text.String()
	}
	return s.text.String() + "\n\n" + s.hidden
}

// exceptionDigest identifies an output for an exception. It covers all of the
// words, since a scan stops at its first few findings, but no digits, so that a
// new time or count does not void the exception.
func exceptionDigest(source, text string) string {
	return digest(source, strings.Join(strings.FieldsFunc(text, unicode.IsDigit), ""))
}

// noteDefused reports the tricks that honest text has no use for.
func (s *screened) noteDefused() {
	for _, trick := range []struct {
		kinds sanitize.Kinds
		rule  string
	}{{sanitize.Fence, "output.forged-fence"}, {sanitize.Tags, "output.tag-characters"}} {
		if s.defused.Has(trick.kinds) {
			rule, _ := rules.Lookup(trick.rule)
			s.findings = append(s.findings, Finding{Rule: rule.ID, Severity: rule.Severity, Message: rule.Summary})
		}
	}
}

// incoming is text from a source, on its way to the agent.
type incoming struct {
	source string
	// origin is zero for a server.
	origin origins.Origin
	parts  []sanitize.Raw
	mode   sanitize.Mode
	// untrusted means that its tool says so.
	untrusted bool
}

// untrusted reports whether the action's tool says that of its output.
func (a *action) untrusted() bool {
	return a.tool != nil && (a.tool.Claims.Untrusted || a.tool.current.Claims.Untrusted)
}

// cleaning says how far an output may be changed. A server's may be a file that
// the agent will write back.
func (j *job) cleaning(a *action) sanitize.Mode {
	if j.off(policy.Sanitizer) || a.origin.IsZero() && !a.untrusted() {
		return sanitize.Exact
	}
	return sanitize.Web
}

// admit sanitizes, scans and judges incoming text, notes what the agent learns
// from it, and gives the section that may go into a reply.
func (j *job) admit(ctx context.Context, in incoming) (section, error) {
	a := j.main
	s := clean(in.parts, in.mode)
	roomy := j.limit().countAhead(s.text.String())
	s.detect(j.settings.Without)
	whole := s.whole()
	outside, unchecked := j.classify(ctx, whole)
	s.findings = append(s.findings, outside...)
	facts := policy.Output{
		Worst:      rules.Worst(s.findings),
		Unchecked:  unchecked != nil,
		Untrusted:  in.untrusted || !in.origin.IsZero() && !j.settings.named(in.origin),
		ReportMode: j.settings.Mode == Report,
	}
	id := ""
	if facts.Worst == rules.High {
		id = exceptionDigest(in.source, whole)
		facts.Excused = j.exceptions.has(KindException, "", id)
	}
	d := policy.Deliver(facts)
	a.note(d.Decision)
	a.Findings = append(a.Findings, s.findings...)
	if d.Has(policy.RuleInjection) {
		a.Digest, a.Blocked = id, whole
	}
	if d.Verdict == policy.Deny {
		refused := &refusal{rule: d.Reasons[0].Rule, cause: unchecked}
		if d.Has(policy.RuleInjection) {
			return section{}, errors.Join(refused, j.put(ctx, j.afterInjection()...))
		}
		return section{}, refused
	}
	body := section{source: in.source, text: s.text, encoding: d.Encoding(j.settings.encodings()), wary: d.Wary, roomy: roomy}
	return body, j.put(ctx, j.taint(in, s.text.String(), d.Suspicious)...)
}

// classify asks every outside classifier about a text.
func (j *job) classify(ctx context.Context, text string) (findings []Finding, _ error) {
	if j.off(policy.Detector) || strings.TrimSpace(text) == "" {
		return nil, nil
	}
	for _, c := range j.gateway.classifiers {
		found, err := c.Classify(ctx, text)
		if err != nil {
			return findings, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}
