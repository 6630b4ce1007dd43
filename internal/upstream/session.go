package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

const (
	methodListen       = "subscriptions/listen"
	clientInfo         = `{"name":"toolweir","version":"1"}`
	clientCapabilities = `{"elicitation":{"form":{},"url":{}}}`
)

// session is a conn that has been through the handshake.
type session struct {
	*conn
	lists *lists
}

// greeting is the result of initialize, or of server/discover.
type greeting struct {
	Version      string                    `json:"protocolVersion"`
	Versions     []string                  `json:"supportedVersions"`
	Capabilities map[string]jsontext.Value `json:"capabilities"`
	Instructions jsontext.Value            `json:"instructions"`
}

type dialer func(ctx context.Context, c *conn, spec Spec) (transport, error)

// connect opens a session within ctx, which then lasts no longer than life.
func connect(ctx, life context.Context, spec Spec) (*session, error) {
	switch {
	case spec.unusable != nil:
		return nil, spec.unusable
	case spec.URL == "":
		return openSession(ctx, life, spec, startStdio)
	case spec.Transport == "sse":
		return openSession(ctx, life, spec, dialSSE)
	}
	s, err := openSession(ctx, life, spec, dialStreamable)
	if status, ok := errors.AsType[*statusError](err); ok && status.wrongTransport() && spec.Transport == "" {
		if s, err := openSession(ctx, life, spec, dialSSE); err == nil {
			return s, nil
		}
	}
	return s, err
}

func openSession(ctx, life context.Context, spec Spec, dial dialer) (_ *session, err error) {
	c := newConn(life)
	s := &session{c, newLists(c)}
	c.announce = s.lists.announce
	if c.transport, err = dial(ctx, c, spec); err != nil {
		c.end(err)
		return nil, err
	}
	hello, err := c.handshake(ctx)
	if err == nil {
		err = s.lists.load(ctx, hello)
	}
	if err == nil {
		return s, nil
	}
	if child, ok := c.transport.(*stdio); ok && c.ctx.Err() == nil {
		err = child.stderr.addTo(err)
	}
	c.close()
	return nil, err
}

// handshake tries initialize first. A server of 2026-07-28 alone refuses that at
// once, whereas older ones may ignore server/discover, or crash on it.
func (c *conn) handshake(ctx context.Context) (greeting, error) {
	hello, err := c.initialize(ctx)
	_, refused := errors.AsType[*jsonrpc.Error](err)
	status, failed := errors.AsType[*statusError](err)
	if !refused && (!failed || !status.wrongTransport()) && !mcp.IsModernProtocol(hello.Version) {
		return hello, err
	}
	hello, modernErr := c.discover(ctx)
	if modernErr != nil {
		return hello, gateway.Explain("the server refused the MCP handshake", errors.Join(err, modernErr))
	}
	return hello, nil
}

func (c *conn) initialize(ctx context.Context) (greeting, error) {
	params := fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`,
		mcp.LATEST_LEGACY_PROTOCOL_VERSION, clientCapabilities, clientInfo)
	hello, err := c.greet(ctx, "initialize", params)
	if err != nil {
		return hello, err
	}
	if !slices.Contains(mcp.LegacyProtocolVersions(), hello.Version) {
		return hello, unknownRevision(hello.Version)
	}
	c.version.Store(hello.Version)
	if err := c.transport.send(ctx, jsonrpc.Message{Method: "notifications/initialized"}); err != nil {
		return hello, err
	}
	c.transport.listen()
	return hello, nil
}

func (c *conn) discover(ctx context.Context) (greeting, error) {
	c.version.Store(mcp.ProtocolVersion20260728)
	hello, err := c.greet(ctx, "server/discover", []byte("{}"))
	if err != nil {
		return hello, err
	}
	if !slices.Contains(hello.Versions, mcp.ProtocolVersion20260728) {
		return hello, unknownRevision(fmt.Sprint(hello.Versions))
	}
	go c.subscribe(hello)
	return hello, nil
}

func (c *conn) greet(ctx context.Context, method string, params []byte) (hello greeting, _ error) {
	result, err := c.request(ctx, request{method: method, params: params})
	if err != nil {
		return hello, fmt.Errorf("%s: %w", method, err)
	}
	if err := json.Unmarshal(result, &hello, lenient); err != nil {
		return hello, gateway.Explain("the server's handshake could not be read", errors.New(quote(err.Error())))
	}
	return hello, nil
}

func unknownRevision(version string) error {
	return gateway.Explain("the server speaks no revision of MCP that toolweir knows", fmt.Errorf("it offers %q", quote(version)))
}

// subscribe keeps open the request on which a server of 2026-07-28 announces changes.
func (c *conn) subscribe(hello greeting) {
	filter := []byte("{}")
	for _, capability := range capabilities {
		var declared struct {
			ListChanged bool `json:"listChanged"`
		}
		if json.Unmarshal(hello.Capabilities[capability], &declared, lenient) == nil && declared.ListChanged {
			filter = withMember(filter, capability+"ListChanged", []byte("true"))
		}
	}
	if len(filter) == len("{}") {
		return
	}
	c.keepListening(func() bool {
		_, err := c.request(c.ctx, request{method: methodListen, params: withMember([]byte("{}"), "notifications", filter)})
		_, refused := errors.AsType[*jsonrpc.Error](err)
		return !refused
	})
}

// keepListening runs listen again and again, with back-off, until it gives false.
// A change may fall in the gap, so the lists are read again after each.
func (c *conn) keepListening(listen func() (again bool)) {
	for backoff := time.Second; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		again := listen()
		if time.Since(began) > steadySession {
			backoff = time.Second
		}
		if !again || !sleep(c.ctx, backoff) {
			return
		}
		for _, capability := range capabilities {
			c.announce(capability)
		}
	}
}

// modernMeta is what every request of 2026-07-28 carries in place of a handshake.
func modernMeta(version string) []byte {
	return []byte(`{"` + mcp.MetaKeyProtocolVersion + `":"` + version +
		`","` + mcp.MetaKeyClientInfo + `":` + clientInfo +
		`,"` + mcp.MetaKeyClientCapabilities + `":` + clientCapabilities + `}`)
}
