package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	defaultStartupTimeout = 30 * time.Second

	minBackoff = 100 * time.Millisecond
	maxBackoff = time.Minute
	// wantedBackoff is the longest pause while the agent is asking for the server.
	wantedBackoff = 3 * time.Second
	// A session that lasts this long starts the back-off afresh.
	steadySession = 10 * time.Second
)

// Server is one upstream server, restarted with back-off whenever it ends.
type Server struct {
	spec   Spec
	ctx    context.Context
	stop   context.CancelCauseFunc
	start  sync.Once
	done   chan struct{}
	wanted chan struct{}

	state   atomic.Pointer[state]
	watcher atomic.Pointer[func()]
	// seen is set once anyone has had an answer that a change could outdate.
	seen atomic.Bool
}

var _ gateway.Server = (*Server)(nil)

// state holds a session, or why there is none. With neither, one is worth waiting for.
type state struct {
	session  *session
	err      error
	replaced chan struct{}
}

// New gives a server that has not started.
func New(spec Spec) *Server {
	s := &Server{spec: spec, done: make(chan struct{}), wanted: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.state.Store(&state{replaced: make(chan struct{})})
	return s
}

// Start connects in the background. The first use of the server does so too.
func (s *Server) Start() { s.start.Do(func() { go s.supervise() }) }

// Close ends the server, and returns once its processes are gone.
func (s *Server) Close() error {
	s.stop(errClosed)
	s.Start()
	<-s.done
	return nil
}

// Watch registers the function to run after the catalog changes.
func (s *Server) Watch(changed func()) { s.watcher.Store(&changed) }

// Catalog gives what the server offers. It waits for a first start, or for the
// restart of a server that was working, but never for one that failed to start.
func (s *Server) Catalog(ctx context.Context) (*gateway.Catalog, error) {
	session, err := s.session(ctx)
	s.seen.Store(true)
	if err != nil {
		return nil, err
	}
	return session.lists.current(ctx), nil
}

func (s *Server) session(ctx context.Context) (*session, error) {
	for {
		now := s.state.Load()
		if now.session != nil && now.session.ctx.Err() == nil {
			return now.session, nil
		}
		s.Start()
		select {
		case s.wanted <- struct{}{}:
		default:
		}
		if now.err != nil {
			return nil, notSent(now.err)
		}
		select {
		case <-now.replaced:
		case <-ctx.Done():
			return nil, notSent(gateway.Explain("the server is still starting", ctx.Err()))
		}
	}
}

func (s *Server) set(next state) {
	next.replaced = make(chan struct{})
	before := s.state.Swap(&next)
	// Whoever is waiting for this state needs no word of it.
	changed := s.seen.Load() && s.ctx.Err() == nil && (next.session != nil || next.err != nil && before.err == nil)
	close(before.replaced)
	if changed {
		s.changed()
	}
}

func (s *Server) changed() {
	if watcher := s.watcher.Load(); watcher != nil {
		(*watcher)()
	}
}

func (s *Server) supervise() {
	defer close(s.done)
	defer s.set(state{err: errClosed})
	var reported string
	for backoff := minBackoff; s.ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		lasted, err := s.runSession()
		if lasted > steadySession {
			backoff, reported = minBackoff, ""
		}
		if s.ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			s.report(err)
		}
		s.pause(backoff)
	}
}

// runSession connects, and serves until the session ends.
func (s *Server) runSession() (lasted time.Duration, _ error) {
	session, err := s.connect()
	if err != nil {
		s.set(state{err: err})
		return 0, err
	}
	defer session.close()
	began := time.Now()
	s.set(state{session: session})
	session.lists.follow(s.changed, s.report)
	return time.Since(began), context.Cause(session.ctx)
}

func (s *Server) connect() (*session, error) {
	timeout := cmp.Or(s.spec.StartupTimeout, defaultStartupTimeout)
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	session, err := connect(ctx, s.ctx, s.spec)
	if errors.Is(err, context.DeadlineExceeded) {
		err = gateway.Explain(fmt.Sprintf("the server did not start within %v", timeout), err)
	}
	return session, err
}

func (s *Server) pause(backoff time.Duration) {
	short := min(backoff, wantedBackoff)
	if !sleep(s.ctx, short) {
		return
	}
	select {
	case <-time.After(backoff - short):
	case <-s.wanted:
	case <-s.ctx.Done():
	}
}

func (s *Server) report(err error) {
	if s.spec.Report != nil {
		s.spec.Report(sanitize.Visible(sanitize.Clip(err.Error(), 4*maxQuoted)))
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
