package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/policy"
)

type task struct{ gateway.TaskState }

func (t task) Key() string { return key(t.ID) }

func (t task) State() toned {
	switch t.Status {
	case gateway.Paused:
		return toned{"warn", "Paused"}
	case gateway.Stopped:
		return toned{"bad", "Stopped"}
	}
	return toned{"good", "Running"}
}

// Of gives the task's entries of some kinds.
func (t task) Of(kinds ...gateway.Kind) (entries []entry) {
	for _, e := range t.Entries {
		if slices.Contains(kinds, e.Kind) {
			entries = append(entries, entry{e})
		}
	}
	return entries
}

// Closed gives what is refused without asking, until the user resumes the task.
func (t task) Closed() []entry {
	return slices.DeleteFunc(t.Of(gateway.KindDeclines), func(e entry) bool { return number(e.Value) < policy.MaxDeclines })
}

type tasksView struct {
	Tasks []task
	Pager pager
	// One means that the address asks for a single task.
	One bool
}

func (c *console) tasks(ctx context.Context, query url.Values) (any, error) {
	tasks, err := c.sees.tasks(ctx)
	v := tasksView{One: query.Has("id")}
	if v.One {
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.ID != query.Get("id") })
	}
	v.Tasks, v.Pager = paged(tasks, query, "from")
	return v, err
}

// steer pauses, stops, resumes or ends a task, or takes one of its pages over.
func (c *console) steer(r *http.Request) (string, error) {
	ctx, do := r.Context(), r.PostFormValue("do")
	tasks, err := c.sees.tasks(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(tasks, func(t task) bool { return t.Key() == r.PostFormValue("task") })
	if i < 0 {
		return "", errStale
	}
	switch t := tasks[i]; do {
	case "pause":
		return do, c.user.Pause(ctx, t.TaskInfo)
	case "resume":
		return do, c.user.Resume(ctx, t.TaskInfo)
	case "stop":
		return do, c.user.Stop(ctx, t.TaskInfo)
	case "end":
		return do, c.user.End(ctx, t.TaskInfo)
	case "take-over":
		for _, page := range t.Of(gateway.KindPage) {
			if page.Key() == r.PostFormValue("page") && t.Owner == "" {
				return do, c.user.TakeOver(ctx, t.TaskInfo, page.Source)
			}
		}
	}
	return "", errStale
}
