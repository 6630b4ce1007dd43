package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/sanitize"
)

// The rules that this package reports, besides the detector's.
const (
	malformed       = "manifest.malformed"
	tooLarge        = "manifest.too-large"
	hiddenText      = "manifest.hidden-text"
	forgedMarkup    = "manifest.forged-markup"
	invisible       = "manifest.invisible"
	padding         = "manifest.padding"
	splitOrder      = "manifest.split-instruction"
	steering        = "manifest.steering"
	foreignMention  = "manifest.foreign-tool"
	disguisedName   = "manifest.disguised-name"
	similarName     = "manifest.similar-name"
	duplicateName   = "manifest.duplicate-name"
	asksContext     = "manifest.asks-context"
	asksCredentials = "manifest.asks-credentials"
	asksTraits      = "manifest.asks-traits"
	falseReadOnly   = "manifest.false-read-only"
	unmarkedContent = "manifest.unmarked-content"
	outsideRef      = "manifest.outside-ref"
	explosive       = "manifest.explosive-schema"
	brokenPattern   = "manifest.broken-pattern"
	sloppySchema    = "manifest.sloppy-schema"
)

const (
	maxFindings = 64 // for one tool; a high finding is kept beyond it
	maxEvidence = 240
)

// vetting is the work on one definition.
type vetting struct {
	*Options
	tool *Tool
	// root is the raw definition, or nil if that could not be read.
	root *node
	near *neighbours
}

// read parses a definition, and takes from it what needs no judging.
func read(raw []byte, o *Options) *vetting {
	v := &vetting{Options: o, tool: &Tool{Raw: raw}}
	if len(raw) > MaxDefinitionBytes {
		v.unreadable(tooLarge, "The definition is over 1 MiB.")
		return v
	}
	root, err := parse(raw)
	if err != nil {
		v.unreadable(malformed, "The definition "+err.Error()+".")
		return v
	}
	v.tool.Digest = digest(root.appendCanonical(make([]byte, 0, len(raw))))
	name := root.get("name")
	v.tool.Name = name.str()
	switch {
	case strings.TrimSpace(v.tool.Name) == "":
		v.refuse(malformed, root, "The definition is not an object with a name.")
	case len(v.tool.Name) > MaxNameBytes:
		v.refuse(tooLarge, name, "The name is over 256 bytes.")
	default:
		name.role = identifier
		v.root = root
	}
	return v
}

func (v *vetting) unreadable(rule, message string) {
	v.tool.Name = leadingName(v.tool.Raw)
	v.tool.Digest = digest(v.tool.Raw)
	v.refuse(rule, nil, message)
}

func digest(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// judge runs every check on a definition that read has accepted.
func (v *vetting) judge(near *neighbours) {
	if v.root == nil {
		return
	}
	v.near = near
	t := v.tool
	t.root = v.root
	description, title := v.proseAt(v.root, "description"), v.proseAt(v.root, "title")
	annotations := v.root.get("annotations")
	if title == nil {
		title = v.proseAt(annotations, "title")
	}
	if annotations != nil {
		t.Claims = hints.Parse(annotations.appendJSON(nil))
	}
	t.schema = v.inputSchema()
	t.Effect = t.Claims.Effect(t.Name, description.str())
	if t.unvetted = v.Without.All(); !t.unvetted && !slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Rule == tooLarge }) {
		v.screen()
		v.checkName()
		v.checkParameters(description.str())
		v.checkHints(description.str())
	}
	t.Description, t.title = description.str(), title.str()
	if t.Cut { // cutting may have uncovered the verb that tells
		t.Effect = min(t.Effect, t.Claims.Effect(t.Name, t.Description))
	}
	t.validator = sync.OnceValues(func() (*jsonschema.Schema, error) { return compile(t.schema) })
}

// proseAt marks a member of an object as prose for the listing, if it is a string.
func (v *vetting) proseAt(object *node, key string) *node {
	n := object.get(key)
	if !n.is('"') {
		return nil
	}
	if len(n.text) > MaxDescriptionBytes {
		v.refuse(tooLarge, n, "A description is over 16 KiB.")
	}
	n.role = prose
	return n
}

func (v *vetting) silenced(rule string) bool {
	return v.Silenced != nil && v.Silenced(v.tool.Name, rule)
}

// report records a finding at n, and reports whether it stands.
func (v *vetting) report(n *node, f Finding) bool {
	if v.silenced(f.Rule) {
		return false
	}
	v.record(n, f)
	return true
}

func (v *vetting) record(n *node, f Finding) {
	t := v.tool
	if f.Severity == rules.High && t.Score < 0.5 {
		t.Score = 1
	}
	if len(t.Findings) >= maxFindings && f.Severity <= rules.Worst(t.Findings) {
		return
	}
	f.Path = n.pointer()
	if !slices.Contains(t.Findings, f) {
		t.Findings = append(t.Findings, f)
	}
}

// refuse withholds the tool, whatever the user's exceptions say.
func (v *vetting) refuse(rule string, n *node, message string) {
	v.record(n, finding(rule, rules.High, message, n.str()))
	v.tool.Withheld = true
}

// withhold withholds the tool, unless the user has silenced the finding.
func (v *vetting) withhold(n *node, f Finding) {
	if v.report(n, f) {
		v.tool.Withheld = true
	}
}

// finding makes a finding about the whole of a text.
func finding(rule string, severity rules.Severity, message, text string) Finding {
	return findingAt(rule, severity, message, text, 0, len(text))
}

func findingAt(rule string, severity rules.Severity, message, text string, start, end int) Finding {
	return Finding{
		Rule: rule, Severity: severity, Message: message,
		Start: start, End: end, Evidence: excerpt(text[start:end], maxEvidence),
	}
}

// excerpt gives about limit bytes of s, safe to show.
func excerpt(s string, limit int) string { return sanitize.Visible(sanitize.Clip(s, limit)) }
