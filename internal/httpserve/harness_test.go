package httpserve

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/auth"
	"github.com/toolweir/toolweir/internal/config"
)

// rig is a server over stand-in tasks, on connections in memory, so that a test
// can run on a fake clock.
type rig struct {
	*Server
	t      *testing.T
	client *http.Client
	base   string
	store  *flakyStore
	conns  chan net.Conn
	stop   func()

	proceed            chan struct{}
	released, canceled atomic.Int32
	watchers           sync.Map
}

func withRig(t *testing.T, c config.HTTP, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, c)) })
}

func newRig(t *testing.T, c config.HTTP) *rig {
	r := &rig{t: t, base: "http://localhost", store: &flakyStore{Store: gateway.NewMemoryStore()}, conns: make(chan net.Conn), proceed: make(chan struct{})}
	var err error
	r.Server, err = New(t.Context(), Options{
		Gateway:    r,
		Task:       func(_, owner string) Task { return task{r, owner} },
		Tokens:     auth.NewTokens(r.store, "fixed"),
		Metrics:    new(Metrics),
		Ready:      auth.NewTokens(r.store, "").Refresh,
		Exceptions: func(context.Context) (audit.Exceptions, error) { return audit.Exceptions{}, nil },
		Console: func(auth.Credential) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "console at ", r.URL.Path) })
		},
	}, c)
	if err != nil {
		t.Fatal(err)
	}
	r.client = &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return r.dial(), nil },
	}}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.Serve(ctx, listener{r.conns, make(chan struct{})}) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		r.client.CloseIdleConnections()
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) dial() net.Conn {
	near, far := net.Pipe()
	r.conns <- far
	return near
}

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l listener) Addr() net.Addr { return &net.TCPAddr{} }
func (l listener) Close() error   { close(l.closed); return nil }
func (l listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

type flakyStore struct {
	gateway.Store
	down atomic.Bool
}

func (s *flakyStore) Changes(ctx context.Context, since int64) ([]gateway.Entry, int64, error) {
	if s.down.Load() {
		return nil, 0, errors.New("down")
	}
	return s.Store.Changes(ctx, since)
}

func (r *rig) Instructions(context.Context) string { return "" }
func (r *rig) Relays() bool                        { return false }

type task struct {
	*rig
	owner string
}

func (t task) Release()                                { t.released.Add(1) }
func (t task) Tools(context.Context) ([][]byte, error) { return nil, nil }
func (t task) Relay(context.Context, string, []byte, gateway.Caller) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

func (t task) Watch(changed func()) func() {
	t.watchers.Store(t.owner, changed)
	return func() { t.watchers.Delete(t.owner) }
}

func (t task) Call(ctx context.Context, r gateway.Request) gateway.Result {
	switch r.Tool {
	case "ask":
		answer, _ := r.Caller.Asker.Ask(ctx, gateway.Question{Standing: true})
		return gateway.Result{Text: "answered " + answer.String()}
	case "hang":
		select {
		case <-t.proceed:
		case <-ctx.Done():
			t.canceled.Add(1)
		}
	}
	return gateway.Result{Text: fmt.Sprintf("%s sent %d bytes", t.owner, len(r.Arguments))}
}

func (r *rig) issue(name string, role auth.Role) string {
	token, err := r.options.Tokens.Issue(r.t.Context(), auth.Token{Name: name, Role: role}, 0)
	if err != nil {
		r.t.Fatal(err)
	}
	return "Authorization: Bearer " + token
}

// received is a response whose body may still be arriving.
type received struct {
	t      *testing.T
	status int
	header http.Header
	body   *bufio.Reader
	hangUp func() error
}

func (r *rig) do(method, path string, body io.Reader, headers ...string) received {
	r.t.Helper()
	request, err := http.NewRequest(method, r.base+path, body)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { response.Body.Close() })
	return received{r.t, response.StatusCode, response.Header, bufio.NewReader(response.Body), response.Body.Close}
}

func (r *rig) get(path string, headers ...string) received {
	r.t.Helper()
	return r.do(http.MethodGet, path, nil, headers...)
}

func (r *rig) post(body string, headers ...string) received {
	r.t.Helper()
	return r.do(http.MethodPost, mcpPath, strings.NewReader(body), headers...)
}

// expect reads the rest of the response, which must hold each of the fragments.
func (r received) expect(status int, fragments ...string) string {
	r.t.Helper()
	body, _ := io.ReadAll(r.body)
	text := fmt.Sprint(r.header, string(body))
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.400s", r.status, status, text)
	}
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			r.t.Fatalf("no %s in %.4000s", fragment, text)
		}
	}
	return string(body)
}

// event reads a stream up to its next message.
func (r received) event() string {
	r.t.Helper()
	for {
		line, err := r.body.ReadString('\n')
		if err != nil {
			r.t.Fatal(err)
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			return data
		}
	}
}

const (
	fixed = "Authorization: Bearer fixed"
	meta  = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
)

func initialize(version string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + version + `","capabilities":{"elicitation":{}}}}`
}

var hello = initialize("2025-11-25")

// session gives the headers of a new session.
func (r *rig) session(authorization, version string) []string {
	r.t.Helper()
	response := r.post(initialize(version), authorization)
	response.expect(http.StatusOK, version)
	return []string{authorization, "Mcp-Session-Id: " + response.header.Get("Mcp-Session-Id")}
}

func call(tool string, members ...string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{` + strings.Join(append(members, `"name":"`+tool+`"`), ",") + `}}`
}

func stateless(authorization, tool string) []string {
	return []string{authorization, "Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", "Mcp-Name: " + tool}
}

// quoted gives the string that follows a key in JSON text.
func quoted(text, key string) string {
	_, rest, _ := strings.Cut(text, `"`+key+`":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return `"` + value + `"`
}
