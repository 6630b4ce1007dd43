package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/internal/store"
)

func allowCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "allow DIGEST",
		Short: "Overrule one finding that was a false alarm",
		Long: `Allow excuses the one finding that DIGEST stands for: that output from that
source, or that rule on that tool. toolweir log gives the digest beside each
block. The console lists exceptions, and revokes them.`,
		Example: `  toolweir allow 3fa9c1d2e4b5a6f70819 --reason "an article that quotes an attack"`,
		Args:    cobra.ExactArgs(1),
		RunE: withStore(func(cmd *cobra.Command, s *store.Store, args []string) error {
			if err := needTerminal("overruling a finding"); err != nil {
				return err
			}
			digest := strings.ToLower(args[0])
			found, _, err := s.Newest(cmd.Context(), store.Filter{Digest: digest}, 1)
			if err != nil {
				return err
			}
			if digest == "" || len(found) == 0 {
				return fmt.Errorf("no finding in the log has the digest %q: copy the command from toolweir log", args[0])
			}
			if err := actor(s).Except(cmd.Context(), found[0], reason); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "That finding is excused. The agent can call again.")
			return nil
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "say, in `TEXT`, why it is harmless")
	return cmd
}
