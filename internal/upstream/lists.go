package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

const (
	maxResources = 10 * gateway.MaxTools
	// maxIdlePages is how many pages in a row may bring nothing new.
	maxIdlePages = 10
	// listPatience is how long anyone waits for a list that they can do without.
	listPatience = 2 * time.Second
	listTimeout  = 30 * time.Second
)

var capabilities = [...]string{"tools", "resources", "prompts"}

// listing describes one of a server's lists.
type listing struct {
	capability, method, key string
	limit                   int
	in                      func(*gateway.Catalog) *[][]byte
}

var listings = [...]listing{
	{"tools", "tools/list", "tools", gateway.MaxTools, func(c *gateway.Catalog) *[][]byte { return &c.Tools }},
	{"prompts", "prompts/list", "prompts", gateway.MaxTools, func(c *gateway.Catalog) *[][]byte { return &c.Prompts }},
	{"resources", "resources/templates/list", "resourceTemplates", gateway.MaxTools, func(c *gateway.Catalog) *[][]byte { return &c.Templates }},
	{"resources", "resources/list", "resources", maxResources, func(c *gateway.Catalog) *[][]byte { return &c.Resources }},
}

// lists keeps a session's catalog up to date.
type lists struct {
	conn     *conn
	declared map[string]jsontext.Value
	catalog  atomic.Pointer[gateway.Catalog]
	// awaited is a refresh that callers should wait for.
	awaited atomic.Pointer[refresh]
	queue   chan *refresh
	pace    *rate.Limiter

	mu sync.Mutex
	// next is the refresh that has not begun, which later announcements join.
	next *refresh
}

type refresh struct {
	stale map[string]bool
	due   time.Time
	done  chan struct{}
}

func newLists(c *conn) *lists {
	return &lists{conn: c, queue: make(chan *refresh, 1), pace: rate.NewLimiter(2, 10)}
}

// load reads the lists for the first time. Only the tools are worth failing for.
func (l *lists) load(ctx context.Context, hello greeting) error {
	l.declared = hello.Capabilities
	catalog := &gateway.Catalog{Instructions: jsonrpc.String(hello.Instructions)}
	if err := l.read(ctx, listings[0], catalog); err != nil {
		return gateway.Explain("the server did not list its tools", err)
	}
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	for _, list := range listings[1:] {
		if l.read(ctx, list, catalog) != nil {
			l.schedule(list.capability, false)
		}
	}
	l.catalog.Store(catalog)
	return nil
}

// current gives the catalog, after any refresh that the server has asked for. It
// waits neither for long nor in a flood: the older catalog was vetted too.
func (l *lists) current(ctx context.Context) *gateway.Catalog {
	if r := l.awaited.Load(); r != nil {
		select {
		case <-r.done:
		case <-time.After(time.Until(r.due.Add(listPatience))):
		case <-ctx.Done():
		}
	}
	return l.catalog.Load()
}

// offers reports whether the server still lists this very definition.
func (l *lists) offers(ctx context.Context, definition []byte) bool {
	return slices.ContainsFunc(l.current(ctx).Tools, func(tool []byte) bool { return bytes.Equal(tool, definition) })
}

func (l *lists) announce(capability string) {
	if slices.Contains(capabilities[:], capability) {
		l.schedule(capability, true)
	}
}

func (l *lists) schedule(capability string, await bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = &refresh{map[string]bool{}, time.Now().Add(l.pace.Reserve().Delay()), make(chan struct{})}
		l.queue <- l.next
	}
	l.next.stale[capability] = true
	if await && !l.next.due.After(time.Now()) {
		l.awaited.Store(l.next)
	}
}

// follow runs the refreshes, until the session ends.
func (l *lists) follow(changed func(), report func(error)) {
	for {
		select {
		case <-l.conn.ctx.Done():
			return
		case r := <-l.queue:
			sleep(l.conn.ctx, time.Until(r.due))
			before := l.catalog.Load()
			if err := l.refresh(r); err != nil && l.conn.ctx.Err() == nil {
				report(err)
			}
			if l.catalog.Load() != before {
				changed()
			}
		}
	}
}

// refresh replaces the catalog if it differs. A list that cannot be read stays as it was.
func (l *lists) refresh(r *refresh) (err error) {
	defer close(r.done)
	defer l.awaited.CompareAndSwap(r, nil)
	l.mu.Lock()
	l.next = nil
	l.mu.Unlock()

	ctx, cancel := context.WithTimeout(l.conn.ctx, listTimeout)
	defer cancel()
	for _, list := range listings {
		if !r.stale[list.capability] {
			continue
		}
		before := l.catalog.Load()
		after := *before
		err = errors.Join(err, l.read(ctx, list, &after))
		if !slices.EqualFunc(*list.in(before), *list.in(&after), bytes.Equal) {
			l.catalog.Store(&after)
		}
	}
	return err
}

func (l *lists) read(ctx context.Context, list listing, into *gateway.Catalog) error {
	// Servers written by hand often declare nothing, and have tools all the same.
	if l.declared[list.capability] == nil && (len(l.declared) > 0 || list.capability != "tools") {
		return nil
	}
	items, err := l.pages(ctx, list)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", list.method, err)
	}
	*list.in(into) = items
	return nil
}

// pages follows cursors until they end or lead nowhere new. It stops one item
// past the limit, so that the gateway can tell that the limit was passed.
func (l *lists) pages(ctx context.Context, list listing) (items [][]byte, _ error) {
	seen, params := map[string]bool{}, []byte("{}")
	for idle, size := 0, 0; idle < maxIdlePages; idle++ {
		result, err := l.conn.request(ctx, request{method: list.method, params: params})
		if err != nil {
			return nil, err
		}
		if size += len(result); size > gateway.MaxMessageBytes {
			return nil, gateway.ErrTooLarge
		}
		var page map[string]jsontext.Value
		if json.Unmarshal(result, &page, lenient) != nil {
			return nil, errors.New("the result is not an object")
		}
		for item := range elements(page[list.key]) {
			if !seen[string(item)] {
				items, seen[string(item)], idle = append(items, item.Clone()), true, -1
			}
			if len(items) > list.limit {
				return items, nil
			}
		}
		if jsonrpc.String(page["nextCursor"]) == "" {
			break
		}
		params = withMember([]byte("{}"), "cursor", page["nextCursor"])
	}
	return items, nil
}

// elements gives those of a JSON array one at a time, each valid until the next.
func elements(array []byte) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		in := jsontext.NewDecoder(bytes.NewBuffer(array), lenient)
		if open, err := in.ReadToken(); err != nil || open.Kind() != '[' {
			return
		}
		for in.PeekKind() != ']' {
			if item, err := in.ReadValue(); err != nil || !yield(item) {
				return
			}
		}
	}
}
