package console

import (
	"context"
	"net/url"
	"slices"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
)

// record is one step in the log, with the words in which the console tells it.
type record struct {
	store.Logged
	// Excused means that there is an exception for its Digest. An exception holds
	// for every credential, so it is Excusable only in a console that sees them all.
	Excused, Excusable bool
}

func (c *console) record(ctx context.Context, query url.Values) (any, error) {
	l, err := c.sees.record(ctx, number(query.Get("id")))
	if err != nil {
		return nil, err
	}
	records := []record{{Logged: l}}
	err = c.noteExcused(ctx, records)
	return records[0], err
}

func (r record) cites(ids ...string) bool {
	return slices.ContainsFunc(r.Reasons, func(reason gateway.Reason) bool { return slices.Contains(ids, reason.Rule) })
}

// Outcome is the verdict in one word.
func (r record) Outcome() toned {
	denied := r.Verdict == policy.Deny.String()
	switch {
	case r.Verdict == store.Alert:
		return toned{"warn", "Alert"}
	case r.Verdict == store.User:
		return toned{"plain", "User"}
	case denied && r.cites(policy.RuleInjection):
		return toned{"bad", "Blocked"}
	case denied && r.cites(policy.RuleToolWithheld):
		return toned{"bad", "Withheld"}
	case denied && r.cites(policy.RuleDeclined):
		return toned{"bad", "Declined"}
	case denied && r.cites(policy.RulePending):
		return toned{"warn", "Asked"}
	case denied:
		return toned{"bad", "Refused"}
	case r.Would != "":
		return toned{"warn", "Reported"}
	case r.Answer != "":
		return toned{"info", "Approved"}
	case r.Action == "vet" && r.cites(policy.RuleToolChanged):
		return toned{"warn", "Changed"}
	case r.Action == "vet":
		return toned{"warn", "Cleaned"}
	case rules.Worst(r.Findings) >= rules.Medium:
		return toned{"warn", "Suspect"}
	}
	return toned{"good", "Allowed"}
}

// Step says what was done, where the tool's name does not.
func (r record) Step() string {
	return map[string]string{
		"result": "Result of", "vet": "Definition of", "request": "Request by",
		"open": "Open site", "read": "Read page", "list": "List tools", "close": "Close site", "load": "Page load",
		"question": "Question from", store.Alert: "Alert on",
		"approve": "Approve", "decline": "Decline", "state": "State the task", "pause": "Pause the task", "resume": "Resume the task",
		"stop": "Stop the task", "end": "End the task", "take-over": "Take the page over", "revoke": "Revoke",
		"except": "Excuse a finding", "accept": "Accept a change", "forget": "Forget a pin",
	}[r.Action]
}

// OwnTool reports whether Tool is the gateway's own, which Step has said better.
func (r record) OwnTool() bool {
	return slices.Contains([]string{"open", "read", "list", "close"}, r.Action)
}

// why is the one reason that the log's row has room for, and the ids of the others.
type why struct {
	Text, Rule string
	Others     []string
}

func (r record) Why() (w why) {
	// The outcome has said these already.
	said := []string{policy.RuleDeclined, policy.RulePending, policy.RuleInjection, policy.RuleToolWithheld}
	for _, reason := range r.Reasons {
		switch rule, _ := rules.Lookup(reason.Rule); {
		case r.Verdict == store.Alert:
			return why{Text: reason.Detail, Rule: rule.ID}
		case slices.Contains(said, rule.ID), r.Action == "vet" && rule.ID == policy.RuleToolCut:
		case w.Rule == "":
			w.Text, w.Rule = rule.Summary, rule.ID
		default:
			w.Others = append(w.Others, rule.ID)
		}
		said = append(said, reason.Rule)
	}
	if worst := rules.Worst(r.Findings); w.Rule == "" && worst >= rules.Medium {
		f := r.Findings[slices.IndexFunc(r.Findings, func(f gateway.Finding) bool { return f.Severity == worst })]
		w.Text, w.Rule = f.Message, f.Rule
	}
	return w
}

// Excerpt and Content give blocked text with the passages marked: the first, or all.
func (r record) Excerpt() []run { return excerpt(r.Blocked, r.Findings) }
func (r record) Content() []run {
	return mark(r.Blocked, passages(r.Blocked, r.Findings), visibleLines)
}
