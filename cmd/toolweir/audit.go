package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/audit"
	"github.com/toolweir/toolweir/internal/browser"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/upstream"
	"github.com/toolweir/toolweir/sanitize"
)

// auditRun holds the flags of one audit.
type auditRun struct {
	audit.Auditor
	format, lock, writeLock string
	failOn                  *rules.Severity
}

func auditCommand() *cobra.Command {
	var a auditRun
	cmd := &cobra.Command{
		Use:   "audit TARGET... [-- COMMAND [ARG]...]",
		Short: "Check the tools of a site, server or manifest file",
		Long: `Audit runs the gateway's checks on tool definitions, and never calls a tool.

A target is the URL of a site or of an MCP server, a file or folder of
definitions, "-" for standard input, or an MCP client's config file. After --
comes the command of a stdio server.

It exits 0 when clean, 1 on findings, and 2 if any target could not be read.`,
		Example: `  toolweir audit https://shop.example --crawl 20
  toolweir audit tools.json --format sarif > toolweir.sarif
  toolweir audit .mcp.json --start
  toolweir audit --lock toolweir.lock -- npx my-mcp-server`,
		RunE: a.run,
	}
	f := cmd.Flags()
	f.StringVar(&a.format, "format", "text", "the report's `FORMAT`: text, json, sarif or html")
	f.IntVar(&a.Crawl, "crawl", 1, "load up to `N` pages of each site, following links on its origin")
	f.StringVar(&a.As, "as", "", "take each URL as this `KIND`, site or server, instead of finding out")
	f.BoolVar(&a.Start, "start", false, "let a client's config run its commands and use your environment")
	f.StringVar(&a.lock, "lock", "", "report each difference from the lock `FILE`")
	f.StringVar(&a.writeLock, "write-lock", "", "record the definitions in the lock `FILE`")
	a.failOn = failOnFlag(cmd)
	return cmd
}

func (a *auditRun) run(cmd *cobra.Command, args []string) error {
	targets := auditTargets(args, cmd.ArgsLenAtDash())
	switch {
	case len(targets) == 0:
		return errors.New("name what to audit: a URL, a file, a folder, - for standard input, or -- COMMAND")
	case !slices.Contains([]string{"text", "json", "sarif", "html"}, a.format):
		return fmt.Errorf("unknown format %q: use text, json, sarif or html", a.format)
	case !slices.Contains([]string{"", "site", "server"}, a.As):
		return fmt.Errorf("--as takes site or server, not %q", a.As)
	case a.Crawl < 1:
		return errors.New("--crawl takes a number of pages, 1 or more")
	}
	release, err := a.equip(cmd)
	if err != nil {
		return err
	}
	defer release()
	report := a.Run(cmd.Context(), targets...)
	failures := []error{a.write(cmd.OutOrStdout(), report)}
	for _, e := range report.Errors {
		failures = append(failures, errors.New(e.Target+": "+e.Message))
	}
	if a.writeLock != "" {
		failures = append(failures, report.WriteLock(a.writeLock))
	}
	if err := errors.Join(failures...); err != nil || !report.Fails(*a.failOn) {
		return err
	}
	return errFindings
}

func auditTargets(args []string, dash int) (targets []audit.Target) {
	if dash < 0 {
		dash = len(args)
	}
	for _, name := range args[:dash] {
		targets = append(targets, audit.Target{Name: name})
	}
	if command := args[dash:]; len(command) > 0 {
		targets = append(targets, audit.Target{Name: commandName(command), Command: command})
	}
	return targets
}

// equip gives the auditor the user's exceptions, the lock and a browser.
func (a *auditRun) equip(cmd *cobra.Command) (release func(), err error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	settings, err := cfg.Settings()
	if err != nil {
		return nil, err
	}
	if a.lock != "" {
		if a.Lock, err = audit.ReadLock(a.lock); err != nil {
			return nil, err
		}
	}
	a.Exceptions = audit.Exceptions{Configured: settings.Exceptions, Allowed: allowedFindings(cmd.Context(), cfg)}
	a.Stdin, a.Connect = cmd.InOrStdin(), catalogOf
	if term.IsTerminal(int(os.Stderr.Fd())) {
		a.Progress = func(done, total int, target string) {
			if total > 1 {
				cmd.PrintErrf("[%d/%d] %s\n", done, total, sanitize.Visible(target))
			}
		}
	}
	// Never the user's own browser: an audit sees what a stranger would.
	b := browser.New(browser.Options{Path: os.Getenv("TOOLWEIR_BROWSER")})
	a.Browser = b
	return b.Close, nil
}

// allowedFindings makes no store where there is none, as in CI. Without it an
// audit only finds more, so a store that fails does not stop one.
func allowedFindings(ctx context.Context, cfg *config.Config) map[string]string {
	s := store.Open(cfg.Store, cfg.Log)
	defer s.Close()
	if s.Absent() {
		return nil
	}
	allowed, err := audit.Allowed(ctx, s)
	if err != nil {
		warn("findings that you allowed are reported too: %v", err)
	}
	return allowed
}

func catalogOf(ctx context.Context, name string, entry config.Server) (*gateway.Catalog, error) {
	server := upstream.New(upstream.FromConfig(name, entry))
	defer server.Close()
	return server.Catalog(ctx)
}

func (a *auditRun) write(w io.Writer, r *audit.Report) error {
	switch a.format {
	case "json":
		return r.WriteJSON(w)
	case "sarif":
		return r.WriteSARIF(w, version())
	case "html":
		return r.WriteHTML(w)
	}
	return r.WriteText(w, colourful())
}

func failOnFlag(cmd *cobra.Command) *rules.Severity {
	failOn := new(rules.Severity)
	cmd.Flags().TextVar(failOn, "fail-on", rules.High, "exit 1 on a finding of this `SEVERITY` or more: low, medium or high")
	return failOn
}
