package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolweir/toolweir/internal/permit"
	"github.com/toolweir/toolweir/sanitize"
)

// The stated limits. Input past one is refused before any work is done on it.
const (
	MaxMessageBytes = 16 << 20
	MaxJSONDepth    = sanitize.MaxDepth
	MaxTools        = 1000
)

// CallPermit proves that a call was allowed, and holds the bytes that were
// checked. Only the gateway can make one.
type CallPermit = permit.Call

// Output is a source's answer to a call, untouched.
type Output struct {
	Form OutputForm
	Body []byte
	// Skipped is the size of an answer that was not kept, since it was over its
	// permit's MaxText before any part for which [MayHoldMedia] is true.
	Skipped int
}

func (o Output) size() int { return len(o.Body) + o.Skipped }

// OutputForm says how to read an Output's body.
type OutputForm uint8

const (
	// MCPResult is the JSON of an MCP CallToolResult.
	MCPResult OutputForm = iota
	// PageValue is the exact string that a page's tool returned. It may itself
	// be shaped like an MCP result.
	PageValue
	// Failure is the message of a thrown error or of a JSON-RPC error.
	Failure
)

// Errors that tell the gateway what became of a call. After any other error,
// nobody knows whether the tool ran. Error text goes to the log, never to the agent.
var (
	// ErrNotSent means that the call never reached the source.
	ErrNotSent = errors.New("the call was not sent")
	// ErrStale means that the call was not sent, because the tool or its
	// document is no longer the one that was checked.
	ErrStale = errors.New("the tool changed before it could be called")
	// ErrArguments is an ErrNotSent that the agent can mend, by giving other arguments.
	ErrArguments = fmt.Errorf("%w: the source cannot take these arguments", ErrNotSent)
	// ErrTooLarge means that the tool ran, and its answer was over MaxMessageBytes.
	ErrTooLarge = errors.New("the answer is over the 16 MiB limit")
)

// Explained is an error whose Explanation is the adapter's own sentence, free of
// any text from a source, so the agent may read it: "the host name did not resolve".
type Explained struct {
	Explanation string
	Err         error
}

// Explain puts an adapter's own sentence, which the agent may read, in front of err.
func Explain(explanation string, err error) error { return &Explained{explanation, err} }

func (e *Explained) Error() string { return e.Explanation + ": " + e.Err.Error() }
func (e *Explained) Unwrap() error { return e.Err }

// Server is an upstream MCP server. Its methods are safe for concurrent use.
type Server interface {
	// Catalog gives what the server offers, starting it if need be. It is on the
	// path of every call: it returns the same pointer, at no cost, until
	// something changes or the server restarts.
	Catalog(ctx context.Context) (*Catalog, error)
	// Watch registers the function to run after the catalog changes.
	Watch(changed func())
	// Call runs a tool once, and never retries. Ending ctx cancels it.
	Call(ctx context.Context, p CallPermit, events Events) (Output, error)
	// Request sends resources/read, prompts/get or completion/complete, with
	// p's Tool as the method and its Arguments as the params.
	Request(ctx context.Context, p CallPermit, events Events) (Output, error)
}

// Catalog is what a server offers. Each item is one JSON object, as sent.
type Catalog struct {
	Instructions                         string
	Tools, Resources, Templates, Prompts [][]byte
}

// Events receives what a server sends while a call runs.
type Events interface {
	// Task identifies the call's task, so that no question goes to another task's user.
	Task() string
	Progress(done, total float64)
	// Elicit takes the params of an elicitation/create, and gives its result.
	Elicit(ctx context.Context, params []byte) ([]byte, error)
}

// Upstream is a server with the name that the user gave it.
type Upstream struct {
	// Name is the source's name, under which its pins and grants are kept.
	Name string
	// Identity keeps apart the pins and grants of servers that share a name, as
	// wrapped commands may.
	Identity string
	// Prefix goes before each tool's name: "name__", or "" for a wrapped command.
	Prefix string
	Server Server
}
