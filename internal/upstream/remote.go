package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
	"github.com/toolweir/toolweir/internal/secrets"
	"github.com/toolweir/toolweir/origins"
)

const (
	maxRedirects = 5
	eventStream  = "text/event-stream"
)

var errUnreachable = errors.New("no connection")

// remote makes HTTP requests to one origin, with the user's credentials for it.
type remote struct {
	spec   Spec
	client *http.Client
	tokens tokenSource
}

func newRemote(spec Spec) *remote {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &remote{spec, &http.Client{Transport: transport, CheckRedirect: stayOnOrigin}, newTokenSource(spec)}
}

// stayOnOrigin keeps credentials and arguments from following a redirect elsewhere.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || next.Method != via[0].Method || !sameOrigin(next.URL.String(), via[0].URL.String()) {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b string) bool {
	first, errA := origins.Parse(a)
	second, errB := origins.Parse(b)
	return errA == nil && errB == nil && first == second
}

// do gives a response with a 2xx status. After a 401 it tries once with a new token.
func (r *remote) do(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	header.Set("User-Agent", "toolweir")
	for name, value := range r.spec.Headers {
		header.Set(name, value)
	}
	ownCredential := header.Get("Authorization") != ""
	var rejected *http.Response
	for {
		if !ownCredential {
			if err := r.authorize(ctx, header, rejected); err != nil {
				return nil, notSent(err)
			}
		}
		resp, err := r.roundTrip(ctx, method, address, header, body)
		if err != nil || resp.StatusCode/100 == 2 {
			return resp, err
		}
		err = readFailure(resp)
		if resp.StatusCode != http.StatusUnauthorized || ownCredential || rejected != nil {
			return nil, err
		}
		rejected = resp
	}
}

func (r *remote) authorize(ctx context.Context, header http.Header, rejected *http.Response) error {
	token, err := r.tokens.token(ctx, rejected)
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return err
}

func (r *remote) roundTrip(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), method, address, bytes.NewReader(body))
	if err != nil {
		return nil, notSent(secrets.WithoutURL(err))
	}
	req.Header = header.Clone()
	resp, err := r.client.Do(req)
	switch {
	case err == nil:
		return resp, nil
	case connected.Load():
		return nil, gateway.Explain("the connection to the server broke", secrets.WithoutURL(err))
	}
	return nil, notSent(gateway.Explain("the server could not be reached", fmt.Errorf("%w: %w", errUnreachable, secrets.WithoutURL(err))))
}

// statusError is a response that was not a success.
type statusError struct {
	status int
	// body is the start of the response.
	body []byte
}

func (e *statusError) Error() string { return quote(string(e.body[:min(len(e.body), 300)])) }

// wrongTransport reports whether the server may speak another dialect at this address.
func (e *statusError) wrongTransport() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed
}

func readFailure(resp *http.Response) error {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	sentence := fmt.Sprintf("the server answered with HTTP status %d", resp.StatusCode)
	if resp.StatusCode/100 == 3 {
		sentence += ", a redirect that toolweir does not follow; its config needs the server's final address"
	}
	err := gateway.Explain(sentence, &statusError{resp.StatusCode, jsonrpc.Trim(body)})
	if resp.StatusCode/100 == 4 && resp.StatusCode != http.StatusRequestTimeout {
		return notSent(err)
	}
	return err
}

func mediaType(resp *http.Response) string {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return media
}
