package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/user"
)

// entry is a grant, an exception or something else that a task holds.
type entry struct{ gateway.Entry }

func (e entry) Key() string { return key(e.Scope, string(e.Kind), e.Source, e.Subject) }

// Allows says what a grant allows at its Source. Its Subject, if any, comes next.
func (e entry) Allows() string {
	switch e.Kind {
	case gateway.KindOrigin:
		if e.Value != "" {
			return "Reading, while its page is open"
		}
		return "Reading"
	case gateway.KindSignIn:
		return "Using your saved sign-in"
	case gateway.KindWrites:
		return "Ordinary writes"
	case gateway.KindTool:
		return "The tool"
	case gateway.KindEndpoint:
		return "The request"
	case gateway.KindFlow:
		return "Its data going to"
	}
	return string(e.Kind)
}

func (e entry) Owner() string { return user.OwnerIn(e.Scope) }

type grantsView struct {
	Grants, Exceptions           []entry
	GrantsPager, ExceptionsPager pager
}

func (c *console) grants(ctx context.Context, query url.Values) (any, error) {
	standing, err := c.sees.standing(ctx)
	var v grantsView
	for _, e := range slices.Backward(standing) {
		if e.Kind == gateway.KindException {
			v.Exceptions = append(v.Exceptions, entry{e})
		} else {
			v.Grants = append(v.Grants, entry{e})
		}
	}
	v.Grants, v.GrantsPager = paged(v.Grants, query, "grants")
	v.Exceptions, v.ExceptionsPager = paged(v.Exceptions, query, "exceptions")
	return v, err
}

// revoke withdraws a grant or an exception. Taint goes only when its task is ended.
func (c *console) revoke(r *http.Request) (string, error) {
	ctx := r.Context()
	standing, err := c.sees.standing(ctx)
	if err != nil {
		return "", err
	}
	tasks, err := c.sees.tasks(ctx)
	if err != nil {
		return "", err
	}
	for _, t := range append(tasks, task{gateway.TaskState{Entries: standing}}) {
		for _, e := range t.Entries {
			if (e.Kind.Grant() || e.Kind == gateway.KindException) && (entry{e}).Key() == r.PostFormValue("entry") {
				return "revoked", c.user.Revoke(ctx, t.TaskInfo, e)
			}
		}
	}
	return "", errStale
}
