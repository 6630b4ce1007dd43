package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/logview"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/origins"
)

const (
	logPage     = 1000
	followEvery = 40 * time.Millisecond
)

type logFlags struct {
	filter       store.Filter
	limit        int
	follow, json bool
}

func logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show the gateway's decisions",
		Long: `Log shows what was allowed and refused, and why, and what you did about it,
oldest first.

Text that may hold a source's instructions, such as a blocked result, is shown
only on a terminal, and never with --json: an agent may be reading the pipe.`,
		Example: `  toolweir log --verdict deny --since 1h
  toolweir log --follow --source https://shop.example
  toolweir log --json | jq .tool
  toolweir log show 42`,
		Args: cobra.NoArgs,
		RunE: withStore(f.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.filter.Task, "task", "", "only the task with this `ID`")
	flags.StringVar(&f.filter.Owner, "owner", "", "only the tasks of this `CREDENTIAL`")
	flags.Var((*sourceFlag)(&f.filter.Source), "source", "only this site or server")
	flags.StringVar(&f.filter.Tool, "tool", "", "only the tool with this `NAME`, as its source gives it")
	flags.StringVar(&f.filter.Verdict, "verdict", "", "only this `VERDICT`: allow, deny, alert or user")
	flags.StringVar(&f.filter.Rule, "rule", "", "only records that cite this `RULE`")
	flags.Var((*momentFlag)(&f.filter.Since), "since", "from this age or time, such as 10m, 7d or 2026-03-01")
	flags.Var((*momentFlag)(&f.filter.Until), "until", "up to this age or time")
	flags.IntVarP(&f.limit, "limit", "n", 0, "only the latest `N` records, or all for 0 (default 50; all with --json or --since)")
	flags.BoolVarP(&f.follow, "follow", "f", false, "go on to show new records as they come")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a line")
	cmd.AddCommand(logShowCommand(), logVerifyCommand())
	return cmd
}

func (f *logFlags) run(cmd *cobra.Command, s *store.Store, _ []string) error {
	switch {
	case !slices.Contains([]string{"", "allow", "deny", store.Alert, store.User}, f.filter.Verdict):
		return fmt.Errorf("--verdict is allow, deny, alert or user, not %q", f.filter.Verdict)
	case f.limit < 0:
		return errors.New("--limit cannot be negative")
	case !cmd.Flags().Changed("limit") && f.filter.Since.IsZero() && !f.json:
		f.limit = 50
	}
	shown, err := f.print(cmd.Context(), s, logPrinter(cmd, f.json))
	if f.follow && errors.Is(err, context.Canceled) {
		return nil
	}
	if err == nil && shown == 0 && !f.json {
		fmt.Fprintln(cmd.ErrOrStderr(), "No records match.")
	}
	return err
}

// print goes a page at a time, so a log of any length takes little memory.
func (f *logFlags) print(ctx context.Context, s *store.Store, p logview.Printer) (shown int, _ error) {
	position, err := f.start(ctx, s)
	for err == nil {
		var page []store.Logged
		if page, position, err = s.After(ctx, f.filter, position, logPage); err != nil {
			break
		}
		shown, err = shown+len(page), p.List(page)
		if len(page) < logPage {
			if !f.follow {
				break
			}
			time.Sleep(followEvery)
		}
	}
	return shown, err
}

// start gives the position before the latest records that the limit allows.
// Unless the log is followed, it also shuts out those that come later.
func (f *logFlags) start(ctx context.Context, s *store.Store) (int64, error) {
	_, head, err := s.Newest(ctx, store.Filter{}, 0)
	if !f.follow {
		f.filter.Before = head + 1
	}
	if err != nil || f.limit == 0 {
		return 0, err
	}
	back := f.filter
	back.Before = head + 1
	for left := f.limit; left > 0; left -= logPage {
		page, _, err := s.Newest(ctx, back, min(left, logPage))
		if err != nil {
			return 0, err
		}
		if len(page) > 0 {
			back.Before = page[0].ID
		}
		if len(page) < logPage {
			break
		}
	}
	return back.Before - 1, nil
}

func logPrinter(cmd *cobra.Command, json bool) logview.Printer {
	return logview.Printer{Out: cmd.OutOrStdout(), JSON: json, Person: onTerminal(), Colour: colourful()}
}

func logShowCommand() *cobra.Command {
	var json bool
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show one record in full, with the text that was blocked",
		Example: "  toolweir log show 42",
		Args:    cobra.ExactArgs(1),
		RunE: withStore(func(cmd *cobra.Command, s *store.Store, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("%q is not a record's id, the number that starts its line in toolweir log", args[0])
			}
			record, err := s.Record(cmd.Context(), id)
			if err != nil {
				return err
			}
			return logPrinter(cmd, json).Show(record)
		}),
	}
	cmd.Flags().BoolVar(&json, "json", false, "print one JSON object")
	return cmd
}

func logVerifyCommand() *cobra.Command {
	var texts []string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no record was changed, removed or moved",
		Long: `Verify checks the hash that links each record to the one before it.

Someone who can write the store can also compute the hashes again. To detect
that, keep the anchor that verify prints somewhere they cannot write, and give
it to a later run.

It exits 0 when the log is intact, 1 when it is not, and 2 on an error.`,
		Example: "  toolweir log verify\n  toolweir log verify --anchor 1042:9f86d081…",
		Args:    cobra.NoArgs,
		RunE: withStore(func(cmd *cobra.Command, s *store.Store, _ []string) (err error) {
			anchors := make([]store.Link, len(texts))
			for i, text := range texts {
				if anchors[i], err = store.ParseLink(text); err != nil {
					return err
				}
			}
			v, err := s.Verify(cmd.Context(), anchors...)
			if err != nil {
				return err
			}
			if err := logPrinter(cmd, false).Verification(v); err != nil || len(v.Faults) == 0 {
				return err
			}
			return errFindings
		}),
	}
	cmd.Flags().StringArrayVar(&texts, "anchor", nil, "also check against an `ID:HASH` from an earlier run")
	return cmd
}

// momentFlag is a time, given as an age or a date.
type momentFlag time.Time

func (*momentFlag) Type() string   { return "WHEN" }
func (*momentFlag) String() string { return "" }

func (m *momentFlag) Set(text string) error {
	t, err := config.ParseMoment(text, time.Now())
	*m = momentFlag(t)
	return err
}

// sourceFlag is a server's name, or any URL of a site.
type sourceFlag string

func (*sourceFlag) Type() string     { return "SOURCE" }
func (s *sourceFlag) String() string { return string(*s) }

func (s *sourceFlag) Set(text string) error {
	if o, err := origins.Parse(text); err == nil {
		text = o.String()
	}
	*s = sourceFlag(text)
	return nil
}
