package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

const (
	// sendTimeout bounds the delivery of a message that needs no answer.
	sendTimeout = 10 * time.Second
	// maxReplies bounds our replies in flight, against a flood of requests.
	maxReplies = 64
)

// lenient reads envelopes. What they carry is judged later, one item at a time.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A transport moves messages. It hands those that arrive to its conn.
type transport interface {
	// begin sends a request, and returns without waiting for the answer.
	begin(x *exchange) error
	// send delivers a notification or a response.
	send(ctx context.Context, m jsonrpc.Message) error
	// listen makes sure that messages outside any request can arrive.
	listen()
	// close runs after the conn has ended, and frees everything.
	close()
}

// conn matches a server's messages to our requests. Receiving never blocks, so
// no slow caller holds up another.
type conn struct {
	transport transport
	// ctx ends with the connection, and its cause says why.
	ctx context.Context
	end context.CancelCauseFunc
	// announce hears that one of the server's lists has changed.
	announce func(capability string)
	version  atomic.Value
	replies  chan struct{}

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*exchange
}

func newConn(ctx context.Context) *conn {
	c := &conn{replies: make(chan struct{}, maxReplies), pending: map[int64]*exchange{}}
	c.ctx, c.end = context.WithCancelCause(ctx)
	return c
}

// revision gives the protocol revision in use, or "" before there is one.
func (c *conn) revision() string {
	version, _ := c.version.Load().(string)
	return version
}

func (c *conn) close() {
	c.end(errClosed)
	c.transport.close()
}

// request sends r and waits. The server's own refusal is a [*jsonrpc.Error].
func (c *conn) request(ctx context.Context, r request) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, notSent(err)
	}
	x := c.open(ctx, r)
	defer c.finish(x)
	if err := c.transport.begin(x); err != nil {
		return nil, notSent(err)
	}
	return x.wait()
}

func (c *conn) open(ctx context.Context, r request) *exchange {
	x := &exchange{request: r, conn: c, outcome: make(chan outcome, 1)}
	x.ctx, x.cancel = context.WithCancel(ctx)
	if r.events != nil {
		x.inbox = make(chan *jsonrpc.Message, inboxSize)
	}
	c.mu.Lock()
	c.lastID++
	x.id = c.lastID
	c.pending[x.id] = x
	c.mu.Unlock()

	id := strconv.AppendInt(nil, x.id, 10)
	meta := []byte("{}")
	if version := c.revision(); mcp.IsModernProtocol(version) {
		meta = modernMeta(version)
	}
	if r.events != nil {
		meta = withMember(meta, "progressToken", id)
	}
	x.message = jsonrpc.Message{ID: id, Method: r.method, Params: r.params}
	if len(meta) > len("{}") {
		x.message.Params = withMember(r.params, "_meta", meta)
	}
	return x
}

func (c *conn) finish(x *exchange) {
	c.mu.Lock()
	delete(c.pending, x.id)
	c.mu.Unlock()
	x.cancel()
	x.asking.Wait()
}

// lookUp gives the exchange with this id or progress token, or nil.
func (c *conn) lookUp(id []byte) *exchange {
	n, _ := strconv.ParseInt(strings.Trim(string(id), `"`), 10, 64)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[n]
}

// tell sends a message that needs no answer. Nobody could act on its loss.
func (c *conn) tell(m jsonrpc.Message) {
	ctx, cancel := context.WithTimeout(c.ctx, sendTimeout)
	defer cancel()
	_ = c.transport.send(ctx, m)
}

// read receives messages until the stream fails or ends. during is the exchange
// that the stream belongs to, if any.
func (c *conn) read(in *jsonrpc.Reader, during *exchange) error {
	in.Unwanted = c.unwanted
	for {
		line, err := in.Next()
		if skipped, ok := errors.AsType[*jsonrpc.TooLarge](err); ok {
			c.skipped(skipped, during)
			continue
		}
		if err != nil {
			return err
		}
		c.receive(line, during)
	}
}

// unwanted reports whether the gateway would refuse a message that starts with
// these pieces, whichever request it turns out to answer: its id may come last.
func (c *conn) unwanted(pieces [][]byte, size int) bool {
	c.mu.Lock()
	wanted := false
	for _, x := range c.pending {
		wanted = wanted || x.method != methodListen && (x.maxText == 0 || size <= x.maxText)
	}
	c.mu.Unlock()
	return !wanted && !gateway.MayHoldMedia(pieces...)
}

// skipped ends the wait, ours or the server's, on a message that was not kept.
func (c *conn) skipped(e *jsonrpc.TooLarge, during *exchange) {
	switch m := e.Message; {
	case m.Method != "" && m.ID != nil:
		c.asked(m, during) // without its params, a question is declined
	case e.Limit > 0:
		c.unreadable(m, gateway.ErrTooLarge)
	default:
		c.unreadable(m, e)
	}
}

// receive takes a message or a batch, and drops anything else: many servers
// print their logs among their messages.
func (c *conn) receive(data []byte, during *exchange) {
	messages := jsonrpc.Batch(data)
	if messages == nil {
		messages = [][]byte{data}
	}
	for _, data := range messages {
		m, err := jsonrpc.Parse(data)
		switch {
		case err == nil:
			c.dispatch(m, during)
		case looksLikeAnswer(data):
			c.unreadable(m, gateway.Explain("the server's answer could not be read", errors.New(quote(err.Message))))
		}
	}
}

// looksLikeAnswer tells a broken answer from a log line that happens to have an id.
func looksLikeAnswer(data []byte) bool {
	return jsontext.Value(data).Kind() == '{' && bytes.Contains(data, []byte(`"jsonrpc"`))
}

// unreadable fails the request that m was meant to answer, so that it does not hang.
func (c *conn) unreadable(m jsonrpc.Message, why error) {
	if x := c.lookUp(m.ID); x != nil && m.Method == "" {
		x.settle(nil, why)
	}
}

func (c *conn) dispatch(m jsonrpc.Message, during *exchange) {
	switch {
	case m.Method == "":
		c.answered(m)
	case m.ID != nil:
		c.asked(m, during)
	case m.Method == "notifications/progress":
		var params struct {
			Token jsontext.Value `json:"progressToken"`
		}
		if json.Unmarshal(m.Params, &params, lenient) == nil {
			c.lookUp(params.Token).deliver(m, inboxSize-maxQuestions)
		}
	case strings.HasSuffix(m.Method, "/list_changed"):
		c.announce(strings.TrimSuffix(strings.TrimPrefix(m.Method, "notifications/"), "/list_changed"))
	}
}

func (c *conn) answered(m jsonrpc.Message) {
	switch x := c.lookUp(m.ID); {
	case x == nil:
	case m.Error != nil:
		x.settle(nil, m.Error)
	default:
		x.settle(m.Result, nil)
	}
}

// asked handles a server's request. Sampling and roots are refused: one would
// let it write the model's prompt, and the other tells it of the user's files.
func (c *conn) asked(m jsonrpc.Message, during *exchange) {
	reply := jsonrpc.Message{ID: m.ID}
	switch m.Method {
	case "ping":
		reply.Result = []byte("{}")
	case "elicitation/create":
		if during == nil {
			during = c.soleCaller()
		}
		if during.deliver(m, inboxSize) {
			return
		}
		reply.Result = []byte(noAnswer)
	default:
		reply.Error = jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "toolweir does not offer this method to servers")
	}
	select {
	case c.replies <- struct{}{}:
		go func() {
			c.tell(reply)
			<-c.replies
		}()
	default:
	}
}

// soleCaller picks the call that a question belongs to, where the transport
// cannot tell: the latest. It gives nil if several tasks have calls running,
// since the question could then reach the wrong person.
func (c *conn) soleCaller() (latest *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range c.pending {
		switch {
		case x.events == nil:
		case latest != nil && x.events.Task() != latest.events.Task():
			return nil
		case latest == nil || x.id > latest.id:
			latest = x
		}
	}
	return latest
}

func cancellation(id []byte) jsonrpc.Message {
	return jsonrpc.Message{Method: "notifications/cancelled", Params: fmt.Appendf(nil, `{"requestId":%s}`, id)}
}
