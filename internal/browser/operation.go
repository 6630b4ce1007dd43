package browser

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolweir/toolweir/origins"
)

// operation is a running Visit or Call. What the page does meanwhile is judged
// in its context. The page's lock guards its fields.
type operation struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	began  time.Time

	// deciding counts the questions that are with the guard, and decided is when
	// it last answered one. asking has it asked one at a time.
	deciding int
	decided  time.Time
	asking   sync.Mutex
	// diverted is why the main frame's navigation was stopped, and declined why a request was.
	diverted, declined error
	// popups counts those that were opened and are yet to be judged.
	popups int

	// A Visit has the address that it may load, until that is requested.
	permitted       string
	permittedOrigin origins.Origin

	// A Call has the rest.
	document   *document
	tool       string
	guarded    bool
	invocation string // the browser's name for it, once it has started
	response   response
	submitted  bool // a form was sent, so the answer may be the next page's to give
}

func (op *operation) isCall() bool    { return op.document != nil }
func (op *operation) isGuarded() bool { return op.guarded }
func (op *operation) writes() bool    { return op.isCall() && !op.guarded }

func anyOperation(*operation) bool { return true }

// begin needs the page's lock.
func (p *page) begin(ctx context.Context, op *operation) {
	op.ctx, op.cancel = context.WithCancelCause(ctx)
	op.began = time.Now()
	p.operations = append(p.operations, op)
}

func (p *page) finish(op *operation) {
	op.cancel(nil)
	defer p.lock()()
	p.operations = slices.DeleteFunc(p.operations, func(other *operation) bool { return other == op })
	if op.writes() {
		p.traffic.lastWrite = time.Now()
	}
}

// newest gives the latest of the running operations that match, or nil.
func (p *page) newest(match func(*operation) bool) *operation {
	for _, op := range slices.Backward(p.operations) {
		if match(op) {
			return op
		}
	}
	return nil
}

// ask puts a question to the guard, in op's context. With no op, nobody can be
// asked. The caller has counted the question in op.deciding.
func (p *page) ask(op *operation, question func(context.Context) error) error {
	if op == nil {
		return question(p.life)
	}
	op.asking.Lock()
	defer op.asking.Unlock()
	err := context.Cause(op.ctx)
	if err == nil {
		err = question(op.ctx)
	}
	defer p.lock()()
	op.deciding--
	op.decided = time.Now()
	return err
}

// unlessDeclined runs inside ask. One no covers the operation's other requests,
// so that a page cannot ask until the user tires.
func (op *operation) unlessDeclined(question func() error) error {
	if op == nil {
		return question()
	}
	if op.declined == nil {
		op.declined = question()
	}
	return op.declined
}
