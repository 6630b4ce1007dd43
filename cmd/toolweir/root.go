package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "toolweir",
		Short: "A gateway and firewall between an agent and its tools",
		Long: `toolweir stands between an agent and its tools: websites' WebMCP tools, in a
real browser, and ordinary MCP servers. It cleans tool definitions, blocks
poisoned results, and asks you before a write or a visit to another site.`,
		Example: `  toolweir demo
  toolweir install claude-code --site https://shop.example
  toolweir audit https://shop.example`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().String("config", "", "read settings from `FILE` instead of toolweir.yaml in TOOLWEIR_HOME")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Set up:", demoCommand(), installCommand(), uninstallCommand(), doctorCommand(), loginCommand(), logoutCommand(), authorizeCommand())
	group("Run:", serveCommand(), callCommand(), taskCommand(), tokenCommand())
	group("Watch and decide:", consoleCommand(), approvalsCommand(), logCommand(), reportCommand(), pinsCommand(), allowCommand())
	group("Check tools and text:", auditCommand(), scanCommand(), evalCommand())
	completeFlags(root)
	return root
}
