package main

import (
	"cmp"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/auth"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/sanitize"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Issue, list or revoke the tokens of serve --http",
		Long: `Each agent that uses a shared gateway has a token, and with it a task of its own.
An approver's token opens the console instead, on every agent's work or, with
--for, on one's. Only a hash of each token is stored.`,
		Example: `  toolweir token issue build-bot --expires 30d
  toolweir token issue reviewer --approver --for build-bot
  toolweir token revoke build-bot`,
		Args: cobra.NoArgs,
		RunE: withControl(listTokens),
	}
	cmd.AddCommand(
		issueTokenCommand(),
		&cobra.Command{Use: "list", Short: "List tokens", Args: cobra.NoArgs, RunE: withControl(listTokens)},
		&cobra.Command{Use: "revoke NAME", Short: "Withdraw a token, on every replica at once", Args: cobra.ExactArgs(1), RunE: withControl(revokeToken)},
	)
	return cmd
}

func issueTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "issue NAME", Short: "Make a token, and print it this once", Args: cobra.ExactArgs(1)}
	approver := cmd.Flags().Bool("approver", false, "make it an approver's, which opens the console and cannot call tools")
	agent := cmd.Flags().String("for", "", "show the approver only the work of the agent with this `CREDENTIAL` (default every agent's)")
	var life time.Duration
	cmd.Flags().Func("expires", "let it expire after `DURATION`, such as 12h or 30d (default never)", func(text string) (err error) {
		life, err = config.ParseDuration(text)
		return err
	})
	cmd.RunE = withControl(func(cmd *cobra.Command, control gateway.Control, args []string) error {
		if cmd.Flags().Changed("for") && (*agent == "" || !*approver) {
			return errors.New("--for goes with --approver, and takes the name of an agent's credential")
		}
		role := auth.Agent
		if *approver {
			role = auth.Approver
			if err := needTerminal("issuing an approver's token"); err != nil {
				return err
			}
		}
		token, err := actor(control.Store).IssueToken(cmd.Context(), auth.Token{Name: args[0], Role: role, For: *agent}, life)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
		return err
	})
	return cmd
}

func listTokens(cmd *cobra.Command, control gateway.Control, _ []string) error {
	tokens, err := auth.NewTokens(control.Store, "").List(cmd.Context())
	if err != nil {
		return err
	}
	const layout = "2006-01-02 15:04"
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tROLE\tISSUED\tEXPIRES")
	for _, t := range tokens {
		expires := t.Expires.In(time.Local).Format(layout)
		switch {
		case t.Expires.IsZero():
			expires = "never"
		case t.Expired():
			expires = "expired"
		}
		role := string(t.Role)
		if t.Role == auth.Approver {
			role += " for " + sanitize.Visible(cmp.Or(t.For, "every agent"))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", t.Name, role, t.Issued.In(time.Local).Format(layout), expires)
	}
	return w.Flush()
}

func revokeToken(cmd *cobra.Command, control gateway.Control, args []string) error {
	if err := actor(control.Store).RevokeToken(cmd.Context(), args[0]); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s.\n", args[0])
	return nil
}
