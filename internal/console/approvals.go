package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
)

type approvalsView struct {
	Open  []approval.Ticket
	Pager pager
	// Chosen is nil once the question in the address has been answered.
	Chosen *question
}

// approvals shows only the question that the address names. No other ever takes
// its place, where a click that was meant for the first could land on it.
func (c *console) approvals(ctx context.Context, query url.Values) (any, error) {
	open, err := c.sees.tickets(ctx)
	if err != nil {
		return nil, err
	}
	if !query.Has("id") && len(open) > 0 {
		return nil, moved(link("approvals", query, "id", open[0].ID))
	}
	var v approvalsView
	v.Open, v.Pager = paged(open, query, "from")
	if t, found := withID(open, query.Get("id")); found {
		switch q, err := c.sees.question(ctx, t); {
		case err == nil:
			v.Chosen = &question{t, q, link("answer", nil, "id", t.ID)}
		case !errors.Is(err, approval.ErrGone):
			return nil, err
		}
	}
	return v, nil
}

func withID(open []approval.Ticket, id string) (_ approval.Ticket, found bool) {
	i := slices.IndexFunc(open, func(t approval.Ticket) bool { return t.ID == id })
	if i < 0 {
		return approval.Ticket{}, false
	}
	return open[i], true
}

func (c *console) answer(r *http.Request) (string, error) {
	open, err := c.sees.tickets(r.Context())
	if err != nil {
		return "", err
	}
	t, found := withID(open, r.URL.Query().Get("id"))
	if !found {
		return "", approval.ErrGone
	}
	answer, err := submit(r, c.user, t)
	if answer == gateway.Decline {
		return "declined", err
	}
	return "allowed", err
}
