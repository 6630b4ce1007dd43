package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// completeFlags gives shells the values of the flags that take one of a few.
func completeFlags(root *cobra.Command) {
	for _, flag := range []struct{ command, name, values string }{
		{"serve", "spotlight", "auto base64 datamark delimit"},
		{"audit", "format", "text json sarif html"},
		{"audit", "as", "site server"},
		{"audit", "fail-on", "low medium high"},
		{"eval", "format", "text json html"},
		{"scan", "fail-on", "low medium high"},
	} {
		cmd, _, _ := root.Find([]string{flag.command})
		// This fails only for a flag that does not exist, which a test would show.
		_ = cmd.RegisterFlagCompletionFunc(flag.name, cobra.FixedCompletions(strings.Fields(flag.values), cobra.ShellCompDirectiveNoFileComp))
	}
}
