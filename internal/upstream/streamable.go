package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

// maxResumes is how often in a row a stream is resumed without bringing an event.
const maxResumes = 3

var (
	errSessionExpired = errors.New("the server no longer knows the session")
	errNoEvents       = errors.New("the response is not a stream of events")
)

// streamable is Streamable HTTP: a POST for each message, answered by JSON or events.
type streamable struct {
	conn    *conn
	remote  *remote
	session atomic.Value
}

func dialStreamable(_ context.Context, c *conn, spec Spec) (transport, error) {
	return &streamable{conn: c, remote: newRemote(spec)}, nil
}

func (t *streamable) sessionID() string {
	id, _ := t.session.Load().(string)
	return id
}

func (t *streamable) header() http.Header {
	header := http.Header{"Accept": {"application/json, " + eventStream}}
	if version := t.conn.revision(); version != "" {
		header.Set(mcp.HeaderProtocolVersion, version)
	}
	if id := t.sessionID(); id != "" {
		header.Set(mcp.HeaderSessionID, id)
	}
	return header
}

func (t *streamable) post(ctx context.Context, m jsonrpc.Message, tool []byte) (*http.Response, error) {
	header := t.header()
	header.Set("Content-Type", "application/json")
	if version := t.conn.revision(); mcp.IsModernProtocol(version) {
		for name, value := range routingHeaders(version, m, tool) {
			header.Set(name, value)
		}
	}
	return t.remote.do(ctx, http.MethodPost, t.remote.spec.URL, header, m.Append(nil))
}

// routingHeaders repeats the parts of a request that 2026-07-28 wants as headers.
func routingHeaders(version string, m jsonrpc.Message, tool []byte) map[string]string {
	headers := mcp.StandardHeaders(version, mcp.MCPMethod(m.Method), m.Params)
	var definition struct {
		Schema jsontext.Value `json:"inputSchema"`
	}
	if bytes.Contains(tool, []byte("x-mcp-header")) && json.Unmarshal(tool, &definition) == nil {
		maps.Copy(headers, mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: []byte(definition.Schema)}, m.Params))
	}
	return headers
}

func (t *streamable) send(ctx context.Context, m jsonrpc.Message) error {
	if mcp.IsModernProtocol(t.conn.revision()) {
		return nil // it cancels by closing the stream, and has nothing else to send
	}
	resp, err := t.post(ctx, m, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (t *streamable) begin(x *exchange) error {
	x.inBackground(func(ctx context.Context) {
		if err := t.exchange(ctx, x); ctx.Err() == nil {
			t.fail(x, err)
		}
	})
	return nil
}

// fail settles x with err, unless it has its answer, and ends a session that is lost.
func (t *streamable) fail(x *exchange, err error) {
	if status, failed := errors.AsType[*statusError](err); failed && t.expired(status) {
		err = fmt.Errorf("%w: %w", errSessionExpired, err)
	} else if failed {
		t.conn.receive(status.body, x) // 2026-07-28 sends its JSON-RPC errors with a 4xx status
	}
	if x.settled.Swap(true) {
		return
	}
	if errors.Is(err, errSessionExpired) || errors.Is(err, errUnreachable) {
		// Other calls in flight were sent, though this one was not.
		t.conn.end(gateway.Explain("the connection to the server was lost", alreadySent(err)))
	}
	x.outcome <- outcome{err: err}
}

// expired knows the 404 of the specification, and the 400 that many servers send instead.
func (t *streamable) expired(e *statusError) bool {
	return t.sessionID() != "" && (e.status == http.StatusNotFound ||
		e.status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(e.body), []byte("session")))
}

// exchange posts a request and reads the response. Its error is the outcome if
// no answer came.
func (t *streamable) exchange(ctx context.Context, x *exchange) error {
	resp, err := t.post(ctx, x.message, x.tool)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if x.method == "initialize" {
		t.session.Store(resp.Header.Get(mcp.HeaderSessionID))
	}
	if mediaType(resp) == eventStream {
		return t.follow(ctx, resp.Body, x)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, gateway.MaxMessageBytes+1))
	switch {
	case err != nil:
		return gateway.Explain("the connection to the server broke", err)
	case len(body) > gateway.MaxMessageBytes:
		return gateway.ErrTooLarge
	}
	t.conn.receive(jsonrpc.Trim(body), x)
	return gateway.Explain("the server's response was not an MCP answer", fmt.Errorf("status %d, type %q", resp.StatusCode, quote(mediaType(resp))))
}

// follow reads a request's events, and resumes the stream where the server allows that.
func (t *streamable) follow(ctx context.Context, stream io.Reader, x *exchange) error {
	var events eventReader
	err := t.conn.read(events.messages(stream), x)
	for idle := 0; !x.settled.Load() && events.lastID != "" && idle < maxResumes; idle++ {
		if !sleep(ctx, cmp.Or(events.retry, time.Second)) {
			break
		}
		before := events.lastID
		if err = t.get(ctx, &events, x); events.lastID != before {
			idle = -1
		}
	}
	return gateway.Explain("the connection to the server broke", alreadySent(err))
}

func (t *streamable) get(ctx context.Context, events *eventReader, during *exchange) error {
	header := t.header()
	header.Set("Accept", eventStream)
	if events.lastID != "" {
		header.Set(mcp.HeaderLastEventID, events.lastID)
	}
	resp, err := t.remote.do(ctx, http.MethodGet, t.remote.spec.URL, header, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if mediaType(resp) != eventStream {
		return errNoEvents
	}
	return t.conn.read(events.messages(resp.Body), during)
}

func (t *streamable) listen() {
	var events eventReader
	go t.conn.keepListening(func() bool {
		err := t.get(t.conn.ctx, &events, nil)
		status, failed := errors.AsType[*statusError](err)
		return !errors.Is(err, errNoEvents) && (!failed || !status.wrongTransport())
	})
}

func (t *streamable) close() {
	defer t.remote.client.CloseIdleConnections()
	if t.sessionID() == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
	defer cancel()
	if resp, err := t.remote.do(ctx, http.MethodDelete, t.remote.spec.URL, t.header(), nil); err == nil {
		resp.Body.Close()
	}
}
