// Package browser reaches websites' WebMCP tools in a real Chromium, Chrome or
// Edge. It is mechanism only: every decision belongs to the [gateway.Guard] that
// a page is opened with.
//
// A page is one tab in an off-the-record browser context of its own. Two things
// stand between it and the network. DevTools pauses each request of the tab, its
// frames, pop-ups and workers, which gives methods and addresses (intercept.go).
// A proxy carries each connection, which covers what DevTools cannot see.
//
// Events arrive in order on one goroutine and update the page under its lock
// (events.go). Visit and Call wait for that state to reach a condition (settle.go).
package browser

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/internal/proxy"
	"github.com/toolweir/toolweir/origins"
)

const startTimeout = 45 * time.Second

// Options say which browser to use, and how.
type Options struct {
	// Path names the browser to start. If it is empty, one is found.
	Path string
	// Show gives each page a visible window.
	Show bool
	// Attach is the DevTools address, ws or http, of a browser to use instead.
	Attach string
	// LoginDir holds the saved sign-ins.
	LoginDir string
	// Resolver and Dialer replace the system's, for all that pages ask for.
	Resolver proxy.Resolver
	Dialer   proxy.Dialer
}

// Browser is a [gateway.Browser]. It starts on first need, and again after a crash.
type Browser struct {
	options Options
	network proxy.Network
	logins  logins
	life    context.Context
	end     context.CancelFunc

	mu     sync.Mutex
	latest *startup
}

var _ gateway.Browser = (*Browser)(nil)

// startup is one attempt to start the browser, shared by all who wait for it.
type startup struct {
	done   chan struct{}
	engine *engine
	err    error
}

// New does no work.
func New(o Options) *Browser {
	life, end := context.WithCancel(context.Background())
	return &Browser{
		options: o,
		network: proxy.Network{Resolver: o.Resolver, Dialer: o.Dialer},
		logins:  logins{o.LoginDir},
		life:    life,
		end:     end,
	}
}

// Close ends every page, and the browser unless it was attached to.
func (b *Browser) Close() {
	b.end()
	b.mu.Lock()
	s := b.latest
	b.mu.Unlock()
	if s != nil {
		if <-s.done; s.engine != nil {
			s.engine.conn.Close()
		}
	}
}

// NewPage implements [gateway.Browser]. The page also has a Links method.
func (b *Browser) NewPage(ctx context.Context, guard gateway.Guard) (gateway.Page, error) {
	p, err := b.newPage(ctx, guard)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// SignedIn implements [gateway.Browser].
func (b *Browser) SignedIn(o origins.Origin) bool { return b.usersOwn() || b.logins.has(o) }

// Weakened says, a sentence each, which guarantees these options weaken.
func (b *Browser) Weakened() []string {
	if b.options.Attach == "" {
		return nil
	}
	weakened := []string{
		"The attached browser keeps its own settings: its background traffic, extensions, preloading, QUIC and WebRTC are not turned off, and can pass the guard.",
		"Any program that can reach the DevTools port can drive the gateway's pages, and the browser outlives the gateway.",
	}
	if b.usersOwn() {
		return append(weakened, "A page gets a copy of that browser's cookies for its site, so every site counts as signed in.")
	}
	return append(weakened, "A browser on another machine cannot use the gateway's proxy: hosts are judged by name only, and WebSockets not at all.")
}

// usersOwn reports whether the browser is one that already runs on this machine.
func (b *Browser) usersOwn() bool {
	u, err := url.Parse(b.options.Attach)
	if err != nil {
		return false
	}
	o, err := origins.Parse("http://" + u.Host)
	addr, numeric := o.Addr()
	return err == nil && o.Local() && (!numeric || addr.IsLoopback())
}

// remote reports whether the browser is out of reach of a loopback proxy.
func (b *Browser) remote() bool { return b.options.Attach != "" && !b.usersOwn() }

func (b *Browser) engine(ctx context.Context) (*engine, error) {
	s := b.start()
	select {
	case <-s.done:
		return s.engine, s.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *Browser) start() *startup {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest == nil || b.latest.over() && b.life.Err() == nil {
		s := &startup{done: make(chan struct{})}
		b.latest = s
		go func() {
			defer close(s.done)
			s.engine, s.err = b.connect()
		}()
	}
	return b.latest
}

// over reports whether the attempt failed, or its browser has since ended.
func (s *startup) over() bool {
	return closed(s.done) && (s.err != nil || closed(s.engine.conn.Done()))
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (b *Browser) connect() (e *engine, err error) {
	ctx, cancel := context.WithTimeout(b.life, startTimeout)
	defer cancel()
	if ctx.Err() != nil {
		return nil, devtools.ErrClosed
	}
	e = &engine{pages: map[string]*page{}, sessions: map[string]*page{}}
	if b.options.Attach == "" {
		e.conn, err = b.launch(ctx, b.options.Show, e.handle)
	} else if e.conn, err = devtools.Attach(ctx, b.options.Attach, e.handle); err != nil {
		err = gateway.Explain("the browser to attach to did not answer; start it with --remote-debugging-port", err)
	}
	if err != nil {
		return nil, err
	}
	if err := e.watch(ctx); err != nil {
		e.conn.Close()
		return nil, err
	}
	return e, nil
}

func (b *Browser) launch(ctx context.Context, visible bool, handle devtools.Handler) (conn *devtools.Conn, err error) {
	path := b.options.Path
	if path == "" {
		if path, err = devtools.Find(); err != nil {
			return nil, gateway.Explain("no browser is installed; install Chromium, Chrome or Edge, or name one in TOOLWEIR_BROWSER", err)
		}
	}
	if conn, err = devtools.Launch(ctx, path, visible, handle); err != nil {
		if visible {
			return nil, gateway.Explain("the browser did not start; a visible window needs a display", err)
		}
		return nil, gateway.Explain("the browser did not start; `toolweir doctor` says why", err)
	}
	return conn, nil
}

func noWebMCP(err error) error {
	return gateway.Explain("this browser has no WebMCP; use a current Chromium, Chrome or Edge, started with --enable-features=WebMCP if you attach to it",
		errors.Join(errors.New("document.modelContext is missing"), err))
}
