package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

const (
	// maxQuestions bounds both the questions and the rounds of one call.
	maxQuestions = 10
	// busyPause is the wait when a server asks for another round and for no input.
	busyPause = 200 * time.Millisecond

	noAnswer = `{"action":"cancel"}`
)

// Call runs a tool once.
func (s *Server) Call(ctx context.Context, p gateway.CallPermit, events gateway.Events) (gateway.Output, error) {
	spec := p.Spec()
	if len(spec.Arguments) == 0 {
		spec.Arguments = []byte("{}")
	}
	params := make([]byte, 0, len(spec.Tool)+len(spec.Arguments)+32)
	params = jsonrpc.AppendString(append(params, `{"name":`...), spec.Tool)
	params = append(append(append(params, `,"arguments":`...), spec.Arguments...), '}')
	return s.send(ctx, request{method: "tools/call", params: params, events: events, tool: spec.Definition, maxText: spec.MaxText})
}

// Request sends resources/read, prompts/get or completion/complete.
func (s *Server) Request(ctx context.Context, p gateway.CallPermit, events gateway.Events) (gateway.Output, error) {
	spec := p.Spec()
	if !slices.Contains([]string{"resources/read", "prompts/get", "completion/complete"}, spec.Tool) {
		return gateway.Output{}, notSent(fmt.Errorf("%q is not relayed", spec.Tool))
	}
	return s.send(ctx, request{method: spec.Tool, params: spec.Arguments, events: events})
}

func (s *Server) send(ctx context.Context, r request) (gateway.Output, error) {
	result, err := s.attempt(ctx, r)
	if errors.Is(err, errSessionExpired) {
		// The server turned the request away unread, so this is still its first run.
		result, err = s.attempt(ctx, r)
	}
	if skipped, ok := errors.AsType[*jsonrpc.TooLarge](err); ok {
		return gateway.Output{Skipped: skipped.Size}, nil
	}
	if failure, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, gateway.ErrNotSent) {
		return gateway.Output{Form: gateway.Failure, Body: failureText(failure)}, nil
	}
	return gateway.Output{Form: gateway.MCPResult, Body: result}, err
}

// failureText is an error's message or, if it has data, both as JSON, so that
// the data's strings are decoded and checked like any others.
func failureText(e *jsonrpc.Error) []byte {
	if len(e.Data) == 0 || e.Data.Kind() == 'n' {
		return []byte(e.Message)
	}
	return fmt.Appendf(nil, `{"message":%s,"data":%s}`, jsonrpc.AppendString(nil, e.Message), []byte(e.Data))
}

func (s *Server) attempt(ctx context.Context, r request) ([]byte, error) {
	session, err := s.session(ctx)
	if err != nil {
		return nil, err
	}
	if r.tool != nil && !session.lists.offers(ctx, r.tool) {
		return nil, gateway.ErrStale
	}
	if session.needsTask(r.tool) {
		return session.runTask(ctx, r)
	}
	return session.converse(ctx, r)
}

// inputRequired is how a server of 2026-07-28 asks questions: the request is
// sent again with the answers.
type inputRequired struct {
	ResultType string         `json:"resultType"`
	State      jsontext.Value `json:"requestState"`
	Requests   map[string]struct {
		Method string         `json:"method"`
		Params jsontext.Value `json:"params"`
	} `json:"inputRequests"`
}

// converse sends a request, and goes on for as long as the server asks for input.
func (s *session) converse(ctx context.Context, r request) ([]byte, error) {
	result, err := s.request(ctx, r)
	for params, asked := r.params, 0; ; {
		var round inputRequired
		if err != nil || !mcp.IsModernProtocol(s.revision()) || !bytes.Contains(result, []byte(`"input_required"`)) ||
			json.Unmarshal(result, &round, lenient) != nil || round.ResultType != "input_required" {
			return result, err
		}
		if asked += max(len(round.Requests), 1); asked > maxQuestions {
			return nil, gateway.Explain("the server kept asking for input", fmt.Errorf("more than %d times", maxQuestions))
		}
		if r.params, err = round.answer(ctx, params, r.events); err != nil {
			return nil, err
		}
		if result, err = s.request(ctx, r); err != nil {
			return nil, alreadySent(err)
		}
	}
}

// answer gives params with the answers and the server's state added.
func (round inputRequired) answer(ctx context.Context, params []byte, events gateway.Events) ([]byte, error) {
	answers := []byte("{}")
	for _, key := range slices.Sorted(maps.Keys(round.Requests)) {
		question := round.Requests[key]
		if question.Method != "elicitation/create" {
			return nil, gateway.Explain("the server needs sampling or roots, which toolweir refuses", errors.New(quote(question.Method)))
		}
		answers = withMember(answers, key, elicit(ctx, events, question.Params))
	}
	if len(round.Requests) > 0 {
		params = withMember(params, "inputResponses", answers)
	} else {
		sleep(ctx, busyPause)
	}
	if round.State != nil {
		params = withMember(params, "requestState", round.State)
	}
	return params, ctx.Err()
}

// elicit gives the user's answer, or "cancel" where there is none.
func elicit(ctx context.Context, events gateway.Events, params []byte) []byte {
	if events != nil {
		if answer, err := events.Elicit(ctx, params); err == nil {
			return answer
		}
	}
	return []byte(noAnswer)
}

// withMember gives a copy of a well-formed JSON object with one more member.
func withMember(object []byte, name string, value []byte) []byte {
	open := bytes.TrimSpace(object[:bytes.LastIndexByte(object, '}')])
	out := append(make([]byte, 0, len(open)+len(name)+len(value)+8), open...)
	if len(open) > 1 {
		out = append(out, ',')
	}
	out = append(jsonrpc.AppendString(out, name), ':')
	return append(append(out, value...), '}')
}
