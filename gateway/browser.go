package gateway

import (
	"context"
	"net/netip"

	"github.com/toolweir/toolweir/internal/permit"
	"github.com/toolweir/toolweir/origins"
	"github.com/toolweir/toolweir/sanitize"
)

// VisitPermit proves that an address may be loaded. Only the gateway can make one.
type VisitPermit = permit.Visit

// Browser opens pages. Its methods are safe for concurrent use.
type Browser interface {
	// NewPage gives a blank tab in a fresh browser context of its own, starting
	// the browser if need be. Everything that leaves the tab passes guard.
	NewPage(ctx context.Context, guard Guard) (Page, error)
	// SignedIn reports whether a page at o could act as the user: a sign-in is
	// saved for it, or the browser is the user's own.
	SignedIn(o origins.Origin) bool
}

// Page is one tab. Its methods are safe for concurrent use, and each returns
// promptly when its context ends.
type Page interface {
	// Visit loads an address, and returns once the page's tools have settled.
	// When the guard refuses a redirect, the error wraps the guard's.
	Visit(ctx context.Context, p VisitPermit) error
	// State costs nothing. It returns the same pointer until something changes.
	State() *PageState
	// Call runs a tool once, and never retries. If the call navigates or swaps
	// tools, State shows that by the time that Call returns.
	Call(ctx context.Context, p CallPermit) (Output, error)
	// Read gives the text that a person would see, for each frame that has an
	// origin, the main frame first.
	Read(ctx context.Context) ([]FrameText, error)
	// HandOver shows the page to the user in a visible window. It returns when
	// the user closes that, and the tab goes on from where they left it.
	HandOver(ctx context.Context) error
	Close() error
}

// PageState is a page at one moment. It is never modified.
type PageState struct {
	URL    string
	Origin origins.Origin
	// Status is the HTTP status that the main frame's document came with, or 0.
	Status int
	// Tools holds the tools of every frame, the main frame's first.
	Tools []PageTool
	// Gone means that the tab or the browser has ended.
	Gone bool
}

// PageTool is a tool that a document has registered.
type PageTool struct {
	// Origin is the registering frame's, by the browser's word.
	Origin origins.Origin
	// Document tells one loaded document from every other.
	Document string
	// Definition is a JSON object in MCP's shape: name, title, description,
	// inputSchema, and annotations as package hints reads them. The same tool
	// always gives the same bytes.
	Definition []byte
}

// FrameText is the text of one frame.
type FrameText struct {
	Origin  origins.Origin
	Visible sanitize.Raw
	// Hidden is the text that a person would not see. It is for audits.
	Hidden sanitize.Raw
}

// Guard judges what a page tries to do, before anything leaves the browser. A
// nil error allows it.
//
// Navigate and Hold may wait for the user. Their context must derive from that
// of the Visit or Call that was running on the page at the time; when none was,
// nobody can be asked, and what would need asking is refused.
type Guard interface {
	// Navigate judges each top-level navigation and redirect, pop-ups included,
	// other than the request for the permitted address itself. It also judges a
	// request to a host that a call's permit gave as dictated.
	Navigate(ctx context.Context, from origins.Origin, url string) error
	// Hold judges a request that could change state, made by a guarded call.
	Hold(ctx context.Context, method, url string) error
	// Filters reports whether Load can refuse anything for a page at top, apart
	// from what Connect refuses.
	Filters(top origins.Origin) bool
	// Load judges a frame, or any other resource, that a page at top asks for.
	Load(top, target origins.Origin, frame bool) error
	// Connect judges each connection, after its host has been resolved to addr.
	// A zero addr asks about the name alone, before any lookup. top is the origin
	// of the page's current document, and zero while it has none.
	Connect(top origins.Origin, host string, port uint16, addr netip.Addr) error
}
