// Package httpserve is the shared gateway's front door: MCP at /mcp, a task for
// each credential, and the endpoints that operators and other programs need.
//
// A request passes the Host and Origin checks, authentication, its credential's
// rate and the limits on bodies, in that order, before anything acts on it.
package httpserve

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/auth"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/mcpserver"
)

const (
	mcpPath      = "/mcp"
	metadataPath = "/.well-known/oauth-protected-resource"

	headerTime = 10 * time.Second
	readTime   = 30 * time.Second
	writeTime  = 30 * time.Second
	idleTime   = 2 * time.Minute
	// graceTime is how long running calls get to finish at shutdown.
	graceTime = 25 * time.Second
)

// Task is a credential's share of the gateway.
type Task interface {
	mcpserver.Task
	Release()
}

// Options are the parts that a server is made of.
type Options struct {
	Gateway mcpserver.Gateway
	// Task gives the task with an id, which belongs to owner.
	Task    func(id, owner string) Task
	MCP     mcpserver.Options
	Tokens  *auth.Tokens
	Metrics *Metrics
	// Ready fails while calls would be refused for want of the store.
	Ready func(context.Context) error
	// Exceptions gives the findings that the user has silenced, for /v1/audit.
	Exceptions func(context.Context) (audit.Exceptions, error)
	// Console gives what an approver is served under /console/.
	Console func(approver auth.Credential) http.Handler
}

// Server serves one gateway to many credentials.
type Server struct {
	options  Options
	settings atomic.Pointer[settings]
	tenants  *tenants
	bodies   *semaphore.Weighted
	unready  atomic.Bool
	// These pace what anyone can cause without a token.
	probes, complaints rate.Sometimes
}

// New checks the config, and reads what it names: certificates, and an OpenID
// provider's metadata.
func New(ctx context.Context, options Options, c config.HTTP) (*Server, error) {
	s := &Server{options: options, tenants: newTenants(options), bodies: semaphore.NewWeighted(bodyBudget)}
	s.probes.Interval, s.complaints.Interval = time.Second, time.Minute
	if err := s.Reconfigure(ctx, c); err != nil {
		return nil, err
	}
	return s, nil
}

// Reconfigure applies a new config to later requests. After an error, the old one stands.
func (s *Server) Reconfigure(ctx context.Context, c config.HTTP) error {
	next, err := newSettings(ctx, c)
	if err != nil {
		return err
	}
	if old := s.settings.Load(); old != nil && (old.certificate == nil) != (next.certificate == nil) {
		return errors.New("turning http.tls on or off needs a restart")
	}
	s.settings.Store(next)
	return nil
}

func (s *Server) routes() http.Handler {
	r := chi.NewRouter()
	r.Use(s.options.Metrics.count)
	r.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"status": "ok"}) })
	r.Get("/readyz", s.ready)
	r.Group(func(r chi.Router) {
		r.Use(s.checkSource)
		r.Get("/metrics", func(w http.ResponseWriter, _ *http.Request) { s.options.Metrics.write(w, s.tenants.count()) })
		r.Get(metadataPath, s.metadata)
		r.Get(metadataPath+mcpPath, s.metadata)
		r.Handle(mcpPath, s.forAgents(func(w http.ResponseWriter, r *http.Request, t *tenant, body []byte) {
			t.endpoint.ServeHTTP(w, r, t.credential.Task, body)
		}))
		r.Post("/v1/scan", s.forAgents(scanRows))
		r.Post("/v1/audit", s.forAgents(s.auditManifests))
		// checkSource answers the preflights that are allowed.
		r.Options("/v1/*", http.NotFound)
		r.Mount("/console", http.StripPrefix("/console", http.HandlerFunc(s.console)))
	})
	return r
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	s.probes.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), storeTime)
		defer cancel()
		s.unready.Store(s.options.Ready(ctx) != nil)
	})
	if s.unready.Load() {
		refuse(w, http.StatusServiceUnavailable, "the store cannot be read and written")
		return
	}
	reply(w, http.StatusOK, object{"status": "ok"})
}

// Serve answers on l until ctx ends. Then it takes no more requests, lets running
// calls finish for a while, and releases every task.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       readTime,
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	if s.Secure() {
		l = tls.NewListener(l, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			NextProtos:     []string{"h2", "http/1.1"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.settings.Load().certificate, nil },
		})
	}
	defer server.Close()
	defer s.tenants.close()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	sweeps := time.NewTicker(sweepTime)
	defer sweeps.Stop()
	for {
		select {
		case err := <-failed:
			return err
		case <-sweeps.C:
			s.tenants.sweep(ctx)
		case <-ctx.Done():
			s.tenants.drain()
			grace, cancel := context.WithTimeout(context.Background(), graceTime)
			defer cancel()
			if server.Shutdown(grace) != nil {
				slog.Warn("cancelling the calls that are still running")
			}
			return nil
		}
	}
}

// Secure reports whether the server speaks HTTPS.
func (s *Server) Secure() bool { return s.settings.Load().certificate != nil }
