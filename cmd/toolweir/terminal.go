package main

import (
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/user"
)

// onTerminal reports whether both stdin and stdout are terminals. The agent may
// have a shell, but what it runs there is normally on pipes.
func onTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// needTerminal refuses an action that only a person may take. what names the
// action, as in "answering approvals".
func needTerminal(what string) error {
	if onTerminal() {
		return nil
	}
	return fmt.Errorf("%s needs a terminal, so that an agent with a shell cannot do it: run this yourself, without pipes, or use toolweir console", what)
}

// actor gives whoever runs this command. The log tells a terminal from a pipe,
// where that may be an agent.
func actor(s gateway.Store) user.User {
	if onTerminal() {
		return user.User{Store: s, By: "terminal"}
	}
	return user.User{Store: s, By: "pipe"}
}

// colourful reports whether standard output may be coloured.
func colourful() bool { return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" }
