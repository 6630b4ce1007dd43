// Package console is the user's window on every gateway that shares a store,
// and the approval page for clients that cannot ask.
//
// The server renders every page, and every action is a plain form. One script
// asks for the pulse, and fetches the page again when that changes. All
// addresses are relative and one segment long, so the console works under any prefix.
package console

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/approval"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/user"
)

// Options are what a console is made of.
type Options struct {
	Store *store.Store
	// Tasks gives the tasks to show: gateway.Control's, less those known to be dead.
	Tasks func(context.Context, gateway.Control) ([]gateway.TaskState, error)
	// Exceptions gives the config's, so that tools are shown as the gateway cleans them.
	Exceptions func() []gateway.Exception
	// Approver names the credential that uses it, on a shared gateway.
	// Only, if set, is the one credential whose work it shows and steers.
	Approver, Only string
}

type console struct {
	sees sight
	user user.User
}

// Handler serves the console with its prefix stripped. It refuses cross-origin
// posts; checking the Host and who is asking is left to the caller, as [Listen] does.
func Handler(o Options) http.Handler {
	c := &console{sight{o}, user.User{Store: o.Store, By: "console"}}
	if o.Approver != "" {
		c.user.By = "approver " + o.Approver
	}
	r := chi.NewRouter()
	r.Use(harden, endInSlash)
	r.Get("/assets/{name}", serveAsset)
	r.Get("/pulse", c.servePulse)
	r.Get("/export", c.export)

	r.Get("/", c.page("activity", "Activity", c.activity))
	r.Get("/record", c.page("record", "Record", c.record))
	r.Get("/approvals", c.page("approvals", "Approvals", c.approvals))
	r.Get("/tasks", c.page("tasks", "Tasks", c.tasks))
	r.Get("/grants", c.page("grants", "Standing grants", c.grants))
	r.Get("/tools", c.page("tools", "Tools", c.tools))
	r.Get("/blocked", c.page("blocked", "Blocked content", c.blocked))
	r.Get("/alerts", c.page("alerts", "Alerts", c.alerts))
	r.Get("/trends", c.page("trends", "Trends", c.trends))

	r.Post("/answer", c.act(c.answer))
	r.Post("/steer", c.act(c.steer))
	r.Post("/revoke", c.act(c.revoke))
	r.Post("/pin", c.act(c.changePin))
	r.Post("/except", c.act(c.except))
	return r
}

// endInSlash redirects from the bare prefix, where relative addresses would miss.
func endInSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "" {
			prefix, _, _ := strings.Cut(r.RequestURI, "?")
			seeOther(w, path.Base(prefix)+"/")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// seeOther keeps the address relative, which http.Redirect does not.
func seeOther(w http.ResponseWriter, address string) {
	w.Header().Set("Location", "./"+address)
	w.WriteHeader(http.StatusSeeOther)
}

// moved is a view's word that another address shows what was asked for.
type moved string

func (m moved) Error() string { return "see " + string(m) }

// errStale means that a form names something that is no longer as it was shown.
var errStale = errors.New("that has changed since it was shown")

// frame is what every page has around its view.
type frame struct {
	Name, Title, Pulse, Toast string
	Waiting                   []approval.Ticket
	// Alerts counts those of the last day, up to pageSize.
	Alerts int
	View   any
}

// page renders the template name with what view gives.
func (c *console) page(name, title string, view func(context.Context, url.Values) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		f := frame{Name: name, Title: title, Toast: toast(query.Get("done"))}
		err := c.fill(r.Context(), &f)
		if err == nil {
			f.View, err = view(r.Context(), query)
		}
		if to, ok := errors.AsType[moved](err); ok {
			seeOther(w, string(to))
		} else if err != nil {
			fail(w, r, err)
		} else {
			render(w, http.StatusOK, name, f)
		}
	}
}

func (c *console) fill(ctx context.Context, f *frame) (err error) {
	// The pulse comes first, so that what changes during the rest is fetched again.
	if f.Pulse, err = c.sees.pulse(ctx); err != nil {
		return err
	}
	if f.Waiting, err = c.sees.tickets(ctx); err != nil {
		return err
	}
	alerts, err := c.sees.newest(ctx, store.Filter{Verdict: store.Alert, Since: time.Now().Add(-24 * time.Hour)}, pageSize)
	f.Alerts = len(alerts)
	return err
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, n := http.StatusServiceUnavailable, notice{"bad", "cross", "The store does not answer", err.Error()}
	switch {
	case errors.Is(err, store.ErrNoRecord):
		status, n = http.StatusNotFound, notice{"plain", "activity", "No such record", "The log's retention may have removed it."}
	case errors.Is(err, errNoDecision):
		status, n.Title = http.StatusBadRequest, "That is not an answer"
	}
	f := frame{Title: "Error", View: n}
	if r.Method == http.MethodPost {
		// A live page moves on from the error, and the toast stays.
		f.Toast = "That failed. " + n.Title + "."
	}
	render(w, status, "failure", f)
}

func (c *console) servePulse(w http.ResponseWriter, r *http.Request) {
	pulse, err := c.sees.pulse(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, pulse) // the browser has gone
}

// act runs a form's action, and goes back to the page that the form was on. do
// gives the name of the toast to show there.
func (c *console) act(do func(*http.Request) (done string, _ error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		done, err := do(r)
		if errors.Is(err, errStale) || errors.Is(err, approval.ErrGone) {
			done, err = "stale", nil
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		from, err := url.Parse(r.Referer())
		if err != nil {
			from = new(url.URL)
		}
		_, page := path.Split(from.EscapedPath())
		seeOther(w, link(page, from.Query(), "done", done))
	}
}

// toast goes by a name, so that no address can put its own words on a page.
func toast(done string) string {
	return map[string]string{
		"allowed":   "Allowed. If the agent has stopped waiting, tell it to try again.",
		"declined":  "Declined.",
		"pause":     "Paused. New calls are refused until you resume.",
		"stop":      "Stopped. Its calls are cancelled and its pages closed.",
		"resume":    "Resumed.",
		"end":       "The task has ended. The agent's next call begins a new one.",
		"take-over": "Paused. The page opens in a window: close that, then resume.",
		"revoked":   "Revoked.",
		"accept":    "The new definition is accepted.",
		"forget":    "The pin is forgotten. The tool will be met afresh.",
		"excepted":  "This finding is excused. The agent can call again.",
		"stale":     "Nothing was done, because that had already changed.",
	}[done]
}

// key names something in a form or an element's id, whatever text it is made of.
func key(parts ...string) string {
	return fmt.Sprintf("k%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 62)
	return max(0, n)
}
