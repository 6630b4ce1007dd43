package upstream

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// needsTask reports whether a tool can be called only as a task of 2025-11-25:
// the call returns a handle, and a second request waits for the result.
func (s *session) needsTask(definition []byte) bool {
	var tool struct {
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	return s.revision() == mcp.ProtocolVersion20251125 && bytes.Contains(definition, []byte(`"taskSupport"`)) &&
		json.Unmarshal(definition, &tool, lenient) == nil && tool.Execution.TaskSupport == "required"
}

// runTask makes a task look like any other call.
func (s *session) runTask(ctx context.Context, r request) ([]byte, error) {
	r.params = withMember(r.params, "task", []byte("{}"))
	result, err := s.request(ctx, r)
	var created struct {
		Task struct {
			ID jsontext.Value `json:"taskId"`
		} `json:"task"`
	}
	if err != nil || json.Unmarshal(result, &created, lenient) != nil || created.Task.ID == nil {
		return result, err
	}
	handle := withMember([]byte("{}"), "taskId", created.Task.ID)
	result, err = s.request(ctx, request{method: "tasks/result", params: handle, events: r.events, maxText: r.maxText})
	if ctx.Err() != nil {
		go s.cancelTask(handle)
	}
	return result, alreadySent(err)
}

func (s *session) cancelTask(handle []byte) {
	ctx, cancel := context.WithTimeout(s.ctx, sendTimeout)
	defer cancel()
	_, _ = s.request(ctx, request{method: "tasks/cancel", params: handle}) // nobody is waiting to hear
}
