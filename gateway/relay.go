package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/hints"
	"github.com/toolweir/toolweir/internal/permit"
	"github.com/toolweir/toolweir/origins"
)

// The rules of relayed requests and questions.
const (
	ruleNoSuchItem     = "relay.unknown"
	ruleItemCut        = "relay.instruction-cut"
	ruleItemWithheld   = "relay.withheld"
	ruleForgedQuestion = "relay.forged-question"
	ruleQuestionOrigin = "relay.question-origin"
)

// relayParams is all that may go to a server of resources/read, prompts/get or
// completion/complete. What is sent is rebuilt from it.
type relayParams struct {
	URI       string            `json:"uri,omitempty"`
	Name      string            `json:"name,omitempty"`
	Arguments map[string]string `json:"arguments,omitzero"`

	Ref *struct {
		Type string `json:"type"`
		URI  string `json:"uri,omitempty"`
		Name string `json:"name,omitempty"`
	} `json:"ref,omitzero"`
	Argument *struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"argument,omitzero"`
	Context *struct {
		Arguments map[string]string `json:"arguments"`
	} `json:"context,omitzero"`
}

// Relay serves the resource, prompt and completion methods of the upstream
// servers, and gives the JSON result. The agent may read the error.
func (t *Task) Relay(ctx context.Context, method string, params []byte, caller Caller) ([]byte, error) {
	start := time.Now()
	ctx, j, err := t.begin(ctx, caller)
	if err != nil {
		return nil, listFailed(err)
	}
	defer j.end()
	if i := slices.IndexFunc(relayedLists[:], func(l relayedList) bool { return l.method == method }); i >= 0 {
		return j.relayList(ctx, relayedLists[i])
	}
	j.main.Record = Record{Action: "call", Tool: method, Effect: hints.Read.String()}
	var answer relayed
	if err = t.keepGrants(ctx, j.state); err == nil {
		answer, err = j.relay(ctx, method, params)
	}
	if result := j.finish(ctx, start, answer.Result, after(noTool, err)); result.IsError {
		return nil, errors.New(result.Text)
	}
	return json.Marshal(answer.value, lenient)
}

// relayed is a server's answer, ready for the agent: as text for the log and for
// errors, and as the value of the result.
type relayed struct {
	Result
	value any
}

func (j *job) relay(ctx context.Context, method string, params []byte) (relayed, error) {
	var p relayParams
	if json.Unmarshal(params, &p) != nil {
		return relayed{}, badArguments("They do not have the shape that " + method + " takes.")
	}
	switch {
	case method == "resources/read" && p.URI != "":
		return j.readResource(ctx, p.URI)
	case method == "prompts/get":
		return j.getPrompt(ctx, p.Name, p.Arguments)
	case method == "completion/complete" && p.Ref != nil && p.Argument != nil:
		return j.complete(ctx, relayParams{Ref: p.Ref, Argument: p.Argument, Context: p.Context})
	}
	return relayed{}, badArguments("A required one is missing.")
}

func (j *job) readResource(ctx context.Context, uri string) (relayed, error) {
	owner, own, listed, err := j.resourceOwner(ctx, uri)
	if err != nil {
		return relayed{}, err
	}
	return j.request(ctx, owner, relayParams{URI: own}, !listed, func(result []byte) (relayed, error) {
		return j.deliverResource(ctx, uri, result)
	})
}

func (j *job) getPrompt(ctx context.Context, name string, arguments map[string]string) (relayed, error) {
	owner, own, err := j.promptOwner(ctx, name)
	if err != nil {
		return relayed{}, err
	}
	return j.request(ctx, owner, relayParams{Name: own, Arguments: arguments}, len(arguments) > 0, func(result []byte) (relayed, error) {
		return j.deliverPrompt(ctx, result)
	})
}

func (j *job) complete(ctx context.Context, p relayParams) (_ relayed, err error) {
	// A client asks at each key that the user presses, which is no time for a question.
	j.caller.Asker, j.caller.Elicit = nil, nil
	var owner *server
	if p.Ref.Type == "ref/prompt" {
		p.Ref.URI = ""
		owner, p.Ref.Name, err = j.promptOwner(ctx, p.Ref.Name)
	} else {
		p.Ref.Name = ""
		owner, p.Ref.URI, _, err = j.resourceOwner(ctx, p.Ref.URI)
	}
	if err != nil {
		return relayed{}, err
	}
	return j.request(ctx, owner, p, true, func(result []byte) (relayed, error) { return j.deliverCompletion(ctx, result) })
}

// request is [job.call] for what is not a tool. byAgent means that the params say
// something that the server did not list itself.
func (j *job) request(ctx context.Context, s *server, p relayParams, byAgent bool, deliver func([]byte) (relayed, error)) (answer relayed, _ error) {
	a := j.main
	params, err := json.Marshal(p, json.Deterministic(true))
	if err != nil {
		return answer, err
	}
	if a.Source, a.exact = s.Name, string(params); byAgent {
		out := origins.Arguments(params)
		a.outbound = &out
	}
	if err := j.authorize(ctx, a); err != nil {
		return answer, err
	}
	if err := j.logAhead(ctx); err != nil {
		return answer, err
	}
	out, err := s.request(ctx, j, permit.ForCall(permit.CallSpec{Tool: a.Tool, Arguments: params}))
	if err != nil {
		return answer, err
	}
	if a.Bytes = len(out.Body); out.Form == Failure {
		answer.Result, err = j.deliver(ctx, out)
		answer.Text = strings.Replace(answer.Text, toolFailed, "The server answered with an error.", 1)
	} else {
		answer, err = deliver(out.Body)
	}
	return answer, err
}

func (s *server) request(ctx context.Context, j *job, p CallPermit) (Output, error) {
	ctx, done := j.timed(ctx, serverCallTimeout)
	defer done()
	out, err := s.Server.Request(ctx, p, events{j, s})
	return out, sendFailed(ctx, err)
}
