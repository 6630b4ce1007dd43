package browser

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/internal/proxy"
	"github.com/toolweir/toolweir/origins"
)

// captureEvery is how often a window's state is copied. The last copy is all
// there is once the user quits the browser.
const captureEvery = 250 * time.Millisecond

// Login opens a visible window in which the user signs in. When they close it,
// the cookies and storage of that site alone are saved.
func (b *Browser) Login(ctx context.Context, address string) error {
	o, address, err := origins.ParseURL(address)
	if err != nil {
		return err
	}
	// The user is driving, and signing in often leads through other sites.
	anywhere := func(string, uint16, netip.Addr) error { return nil }
	state := &siteState{Storage: map[string]storage{}}
	if _, err := b.window(ctx, address, state, anywhere); err != nil {
		return err
	}
	empty := len(state.Cookies) == 0
	for _, s := range state.Storage {
		empty = empty && len(s.Local)+len(s.Session) == 0
	}
	if empty {
		return errors.New("the site set no cookie and stored nothing, so there is no sign-in to save")
	}
	return b.logins.save(o, state)
}

// HandOver implements [gateway.Page]. The window has the site's cookies and
// storage, and loads the page afresh; so does the tab afterwards.
func (p *page) HandOver(ctx context.Context) error {
	if _, err := p.mainDocument(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	before := p.State()
	state := &siteState{Storage: map[string]storage{}}
	if _, err := state.capture(ctx, p.conn, p.tab.id, p.tab.target, before.Origin); err != nil {
		return err
	}
	var err error
	if state.Cookies, err = siteCookies(ctx, p.conn, p.context, before.Origin); err != nil {
		return err
	}
	address, err := p.browser.window(ctx, before.URL, state, func(host string, port uint16, addr netip.Addr) error {
		return p.guard.Connect(before.Origin, host, port, addr)
	})
	if err != nil {
		return err
	}
	// Wandering off in the window does not take the agent to another origin.
	if o, err := origins.Parse(address); err != nil || o != before.Origin {
		address = before.URL
	}
	// The user may have signed out, and a mere change of fragment would not reload.
	err = devtools.WaitAll(ctx,
		p.conn.Send(p.tab.id, devtools.Navigate, devtools.Params{"url": "about:blank"}),
		p.conn.Send("", devtools.ClearCookies, devtools.Params{"browserContextId": p.context}))
	if err != nil {
		return err
	}
	return p.visit(ctx, address, state)
}

// window shows an address in a browser of its own, which starts with state. When
// the user closes it, state is what they left, and last is where they left it.
func (b *Browser) window(ctx context.Context, address string, state *siteState, judge proxy.Judge) (last string, err error) {
	site, err := origins.Parse(address)
	if err != nil {
		return "", err
	}
	via, err := b.network.Start(judge)
	if err != nil {
		return "", err
	}
	defer via.Close()
	if err := via.Check(ctx, site); err != nil {
		return "", err
	}
	tabs := &windowTabs{}
	conn, err := b.launch(ctx, true, tabs.handle)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	browserContext, err := openWindow(ctx, conn, via, tabs, address, state)
	if err != nil {
		return "", err
	}
	for {
		open := tabs.list()
		// From last to first, so that the oldest tab says where the user is.
		for i := len(open) - 1; i >= 0; i-- {
			brief, cancel := context.WithTimeout(ctx, time.Second) // a dialog blocks script
			if at, err := state.capture(brief, conn, open[i].Session, open[i].Target.ID, site); err == nil {
				last = at
			}
			cancel()
		}
		if cookies, err := siteCookies(ctx, conn, browserContext, site); err == nil {
			state.Cookies = cookies
		}
		if len(open) == 0 || closed(conn.Done()) {
			return last, nil
		}
		select {
		case <-time.After(captureEvery):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func openWindow(ctx context.Context, conn *devtools.Conn, via *proxy.Proxy, tabs *windowTabs, address string, state *siteState) (browserContext string, err error) {
	if browserContext, err = newContext(ctx, conn, via); err != nil {
		return "", err
	}
	watch := autoAttach("page")
	watch["waitForDebuggerOnStart"] = false
	err = devtools.WaitAll(ctx,
		conn.Send("", devtools.SetAutoAttach, watch),
		conn.Send("", devtools.SetDownloadBehavior, devtools.Params{"behavior": "deny", "browserContextId": browserContext}),
		conn.Send("", devtools.CreateTarget, devtools.Params{"url": "about:blank", "browserContextId": browserContext, "newWindow": true}))
	open := tabs.list()
	if err != nil || len(open) == 0 {
		return "", gateway.Explain("the browser opened no window", errors.Join(devtools.ErrDetached, err))
	}
	session := open[0].Session
	conn.Post(session, devtools.EnablePage, nil)
	restored, err := state.restore(ctx, conn, browserContext, session)
	if err != nil {
		return "", err
	}
	defer restored()
	return browserContext, conn.Call(ctx, session, devtools.Navigate, devtools.Params{"url": address}, nil)
}

// windowTabs follows the tabs that the user has open, oldest first.
type windowTabs struct {
	mu   sync.Mutex
	open []attachment
}

func (w *windowTabs) handle(event devtools.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch event.Method {
	case "Target.attachedToTarget":
		on(event, func(a attachment) { w.open = append(w.open, a) })
	case "Target.detachedFromTarget":
		on(event, func(a attachment) {
			w.open = slices.DeleteFunc(w.open, func(tab attachment) bool { return tab.Session == a.Session })
		})
	}
}

func (w *windowTabs) list() []attachment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.open)
}
