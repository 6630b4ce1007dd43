package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/console"
	"github.com/toolweir/toolweir/internal/store"
)

func consoleCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Watch and steer every gateway, in your browser",
		Long: `Console serves the work log, approvals, tasks, grants, tools, blocked content,
alerts and trends of every gateway on this store, on loopback, until you
interrupt it. It opens your browser, or the one that BROWSER names.

The console can loosen verdicts, so its link is printed only to a terminal.`,
		Example: `  toolweir console
  toolweir console --port 7411 --no-open   # to reach it through ssh -L`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runConsole(cmd, int(port), !noOpen) },
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on `PORT` of 127.0.0.1 (default a free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the link, and open no browser")
	return cmd
}

func runConsole(cmd *cobra.Command, port int, open bool) error {
	if !open && !onTerminal() {
		return errors.New("--no-open needs a terminal, since the console's link is printed nowhere else")
	}
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	settings, err := cfg.Settings()
	if err != nil {
		return err
	}
	s := store.Open(cfg.Store, cfg.Log)
	defer s.Close()
	exceptions := func() []gateway.Exception { return settings.Exceptions }
	local, err := console.Listen(cmd.Context(), port, console.Options{Store: s, Tasks: liveTasks, Exceptions: exceptions})
	if err != nil {
		return fmt.Errorf("start the console: %w", err)
	}
	defer local.Close()

	if onTerminal() {
		fmt.Fprintf(cmd.OutOrStdout(), "The console is at\n\n  %s\n\nKeep this link from your agent. Ctrl-C ends it.\n", local.Link())
	} else {
		fmt.Fprintf(cmd.OutOrStdout(), "The console is at %s. Its link goes to your browser, and is printed only to a terminal.\n", local.Origin())
	}
	if open {
		if err := console.OpenBrowser(local.SingleUseLink()); err != nil && !onTerminal() {
			return err
		} else if err != nil {
			warn("%v", err)
		}
	}
	<-cmd.Context().Done()
	return nil
}
