package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolweir/toolweir/internal/secrets"
)

// Control is the user's hand on every gateway that shares a store. What it does
// applies from a gateway's next call, and reaches a running call within 200 ms.
// Nothing that an agent can call may lead to it.
type Control struct{ Store Store }

// Status is whether a task may act.
type Status string

const (
	// Running is a task that may act.
	Running Status = ""
	// Paused refuses new calls, and lets those under way finish.
	Paused Status = "paused"
	// Stopped also cancels the calls under way, and closes the task's pages.
	Stopped Status = "stopped"
)

// TaskState is what the store holds about one task.
type TaskState struct {
	TaskInfo
	Status Status
	// Entries are its grants, taint, open pages and counts. [Control.Revoke] takes any.
	Entries []Entry
}

// Tasks gives every task, oldest first. One whose gateway was killed is among
// them until it is forgotten.
func (c Control) Tasks(ctx context.Context) ([]TaskState, error) {
	entries, err := c.Store.Entries(ctx, tasksPrefix)
	if err != nil {
		return nil, err
	}
	byScope := map[string]*TaskState{}
	for _, e := range entries {
		task := new(TaskState)
		if e.Kind == KindTask && json.Unmarshal([]byte(e.Value), &task.TaskInfo) == nil {
			byScope[e.Scope] = task
		}
	}
	for _, e := range entries {
		switch task := byScope[e.Scope]; {
		case task == nil, slices.Contains([]Kind{KindTask, KindEpoch, KindConversation, KindActive, KindMarks}, e.Kind):
		case e.Kind == KindStatement:
			task.Statement = e.Value
		case e.Kind == KindStatus:
			task.Status = Status(e.Value)
		default:
			task.Entries = append(task.Entries, e)
		}
	}
	var tasks []TaskState
	for _, task := range byScope {
		tasks = append(tasks, *task)
	}
	slices.SortFunc(tasks, func(a, b TaskState) int { return a.Started.Compare(b.Started) })
	return tasks, nil
}

func (c Control) put(ctx context.Context, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return putNow(ctx, c.Store, entries)
}

// State sets the user's statement of what a task is for. Taint and grants stay.
func (c Control) State(ctx context.Context, task, statement string) error {
	return c.put(ctx, statementOf(task, statement))
}

// statementOf keeps a statement without its secrets: a prompt may hold a pasted
// key, and the statement is stored, and shown to the critic.
func statementOf(task, statement string) Entry {
	return Entry{Scope: taskScope(task), Kind: KindStatement, Value: storable(secrets.Redact(statement))}
}

// maxStatement bounds a statement that prompts build up, in bytes.
const maxStatement = 3000

// Prompt takes a prompt that the user typed into their client. One in the same
// conversation adds to the statement, since "yes, do that" states nothing alone.
// One in a new conversation ends the task first, and reports that. conversation
// may be "" if it is not known, and then ends nothing.
func (c Control) Prompt(ctx context.Context, task, conversation, prompt string) (ended bool, _ error) {
	entries, err := c.Store.Entries(ctx, taskScope(task))
	if err != nil {
		return false, err
	}
	values := map[Kind]string{}
	for _, e := range entries {
		values[e.Kind] = e.Value
	}
	earlier, known := values[KindStatement], values[KindConversation]
	if ended = known != "" && conversation != "" && conversation != known; ended {
		if err := c.End(ctx, task); err != nil {
			return false, err
		}
		earlier = ""
	}
	prompt = loggable(prompt, maxStatement)
	earlier = strings.ToValidUTF8(earlier[min(len(earlier), max(0, len(earlier)+len(prompt)-maxStatement)):], "")
	return ended, c.put(ctx,
		statementOf(task, strings.TrimSpace(earlier+"\n"+prompt)),
		Entry{Scope: taskScope(task), Kind: KindConversation, Value: storable(cmp.Or(conversation, known))})
}

// SetStatus pauses, stops or resumes a task. Resuming also lifts the refusals
// that follow three declines, or three rejections by the critic.
func (c Control) SetStatus(ctx context.Context, task string, s Status) error {
	if s != Running {
		return c.put(ctx, Entry{Scope: taskScope(task), Kind: KindStatus, Value: string(s)})
	}
	return c.withdraw(ctx, taskScope(task), func(e Entry) bool {
		return e.Kind == KindStatus || e.Kind == KindDeclines || e.Kind == KindRejections
	})
}

// End clears a task's statement, grants and taint, cancels its calls and closes
// its pages. The agent's next call begins a new task under the same id.
func (c Control) End(ctx context.Context, task string) error {
	epoch := Entry{Scope: taskScope(task), Kind: KindEpoch, Value: rand.Text()}
	return c.withdraw(ctx, epoch.Scope, func(e Entry) bool { return e.Kind != KindTask && e.Kind != KindEpoch }, epoch)
}

// Forget removes a task whose gateway has gone.
func (c Control) Forget(ctx context.Context, task string) error {
	return c.withdraw(ctx, taskScope(task), func(Entry) bool { return true })
}

func (c Control) withdraw(ctx context.Context, scope string, chosen func(Entry) bool, also ...Entry) error {
	entries, err := c.Store.Entries(ctx, scope)
	if err != nil {
		return err
	}
	return c.put(ctx, append(withdrawn(slices.DeleteFunc(entries, func(e Entry) bool { return !chosen(e) })...), also...)...)
}

// HandOver pauses a task, and shows the user the page that it opened at source.
func (c Control) HandOver(ctx context.Context, task, source string) error {
	scope := taskScope(task)
	return c.put(ctx, Entry{Scope: scope, Kind: KindStatus, Value: string(Paused)}, Entry{Scope: scope, Kind: KindHandOver, Source: source})
}

// Standing gives what outlasts tasks: every owner's "always" grants, and the
// exceptions for false alarms.
func (c Control) Standing(ctx context.Context) ([]Entry, error) {
	grants, err := c.Store.Entries(ctx, grantsPrefix)
	if err != nil {
		return nil, err
	}
	exceptions, err := c.Store.Entries(ctx, exceptionsScope)
	return append(grants, exceptions...), err
}

// Revoke withdraws entries that [Control.Tasks] or [Control.Standing] gave.
func (c Control) Revoke(ctx context.Context, entries ...Entry) error {
	return c.put(ctx, withdrawn(entries...)...)
}

// Except excuses the findings that a record's Digest stands for, and no others.
func (c Control) Except(ctx context.Context, digest, reason string) error {
	return c.put(ctx, Entry{Scope: exceptionsScope, Kind: KindException, Subject: strings.ToLower(digest), Value: storable(reason)})
}

// portRenewal is how often a listener says that it is still there.
const portRenewal = 30 * time.Second

// Reserve keeps every gateway's browser away from a port that this process
// listens on, until release is called.
func (c Control) Reserve(ctx context.Context, port int) (release func(), _ error) {
	e := Entry{Scope: portsScope, Kind: KindPort, Subject: strconv.Itoa(port)}
	if err := c.put(ctx, e); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(portRenewal); ; {
			select {
			case <-tick:
				_ = c.put(ctx, e) // while the store is down, no page loads anything
			case <-stop:
				_ = c.Revoke(ctx, e) // it expires by itself otherwise
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}, nil
}
