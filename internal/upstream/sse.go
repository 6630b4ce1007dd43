package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

// sse is the transport of 2024-11-05: one stream of events, whose first names
// the address to which messages are posted.
type sse struct {
	conn     *conn
	remote   *remote
	endpoint string
}

func dialSSE(ctx context.Context, c *conn, spec Spec) (transport, error) {
	t := &sse{conn: c, remote: newRemote(spec)}
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	resp, err := t.remote.do(c.ctx, http.MethodGet, spec.URL, http.Header{"Accept": {eventStream}}, nil)
	if err != nil {
		t.close()
		return nil, errors.Join(err, ctx.Err())
	}
	context.AfterFunc(c.ctx, func() { resp.Body.Close() })
	messages := new(eventReader).messages(resp.Body)
	if t.endpoint, err = readEndpoint(messages, resp.Request.URL); err != nil {
		t.close()
		return nil, gateway.Explain("the server named no usable address for messages", errors.Join(err, ctx.Err()))
	}
	go func() { c.end(gateway.Explain("the connection to the server broke", c.read(messages, nil))) }()
	return t, nil
}

func readEndpoint(messages *jsonrpc.Reader, base *url.URL) (string, error) {
	first, err := messages.Next()
	if err != nil {
		return "", err
	}
	endpoint, err := base.Parse(string(first))
	if err != nil || !sameOrigin(endpoint.String(), base.String()) {
		return "", errors.New("it is not on the server's own origin")
	}
	return endpoint.String(), nil
}

func (t *sse) begin(x *exchange) error {
	// Some servers hold the POST until they have answered.
	x.inBackground(func(ctx context.Context) {
		if err := t.send(ctx, x.message); err != nil && x.ctx.Err() == nil {
			x.settle(nil, err)
		}
	})
	return nil
}

func (t *sse) send(ctx context.Context, m jsonrpc.Message) error {
	resp, err := t.remote.do(ctx, http.MethodPost, t.endpoint, http.Header{"Content-Type": {"application/json"}}, m.Append(nil))
	if err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, resp.Body, maxQuoted)
	return resp.Body.Close()
}

func (t *sse) listen() {}

func (t *sse) close() { t.remote.client.CloseIdleConnections() }
