package main

import (
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/manifest"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

type pinAction func(cmd *cobra.Command, control gateway.Control, pins []gateway.Pinned) error

func pinsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pins",
		Short: "List, compare, accept or forget pinned tool definitions",
		Long: `The gateway pins each tool's definition when it first sees it. After a change the
agent keeps seeing the pinned one, and the tool's next call asks you.

For a lock file that CI can check, see toolweir audit --write-lock.`,
		Example: `  toolweir pins
  toolweir pins diff github
  toolweir pins accept github create_issue`,
		Args: cobra.NoArgs,
		RunE: onPins("", listPins),
	}
	some, all := cobra.RangeArgs(1, 2), cobra.MaximumNArgs(2)
	cmd.AddCommand(
		&cobra.Command{Use: "list [SOURCE [TOOL]]", Short: "List pins and their state", Args: all, RunE: onPins("", listPins)},
		&cobra.Command{Use: "diff [SOURCE [TOOL]]", Short: "Show how definitions have changed", Args: all, RunE: onPins("", diffPins)},
		&cobra.Command{Use: "accept SOURCE [TOOL]", Short: "Accept changed definitions", Args: some, RunE: onPins("accepting a definition", acceptPins)},
		&cobra.Command{Use: "forget SOURCE [TOOL]", Short: "Drop pins, so that the tools are met afresh", Args: some, RunE: onPins("forgetting a pin", forgetPins)},
	)
	return cmd
}

// onPins runs act on the pins that a command's arguments choose. loosens names
// an act that only a person may do.
func onPins(loosens string, act pinAction) func(*cobra.Command, []string) error {
	return withControl(func(cmd *cobra.Command, control gateway.Control, args []string) error {
		if loosens != "" {
			if err := needTerminal(loosens); err != nil {
				return err
			}
		}
		pins, err := control.Pins(cmd.Context())
		if err != nil {
			return err
		}
		if len(args) > 0 {
			if o, err := origins.Parse(args[0]); err == nil {
				args[0] = o.String()
			}
			pins = slices.DeleteFunc(pins, func(p gateway.Pinned) bool { return p.Source != args[0] || len(args) > 1 && p.Tool != args[1] })
			if len(pins) == 0 {
				return errors.New("no pin has that source and tool: see toolweir pins list")
			}
		}
		return act(cmd, control, pins)
	})
}

// pinName keeps back, from a pipe, a name that may itself be an instruction.
func pinName(p gateway.Pinned) string {
	if !onTerminal() && p.Latest() == nil && manifest.Vet(p.Pending, manifest.Options{}).Withheld {
		return "(withheld)"
	}
	return sanitize.Visible(p.Tool)
}

func listPins(cmd *cobra.Command, _ gateway.Control, pins []gateway.Pinned) error {
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SOURCE\tTOOL\tSTATE\tSINCE")
	for _, p := range pins {
		state := "pinned"
		switch {
		case p.Latest() == nil:
			state = "flagged, not pinned"
		case p.Pending != nil:
			state = "changed"
		case p.Demoted:
			state = "pinned, as a write tool"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", sanitize.Visible(p.Source), pinName(p), state, p.Updated.Local().Format("2006-01-02 15:04"))
	}
	return w.Flush()
}

func changed(pins []gateway.Pinned) []gateway.Pinned {
	return slices.DeleteFunc(pins, func(p gateway.Pinned) bool { return p.Pending == nil || p.Latest() == nil })
}

func diffPins(cmd *cobra.Command, _ gateway.Control, pins []gateway.Pinned) error {
	if pins = changed(pins); len(pins) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "No definition has changed.")
	}
	for _, p := range pins {
		diff := manifest.Diff(p.Latest(), p.Pending)
		if !onTerminal() && manifest.Vet(p.Pending, manifest.Options{}).Flagged() {
			diff = "The new definition holds an instruction. Run this on a terminal to see it."
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n%s\n", sanitize.Visible(p.Source), pinName(p), diff)
	}
	return nil
}

func acceptPins(cmd *cobra.Command, control gateway.Control, pins []gateway.Pinned) error {
	pins = changed(pins)
	if err := diffPins(cmd, control, pins); err != nil {
		return err
	}
	for _, p := range pins {
		if err := actor(control.Store).AcceptPin(cmd.Context(), p); err != nil {
			return err
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Accepted %s.\n", plural.Of(len(pins), "definition"))
	return nil
}

func forgetPins(cmd *cobra.Command, control gateway.Control, pins []gateway.Pinned) error {
	for _, p := range pins {
		if err := actor(control.Store).ForgetPin(cmd.Context(), p); err != nil {
			return err
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s.\n", plural.Of(len(pins), "pin"))
	return nil
}
