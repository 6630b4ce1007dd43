package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/alerts"
	"github.com/toolweir/toolweir/internal/browser"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/upstream"
	"github.com/toolweir/toolweir/sanitize"
)

// loadConfig reads the file that --config names, or the default one.
func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	path, _ := cmd.Flags().GetString("config")
	return config.Load(path)
}

// withStore runs a command on the configured store.
func withStore(run func(cmd *cobra.Command, s *store.Store, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		s := store.Open(cfg.Store, cfg.Log)
		defer s.Close()
		return run(cmd, s, args)
	}
}

// withControl runs a command that acts for the user on the configured store.
func withControl(run func(cmd *cobra.Command, control gateway.Control, args []string) error) func(*cobra.Command, []string) error {
	return withStore(func(cmd *cobra.Command, s *store.Store, args []string) error {
		return run(cmd, gateway.Control{Store: s}, args)
	})
}

// parts are the adapters behind one gateway. None has done any work yet.
type parts struct {
	gateway.Options
	store   *store.Store
	closers []func()
}

// assemble makes the adapters that cfg names, and one for the wrapped command if
// there is one, which gets env. Servers start in the background.
func assemble(cfg *config.Config, command []string, env map[string]string) (*parts, error) {
	settings, err := cfg.Settings()
	if err != nil {
		return nil, err
	}
	p := &parts{Options: gateway.Options{Settings: settings}, store: store.Open(cfg.Store, cfg.Log)}
	p.Critic, p.Classifiers = judges(cfg)
	watched := alerts.Watch(p.store, cfg.Alerts)
	p.Store = watched
	p.closers = append(p.closers, func() {
		if err := watched.Close(); err != nil {
			warn("the last records were not logged: %v", err)
		}
	})

	for _, name := range cfg.Servers.Enabled() {
		p.addServer(gateway.Upstream{Name: name, Prefix: config.Prefix(name)}, upstream.FromConfig(name, cfg.Servers[name]))
	}
	if len(command) > 0 {
		name := commandName(command)
		for slices.Contains(cfg.Servers.Enabled(), name) {
			name += "-wrapped"
		}
		p.addServer(gateway.Upstream{Name: name, Identity: commandIdentity(command)}, upstream.Spec{Name: name, Command: command[0], Args: command[1:], Env: env})
	}
	// With only servers set up, the site tools are left out.
	if len(p.Upstreams) == 0 || len(cfg.Sites)+len(cfg.ReadSites) > 0 || cfg.Browser != (config.Browser{}) {
		b := newBrowser(cfg)
		for _, weakened := range b.Weakened() {
			warn("attach: %s", weakened)
		}
		p.Browser, p.closers = reportingBrowser{b}, append(p.closers, b.Close)
	}
	return p, nil
}

func (p *parts) addServer(u gateway.Upstream, spec upstream.Spec) {
	spec.Report = func(problem string) { warn("server %s: %s", u.Name, problem) }
	server := upstream.New(spec)
	server.Start()
	u.Server = server
	p.Upstreams = append(p.Upstreams, u)
	p.closers = append(p.closers, func() { _ = server.Close() })
}

// close ends the adapters, the store last.
func (p *parts) close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}

func newBrowser(cfg *config.Config) *browser.Browser {
	o := browser.Options{Path: os.Getenv("TOOLWEIR_BROWSER"), Show: cfg.Browser.Show, Attach: cfg.Browser.Attach}
	// Without a state folder there are no sign-ins, and the store says what is wrong.
	if state, err := config.StateDir(); err == nil {
		o.LoginDir = filepath.Join(state, "logins")
	}
	return browser.New(o)
}

// reportingBrowser tells the user why the browser does not start. The agent hears only that it did not.
type reportingBrowser struct{ gateway.Browser }

func (b reportingBrowser) NewPage(ctx context.Context, guard gateway.Guard) (gateway.Page, error) {
	page, err := b.Browser.NewPage(ctx, guard)
	if err != nil && ctx.Err() == nil {
		warn("%v", err)
	}
	return page, err
}

// warn tells the user something on standard error, which MCP clients keep in their logs.
func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "toolweir: "+sanitize.Visible(fmt.Sprintf(format, args...)))
}
