package console

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/policy"
	"github.com/toolweir/toolweir/internal/user"
)

// question is an open question, as the console and the approval page show it.
type question struct {
	approval.Ticket
	Q gateway.Question
	// Target is where its form goes, or "" for the page's own address.
	Target string
}

// Heading is the first line of the gateway's own wording.
func (q question) Heading() string {
	line, _, _ := strings.Cut(q.Q.Message, "\n")
	return capital(strings.TrimPrefix(line, "toolweir: "))
}

// Label says what the question's Arguments are.
func (q question) Label() string {
	switch q.Q.Action {
	case "open", "list", "read":
		return "Address"
	case "request":
		return "Request"
	}
	return "Exact arguments"
}

// flow is data on its way from one source to the question's. Value names what
// was recognised in it, if anything was.
type flow struct{ From, Value string }

// flowOf reads the detail of a reason about a flow: "from A", or "VALUE, from A".
func flowOf(r gateway.Reason) (_ flow, ok bool) {
	value, from, found := strings.Cut(r.Detail, "from ")
	return flow{from, strings.TrimSuffix(value, ", ")}, found && (r.Rule == policy.RuleFlow || r.Rule == policy.RuleLeak)
}

// Flows says which data came from where, with what was recognised first.
func (q question) Flows() (flows []flow) {
	for _, r := range slices.Backward(q.Q.Reasons) {
		f, ok := flowOf(r)
		if ok && (f.Value != "" || !slices.ContainsFunc(flows, func(known flow) bool { return known.From == f.From })) {
			flows = append(flows, f)
		}
	}
	return flows
}

// Reasons leaves to Flows the details that it shows.
func (q question) Reasons() (reasons []gateway.Reason) {
	for _, r := range q.Q.Reasons {
		if _, ok := flowOf(r); ok {
			r.Detail = ""
		}
		reasons = append(reasons, r)
	}
	return slices.Compact(reasons)
}

type choice struct{ Value, Label, Meaning string }

// Standing gives the answers that outlast one action, if there are any. The
// gateway says what they grant in the last line of its wording.
func (q question) Standing() []choice {
	line := q.Q.Message[strings.LastIndexByte(q.Q.Message, '\n')+1:]
	_, rest, _ := strings.Cut(line, " task: ")
	task, always, found := strings.Cut(rest, " always: ")
	if !found || !q.Q.Standing {
		return nil
	}
	return []choice{{gateway.ForTask.String(), "Allow for this task", task}, {gateway.Always.String(), "Always allow", always}}
}

var errNoDecision = errors.New("the decision must be once, task, always or decline")

// submit answers a question with the decision in a posted form.
func submit(r *http.Request, u user.User, t approval.Ticket) (gateway.Answer, error) {
	answer, ok := gateway.ParseAnswer(r.PostFormValue("decision"))
	if !ok {
		return answer, errNoDecision
	}
	return answer, u.Answer(r.Context(), t, answer)
}
