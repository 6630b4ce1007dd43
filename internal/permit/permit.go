// Package permit holds the proofs that an action passed the pipeline. Adapters
// act only on a permit, and send the very bytes that it holds. Outside tests,
// only the gateway, audit and eval may import this package; the import test holds that.
package permit

import "github.com/toolweir/toolweir/origins"

// CallSpec is a checked tool call.
type CallSpec struct {
	// Tool is the name as its source spells it, and Arguments a JSON object.
	Tool      string
	Arguments []byte
	// Origin, Document and Definition bind a site's call: it must not run
	// unless all three are still as they were when it was checked.
	Origin     origins.Origin
	Document   string
	Definition []byte
	// Guarded means that the tool claims to be read-only, so each request of
	// its own that could change state must be held.
	Guarded bool
	// Dictated are the hosts of addresses that the agent made up for this call. The
	// page's next request to each must be judged as if the page were going there.
	Dictated []string
	// MaxText, if set, is the size past which an answer without media will be
	// refused, so an adapter need not keep it.
	MaxText int
}

// Call permits one tool call.
type Call struct{ spec CallSpec }

// ForCall issues the permit for a call that has been allowed.
func ForCall(spec CallSpec) Call { return Call{spec} }

// Spec gives what was checked.
func (c Call) Spec() CallSpec { return c.spec }

// VisitSpec is a checked address.
type VisitSpec struct {
	URL    string
	Origin origins.Origin
	// SignIn allows the use of the sign-in that the user saved for Origin.
	SignIn bool
}

// Visit permits loading one address.
type Visit struct{ spec VisitSpec }

// ForVisit issues the permit for an address that has been allowed.
func ForVisit(spec VisitSpec) Visit { return Visit{spec} }

// Spec gives what was checked.
func (v Visit) Spec() VisitSpec { return v.spec }
