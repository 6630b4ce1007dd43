package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/console"
	"github.com/toolweir/toolweir/internal/mcpserver"
)

// serveFlags add to the config, or override it.
type serveFlags struct {
	sites, readSites, env   []string
	show, exposeTools       bool
	attach, spotlight, task string
	http, servers           string
	maxOutputTokens         int
	callTimeout             time.Duration
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND [ARG]...]",
		Short: "Be the agent's MCP server",
		Long: `Serve speaks MCP on standard input and output. Behind it are the sites that the
agent opens, the servers in the config, and the stdio server whose command
follows --. Any site that you do not name here or in the config asks first.`,
		Example: `  toolweir serve --site https://shop.example --read-site https://docs.example
  toolweir serve -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  toolweir serve --http 127.0.0.1:8080`,
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.StringArrayVar(&flags.sites, "site", nil, "let the agent read at `URL`'s origin, and write there with your approval")
	f.StringArrayVar(&flags.readSites, "read-site", nil, "let the agent only read at `URL`'s origin")
	f.StringVar(&flags.http, "http", "", "serve many agents over HTTP at `ADDR`, such as 127.0.0.1:8080, each with a token")
	f.StringVar(&flags.servers, "servers", "", "add the mcpServers of `FILE` to those of the config, as install --wrap does")
	f.StringArrayVar(&flags.env, "env", nil, "pass the variable `NAME`, or NAME=VALUE, to the wrapped command, which inherits only a few")
	f.BoolVar(&flags.show, "show", false, "show the browser's window")
	f.StringVar(&flags.attach, "attach", "", "use the running browser whose DevTools `URL` this is")
	f.BoolVar(&flags.exposeTools, "expose-tools", false, "also list the tools of named sites as ordinary MCP tools")
	f.StringVar(&flags.spotlight, "spotlight", "auto", "write fenced text as `auto|base64|datamark|delimit`")
	f.IntVar(&flags.maxOutputTokens, "max-output-tokens", 20_000, "refuse a result of more than `N` tokens")
	f.DurationVar(&flags.callTimeout, "call-timeout", 0, "give up on a call after `DURATION` (default 50s for a site, 10m for a server)")
	f.StringVar(&flags.task, "task", "", "say what you want done, in `TEXT`, for the critic to judge by")
	return cmd
}

// config reads the config, and lays the flags that were given over it.
func (f *serveFlags) config(cmd *cobra.Command) (*config.Config, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	for _, url := range f.sites {
		cfg.Sites = append(cfg.Sites, config.Site{URL: url})
	}
	for _, url := range f.readSites {
		cfg.ReadSites = append(cfg.ReadSites, config.Site{URL: url})
	}
	if f.servers != "" {
		if cfg.Servers, err = withServers(cfg.Servers, f.servers); err != nil {
			return nil, fmt.Errorf("--servers: %w", err)
		}
	}
	given := cmd.Flags().Changed
	if given("max-output-tokens") && f.maxOutputTokens <= 0 || given("call-timeout") && f.callTimeout <= 0 {
		return nil, errors.New("--max-output-tokens and --call-timeout must be above zero")
	}
	override(given("show"), &cfg.Browser.Show, f.show)
	override(given("attach"), &cfg.Browser.Attach, f.attach)
	override(given("expose-tools"), &cfg.ExposeTools, f.exposeTools)
	override(given("spotlight"), &cfg.Spotlight, f.spotlight)
	override(given("max-output-tokens"), &cfg.MaxOutputTokens, f.maxOutputTokens)
	override(given("call-timeout"), &cfg.CallTimeout, f.callTimeout)
	return cfg, nil
}

// withServers adds a file's servers. Of two whose tools would have the same names, the config's stays.
func withServers(configured config.Servers, path string) (config.Servers, error) {
	file, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	all := config.Servers{}
	maps.Copy(all, configured)
	for name, server := range file.Servers {
		if slices.ContainsFunc(configured.Enabled(), func(other string) bool { return config.Prefix(other) == config.Prefix(name) }) {
			warn("server %s of %s is left out: the config has one by that name", name, path)
		} else {
			all[name] = server
		}
	}
	return all, nil
}

func override[T any](given bool, setting *T, value T) {
	if given {
		*setting = value
	}
}

func (f *serveFlags) run(cmd *cobra.Command, command []string) error {
	if len(command) > 0 && cmd.ArgsLenAtDash() != 0 {
		return errors.New("serve takes no arguments: name a site with --site, or put a server's command after --")
	}
	cfg, err := f.config(cmd)
	if err != nil {
		return err
	}
	env, err := config.Variables(f.env)
	if err != nil {
		return fmt.Errorf("--env: %w", err)
	}
	p, err := assemble(cfg, command, env)
	if err != nil {
		return err
	}
	defer p.close()
	if cmd.Flags().Changed("http") {
		return f.serveHTTP(cmd, p, cfg)
	}
	return serveStdio(cmd.Context(), p, f.task)
}

func serveStdio(ctx context.Context, p *parts, statement string) error {
	g, task, end := p.localTask(ctx, statement)
	defer end()
	asker := approval.NewAsker(p.store, console.NewApprovalPage(p.store))
	defer asker.Close()
	in, restore := polledStdin()
	defer restore()
	// One gateway runs for each agent, and most of its heap is tables that never change.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	return mcpserver.ServeStdio(ctx, g, task, in, os.Stdout, mcpserver.Options{Version: version(), Fallback: asker})
}
