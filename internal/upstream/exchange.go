package upstream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

const inboxSize = 64

// request is what we ask of a server.
type request struct {
	method string
	// params is a JSON object without _meta.
	params []byte
	// events is nil for our own housekeeping.
	events gateway.Events
	// tool is the definition that a tools/call was checked against.
	tool []byte
	// maxText is the permit's MaxText, or 0.
	maxText int
}

type outcome struct {
	result []byte
	err    error
}

// exchange is one request in flight. Its events never run after it has finished.
type exchange struct {
	request
	conn    *conn
	id      int64
	message jsonrpc.Message
	// ctx ends when the caller stops waiting.
	ctx    context.Context
	cancel context.CancelFunc

	outcome chan outcome
	settled atomic.Bool
	inbox   chan *jsonrpc.Message

	pace      *rate.Limiter
	questions int
	asking    sync.WaitGroup
}

// settle gives the exchange its outcome, unless it has one.
func (x *exchange) settle(result []byte, err error) {
	if !x.settled.Swap(true) {
		x.outcome <- outcome{result, err}
	}
}

// deliver queues progress or a question, unless limit messages are waiting already.
func (x *exchange) deliver(m jsonrpc.Message, limit int) bool {
	if x == nil || len(x.inbox) >= limit {
		return false
	}
	select {
	case x.inbox <- &m:
		return true
	default:
		return false
	}
}

// inBackground runs the exchange's HTTP request. That may outlast an answer by a
// moment, as a connection can be reused only once its response has ended.
func (x *exchange) inBackground(run func(context.Context)) {
	ctx, cancel := context.WithCancel(x.conn.ctx)
	stop := context.AfterFunc(x.ctx, func() {
		if x.settled.Load() {
			sleep(ctx, time.Second)
		}
		cancel()
	})
	go func() {
		defer cancel()
		defer stop()
		run(ctx)
	}()
}

func (x *exchange) wait() ([]byte, error) {
	for {
		select {
		case m := <-x.inbox:
			x.handle(m)
		case o := <-x.outcome:
			for range len(x.inbox) {
				x.handle(<-x.inbox)
			}
			return o.result, o.err
		case <-x.conn.ctx.Done():
			// An answer that came first still stands.
			x.settle(nil, context.Cause(x.conn.ctx))
			o := <-x.outcome
			return o.result, o.err
		case <-x.ctx.Done():
			if x.method != "initialize" {
				go x.conn.tell(cancellation(x.message.ID))
			}
			return nil, x.ctx.Err()
		}
	}
}

func (x *exchange) handle(m *jsonrpc.Message) {
	if m.ID == nil {
		x.progress(m.Params)
		return
	}
	events := x.events
	if x.questions++; x.questions > maxQuestions || x.settled.Load() {
		events = nil
	}
	x.asking.Go(func() {
		go x.conn.tell(jsonrpc.Message{ID: m.ID, Result: elicit(x.ctx, events, m.Params)})
	})
}

// progress passes on the numbers alone, and thins out a flood.
func (x *exchange) progress(params []byte) {
	if x.pace == nil {
		x.pace = rate.NewLimiter(rate.Every(50*time.Millisecond), 100)
	}
	var p struct {
		Progress float64 `json:"progress"`
		Total    float64 `json:"total"`
	}
	if x.pace.Allow() && json.Unmarshal(params, &p, lenient) == nil {
		x.events.Progress(p.Progress, p.Total)
	}
}
