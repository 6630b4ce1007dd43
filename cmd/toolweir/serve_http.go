package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/auth"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/console"
	"github.com/toolweir/toolweir/internal/httpserve"
	"github.com/toolweir/toolweir/internal/mcpserver"
	"github.com/toolweir/toolweir/internal/upstream"
	"github.com/toolweir/toolweir/internal/user"
)

func (f *serveFlags) serveHTTP(cmd *cobra.Command, p *parts, cfg *config.Config) error {
	ctx, metrics := cmd.Context(), new(httpserve.Metrics)
	p.Store = metrics.Store(p.Store)
	if p.Browser != nil {
		p.Browser = httpserve.LimitPages(p.Browser, cfg.HTTP.MaxPages, metrics)
	}
	g := gateway.New(p.Options)
	defer g.Close()
	asker := approval.NewAsker(p.store, nil)
	defer asker.Close()

	fixed := strings.TrimSpace(os.Getenv("TOOLWEIR_TOKEN"))
	tokens := auth.NewTokens(p.store, fixed)
	var settings atomic.Pointer[gateway.Settings]
	settings.Store(&p.Settings)
	exceptions := func() []gateway.Exception { return settings.Load().Exceptions }
	server, err := httpserve.New(ctx, httpserve.Options{
		Gateway: g,
		Task: func(id, owner string) httpserve.Task {
			return g.Task(gateway.TaskInfo{ID: id, Owner: owner, Statement: f.task})
		},
		MCP:     mcpserver.Options{Version: version(), Fallback: asker},
		Tokens:  tokens,
		Metrics: metrics,
		Ready:   p.store.Ping,
		Exceptions: func(ctx context.Context) (audit.Exceptions, error) {
			allowed, err := audit.Allowed(ctx, p.store)
			return audit.Exceptions{Configured: exceptions(), Allowed: allowed}, err
		},
		Console: func(c auth.Credential) http.Handler {
			return console.Handler(console.Options{Store: p.store, Tasks: liveTasks, Exceptions: exceptions, Approver: c.Name, Only: c.For})
		},
	}, cfg.HTTP)
	if err != nil {
		return err
	}

	listener, err := listen(f.http)
	if err != nil {
		return err
	}
	defer listener.Close()
	address := listener.Addr().(*net.TCPAddr)
	release, err := gateway.Control{Store: p.store}.Reserve(ctx, address.Port)
	if err != nil {
		return err
	}
	defer release()
	if fixed == "" && cfg.HTTP.OIDC.Issuer == "" {
		if err := issueFirstToken(ctx, tokens, actor(p.store)); err != nil {
			return err
		}
	}

	defer onHangUp(func() error {
		next, nextSettings, err := f.reread(cmd, cfg)
		if err == nil {
			err = server.Reconfigure(ctx, next.HTTP)
		}
		if err == nil {
			g.Reconfigure(nextSettings)
			settings.Store(&nextSettings)
		}
		return err
	})()
	announce(address, server.Secure())
	return server.Serve(ctx, listener)
}

// listen takes a bare port to mean loopback.
func listen(address string) (net.Listener, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = "127.0.0.1:" + address
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("--http takes an address such as 127.0.0.1:8080, not %q", address)
	}
	return net.Listen("tcp", address)
}

// issueFirstToken makes a token if there is none, since nobody could connect.
func issueFirstToken(ctx context.Context, tokens *auth.Tokens, u user.User) error {
	existing, err := tokens.List(ctx)
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		warn("accepting the tokens in toolweir token list; for another, run: toolweir token issue NAME")
		return nil
	}
	token, err := u.IssueToken(ctx, auth.Token{Name: "default", Role: auth.Agent}, 0)
	if err == nil {
		warn("issued a token named default, which is shown only this once: %s", token)
	}
	return err
}

func announce(address *net.TCPAddr, secure bool) {
	scheme := "https"
	if !secure {
		scheme = "http"
	}
	warn("serving MCP at %s://%s/mcp", scheme, address)
	if !secure && !address.IP.IsLoopback() {
		warn("tokens cross the network in the clear, unless you set http.tls or put a TLS proxy in front")
	}
}

// onHangUp reloads on each SIGHUP, until stop is called.
func onHangUp(reload func() error) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for range signals {
			if err := reload(); err != nil {
				warn("keeping the old config: %v", err)
			} else {
				warn("reloaded the config")
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// reread reads the config again. It refuses a change to a part that is running, so
// that a config is never half applied.
func (f *serveFlags) reread(cmd *cobra.Command, running *config.Config) (*config.Config, gateway.Settings, error) {
	next, err := f.config(cmd)
	if err != nil {
		return nil, gateway.Settings{}, err
	}
	if running.File != "" && next.File == "" {
		return nil, gateway.Settings{}, errors.New(running.File + " is gone")
	}
	was := fixedParts(running)
	for key, value := range fixedParts(next) {
		if !reflect.DeepEqual(value, was[key]) {
			return nil, gateway.Settings{}, fmt.Errorf("a change to %s needs a restart", key)
		}
	}
	settings, err := next.Settings()
	return next, settings, err
}

func fixedParts(c *config.Config) map[string]any {
	var servers []upstream.Spec
	for _, name := range c.Servers.Enabled() {
		servers = append(servers, upstream.FromConfig(name, c.Servers[name]))
	}
	return map[string]any{
		"store": c.Store, "mcpServers": servers, "browser": c.Browser, "critic": c.Critic,
		"classifiers": c.Classifiers, "log": c.Log, "alerts": c.Alerts, "http.max_pages": c.HTTP.MaxPages,
	}
}
