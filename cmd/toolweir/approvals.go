package main

import (
	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
)

func approvalsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "Answer waiting questions from a terminal",
		Long: `Approvals shows each question that waits because the agent's client cannot ask
you itself, and takes your answer. If the agent has stopped waiting, the answer
serves its repeat of that exact call, once.

It needs a terminal, so that an agent with a shell cannot answer for you.`,
		Example: `  toolweir approvals
  toolweir approvals --follow`,
		Args: cobra.NoArgs,
		RunE: withControl(func(cmd *cobra.Command, control gateway.Control, _ []string) error {
			if err := needTerminal("answering approvals"); err != nil {
				return err
			}
			return approval.Queue(control).Converse(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), follow, actor(control.Store).Answer)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep waiting for new questions")
	return cmd
}
