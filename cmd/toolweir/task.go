package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/user"
	"github.com/toolweir/toolweir/sanitize"
)

func taskCommand() *cobra.Command {
	var hook bool
	var id string
	show := withControl(func(cmd *cobra.Command, control gateway.Control, _ []string) error {
		return showTasks(cmd.Context(), cmd.OutOrStdout(), control, id)
	})
	cmd := &cobra.Command{
		Use:   "task",
		Short: "State, show, pause or end what a running agent is doing",
		Long: `A task is what grants and taint belong to: one for each running gateway on stdio,
and one for each credential over HTTP. The critic judges actions by your
statement of it.

With --hook, this reads a client's prompt hook from standard input, and gives
the prompt to the gateway that the same client started.`,
		Example: `  toolweir task set "Find a kettle under 40 euros and put it in the cart"
  toolweir task show
  toolweir task end`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if hook {
				return runHook(cmd)
			}
			return show(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&hook, "hook", false, "take the statement from a client's prompt hook")
	cmd.PersistentFlags().StringVar(&id, "id", "", "act on the task `ID`, when several are running")
	cmd.AddCommand(&cobra.Command{Use: "show", Short: "Show each task's statement, grants and taint", Args: cobra.NoArgs, RunE: show})

	add := func(use, short string, valid cobra.PositionalArgs, act func(context.Context, user.User, gateway.TaskState, []string) (string, error)) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: valid, RunE: withControl(func(cmd *cobra.Command, control gateway.Control, args []string) error {
			task, err := chooseTask(cmd.Context(), control, id)
			if err != nil {
				return err
			}
			done, err := act(cmd.Context(), actor(control.Store), task, args)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Task %s %s.\n", sanitize.Visible(task.ID), done)
			}
			return err
		})})
	}
	add("set TEXT", "State what you want done", cobra.MinimumNArgs(1), stateTask)
	add("pause", "Refuse the agent's calls until you resume", cobra.NoArgs, pauseTask)
	add("resume", "Resume a task, and lift the refusals that follow three declines", cobra.NoArgs, resumeTask)
	add("end", "Clear the task's statement, grants and taint, and close its pages", cobra.NoArgs, endTask)
	return cmd
}

func stateTask(ctx context.Context, u user.User, t gateway.TaskState, words []string) (string, error) {
	return "has your statement", u.State(ctx, t.TaskInfo, strings.Join(words, " "))
}

func pauseTask(ctx context.Context, u user.User, t gateway.TaskState, _ []string) (string, error) {
	return "is paused", u.Pause(ctx, t.TaskInfo)
}

func resumeTask(ctx context.Context, u user.User, t gateway.TaskState, _ []string) (string, error) {
	if err := needTerminal("resuming a task"); err != nil {
		return "", err
	}
	return "is running", u.Resume(ctx, t.TaskInfo)
}

// endTask without a terminal does only the half that tightens.
func endTask(ctx context.Context, u user.User, t gateway.TaskState, _ []string) (string, error) {
	if onTerminal() {
		return "has ended", u.End(ctx, t.TaskInfo)
	}
	grants := slices.DeleteFunc(t.Entries, func(e gateway.Entry) bool { return !e.Kind.Grant() })
	return "has lost its grants. Its statement and taint stay, since clearing those needs a terminal or the console", u.Revoke(ctx, t.TaskInfo, grants...)
}

// chooseTask gives the task with this id or, without one, the only task there
// is, or the only one in this folder.
func chooseTask(ctx context.Context, control gateway.Control, id string) (gateway.TaskState, error) {
	tasks, err := tasksWithID(ctx, control, id)
	if err != nil {
		return gateway.TaskState{}, err
	}
	dir, _ := os.Getwd()
	switch tasks = narrowTo(tasks, func(t gateway.TaskState) bool { return t.Dir == dir }); len(tasks) {
	case 0:
		return gateway.TaskState{}, errors.New("no gateway is running: start your agent first, or give serve --task")
	case 1:
		return tasks[0], nil
	}
	return gateway.TaskState{}, fmt.Errorf("%d tasks are running: see toolweir task show, and choose one with --id", len(tasks))
}

func tasksWithID(ctx context.Context, control gateway.Control, id string) ([]gateway.TaskState, error) {
	tasks, err := liveTasks(ctx, control)
	if err != nil || id == "" {
		return tasks, err
	}
	if tasks = slices.DeleteFunc(tasks, func(t gateway.TaskState) bool { return t.ID != id }); len(tasks) == 0 {
		return nil, fmt.Errorf("no task has the id %q: see toolweir task show", id)
	}
	return tasks, nil
}

// narrowTo gives the tasks that fit or, if none does, all of them.
func narrowTo(tasks []gateway.TaskState, fits func(gateway.TaskState) bool) []gateway.TaskState {
	if !slices.ContainsFunc(tasks, fits) {
		return tasks
	}
	return slices.DeleteFunc(tasks, func(t gateway.TaskState) bool { return !fits(t) })
}

func showTasks(ctx context.Context, w io.Writer, control gateway.Control, id string) error {
	tasks, err := tasksWithID(ctx, control, id)
	if err == nil && len(tasks) == 0 {
		fmt.Fprintln(w, "No gateway is running.")
	}
	for _, t := range tasks {
		row := func(label string, values ...string) {
			if text := strings.TrimSpace(strings.Join(values, " ")); text != "" {
				fmt.Fprintf(w, "  %-11s %s\n", label, sanitize.Visible(text))
			}
		}
		fmt.Fprintf(w, "Task %s, %s, since %s\n", sanitize.Visible(t.ID), cmp.Or(string(t.Status), "running"), t.Started.Local().Format("2 Jan 15:04"))
		row("statement", cmp.Or(t.Statement, "(none)"))
		row("credential", t.Owner)
		row("folder", t.Dir)
		row("sites", t.Sites...)
		row("read sites", t.ReadSites...)
		for _, e := range t.Entries {
			if e.Kind.Grant() || e.Kind == gateway.KindPrivate || e.Kind == gateway.KindPage {
				row(string(e.Kind), e.Source, e.Subject)
			}
		}
	}
	return err
}
