package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/user"
)

// ApprovalPage shows a gateway's questions in the user's browser, from the
// gateway's own process. Each link holds a token that is good for one question
// alone, and that exists only here and in the browser.
type ApprovalPage struct {
	queue approval.Queue

	mu     sync.Mutex
	server *loopback // nil until the first question
	// tickets goes by the token's hash, so that timing a lookup tells nothing.
	tickets map[[sha256.Size]byte]approval.Ticket
}

// NewApprovalPage makes an ApprovalPage. It listens once it has a question to show.
func NewApprovalPage(store gateway.Store) *ApprovalPage {
	return &ApprovalPage{queue: approval.Queue{Store: store}, tickets: map[[sha256.Size]byte]approval.Ticket{}}
}

// Show implements approval.Page.
func (p *ApprovalPage) Show(ctx context.Context, t approval.Ticket) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server == nil {
		r := chi.NewRouter()
		r.Use(harden)
		r.Get("/assets/{name}", serveAsset)
		r.Get("/{token}", p.withTicket(p.ask))
		r.Post("/{token}", p.withTicket(p.answer))
		var err error
		if p.server, err = listen(ctx, p.queue.Store, 0, r); err != nil {
			return err
		}
	}
	maps.DeleteFunc(p.tickets, func(_ [sha256.Size]byte, old approval.Ticket) bool { return time.Now().After(old.Expires()) })
	token := rand.Text()
	p.tickets[sha256.Sum256([]byte(token))] = t
	return OpenBrowser(p.server.origin + "/" + token)
}

// Close implements approval.Page.
func (p *ApprovalPage) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server != nil {
		p.server.close()
		p.server = nil
	}
}

func (p *ApprovalPage) withTicket(next func(http.ResponseWriter, *http.Request, approval.Ticket) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		t, known := p.tickets[sha256.Sum256([]byte(chi.URLParam(r, "token")))]
		p.mu.Unlock()
		status, err := http.StatusNotFound, approval.ErrGone
		if known {
			status, err = http.StatusGone, next(w, r, t)
		}
		switch {
		case errors.Is(err, approval.ErrGone):
			render(w, status, "notice", notice{"plain", "approvals", "Nothing to answer", "This question has been answered already, or has expired. You can close this tab."})
		case errors.Is(err, errNoDecision):
			render(w, http.StatusBadRequest, "notice", notice{"bad", "cross", "That is not an answer", err.Error()})
		case err != nil:
			render(w, http.StatusServiceUnavailable, "notice", notice{"bad", "cross", "The store does not answer", err.Error()})
		}
	}
}

func (p *ApprovalPage) ask(w http.ResponseWriter, r *http.Request, t approval.Ticket) error {
	q, err := p.queue.Question(r.Context(), t)
	if err == nil {
		render(w, http.StatusOK, "approval-page", question{Ticket: t, Q: q})
	}
	return err
}

func (p *ApprovalPage) answer(w http.ResponseWriter, r *http.Request, t approval.Ticket) error {
	answer, err := submit(r, user.User{Store: p.queue.Store, By: "approval page"}, t)
	switch {
	case err != nil:
	case answer == gateway.Decline:
		render(w, http.StatusOK, "notice", notice{"bad", "cross", "Declined", "The agent will be refused. You can close this tab."})
	default:
		render(w, http.StatusOK, "notice", notice{"good", "approvals", "Allowed", "You can close this tab. If the agent has stopped waiting, tell it to try again."})
	}
	return err
}
