package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/textfile"
	"github.com/toolweir/toolweir/internal/user"
)

// hookInput is what the clients' prompt hooks have in common.
type hookInput struct {
	Prompt       string   `json:"prompt"`
	Session      string   `json:"session_id"`
	Conversation string   `json:"conversation_id"`
	Dir          string   `json:"cwd"`
	Roots        []string `json:"workspace_roots"`
}

// runHook prints nothing, since clients give a hook's output to the model, and
// never exits 2, which would block the user's prompt.
func runHook(cmd *cobra.Command) error {
	if err := withControl(passPrompt)(cmd, nil); err != nil {
		warn("%v", err)
		return errFindings
	}
	return nil
}

func passPrompt(cmd *cobra.Command, control gateway.Control, _ []string) error {
	var in hookInput
	input := textfile.NewReader(io.LimitReader(cmd.InOrStdin(), gateway.MaxMessageBytes))
	if err := json.UnmarshalRead(input, &in, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("the hook's input is not a JSON object with a prompt: %w", err)
	}
	ctx := cmd.Context()
	tasks, err := liveTasks(ctx, control)
	if err != nil || in.Prompt == "" {
		return err
	}
	tasks, certain := clientTasks(ctx, tasks, append(in.Roots, in.Dir))
	conversation := ""
	if certain { // a guess must never clear another agent's taint
		conversation = cmp.Or(in.Conversation, in.Session)
	}
	hook := user.User{Store: control.Store, By: "prompt hook"}
	for _, t := range tasks {
		if err := hook.Prompt(ctx, t.TaskInfo, conversation, in.Prompt); err != nil {
			return err
		}
	}
	return nil
}

// clientTasks gives the gateways started by the nearest process above this one
// that has started any. Failing that, it guesses the only one in the client's folder.
func clientTasks(ctx context.Context, tasks []gateway.TaskState, dirs []string) (_ []gateway.TaskState, certain bool) {
	host, _ := os.Hostname()
	tasks = slices.DeleteFunc(tasks, func(t gateway.TaskState) bool { return t.PID == 0 || t.Host != host })
	inFolder := func(t gateway.TaskState) bool { return slices.Contains(dirs, t.Dir) }
	for pid, depth := int32(os.Getppid()), 0; pid > 1 && depth < 8; depth++ {
		startedBy := func(t gateway.TaskState) bool { return t.Parent == int(pid) }
		if slices.ContainsFunc(tasks, startedBy) {
			return narrowTo(narrowTo(tasks, startedBy), inFolder), true
		}
		pid, _ = (&process.Process{Pid: pid}).PpidWithContext(ctx)
	}
	if tasks = narrowTo(tasks, inFolder); len(tasks) == 1 && inFolder(tasks[0]) {
		return tasks, false
	}
	return nil, false
}
