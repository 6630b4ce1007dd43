// Package audit reports on sites, servers and manifest files with the gateway's
// own checks. It reads definitions and pages, and never calls a tool.
//
// An audit gathers every target's sources, then judges them together, so that
// one source's tools can be compared with another's.
package audit

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
)

// atOnce is how many targets, or servers of one config, are read at a time.
const atOnce = 4

// Auditor holds what an audit may use, and how far it may go.
type Auditor struct {
	Browser gateway.Browser
	// Connect starts or dials a server, and gives what it offers.
	Connect func(ctx context.Context, name string, server config.Server) (*gateway.Catalog, error)
	Stdin   io.Reader

	Exceptions Exceptions
	// Lock, if set, holds the definitions that the targets should still have.
	Lock *Lock
	// Crawl is the most pages to load of each site, the first included.
	Crawl int
	// As says what a URL is: "site", "server", or "" to find out.
	As string
	// Start lets a client's config run its commands and read the environment.
	Start bool
	// Progress, if set, is told of each target that has been read.
	Progress func(done, total int, target string)
}

// Target is one thing to audit: a URL, a path, "-" for standard input, or, with
// Command set, a server to start under the name Name.
type Target struct {
	Name    string
	Command []string
}

// The kinds of source.
const (
	siteKind   = "site"
	serverKind = "server"
	fileKind   = "file"
)

// source is what was read from one origin, server or file.
type source struct {
	name, kind   string
	definitions  []definition
	instructions string
	// file is the text that definitions were read from, if there is one.
	file *file
	// unrelated means that the definitions are not one agent's tool list, so
	// their names are not compared.
	unrelated bool
	// findings are those that reading gave, such as a page's hidden text.
	findings []Finding
}

type definition struct {
	raw []byte
	// offset is where raw starts in the source's file.
	offset int
	// page is the address at which a site registered it.
	page string
}

// haul is all that one target gave. A target may fail in part.
type haul struct {
	sources  []*source
	failures []Failure
}

func failed(target string, err error) haul {
	return haul{failures: []Failure{{target, err.Error()}}}
}

// gatherAll reads n things, a few at a time, and keeps their order.
func gatherAll(n int, read func(i int) haul) (all haul) {
	hauls := make([]haul, n)
	var g errgroup.Group
	g.SetLimit(atOnce)
	for i := range n {
		g.Go(func() error {
			hauls[i] = read(i)
			return nil
		})
	}
	_ = g.Wait() // failures travel in the hauls
	for _, h := range hauls {
		all.sources = append(all.sources, h.sources...)
		all.failures = append(all.failures, h.failures...)
	}
	return all
}

// Run audits the targets. One that cannot be read is in the report's Errors.
func (a *Auditor) Run(ctx context.Context, targets ...Target) *Report {
	var mu sync.Mutex
	var done int
	return a.judge(gatherAll(len(targets), func(i int) haul {
		h := a.gather(ctx, targets[i])
		if a.Progress != nil {
			mu.Lock()
			defer mu.Unlock()
			done++
			a.Progress(done, len(targets), displayName(targets[i].Name))
		}
		return h
	}))
}

func (a *Auditor) gather(ctx context.Context, t Target) haul {
	switch {
	case ctx.Err() != nil:
		return failed(displayName(t.Name), ctx.Err())
	case len(t.Command) > 0:
		return a.server(ctx, t.Name, config.Server{Command: t.Command[0], Args: t.Command[1:]})
	case isURL(t.Name):
		return a.address(ctx, t.Name)
	case t.Name == "-":
		return a.stream(ctx, "stdin", a.Stdin)
	}
	return a.path(ctx, t.Name)
}

// Manifests audits a document of tool definitions, under the given source name.
// It starts nothing and uses no network, whatever the document holds.
func Manifests(name string, doc []byte, exceptions Exceptions) (*Report, error) {
	s, err := readManifests(name, doc)
	if err != nil {
		return nil, err
	}
	return (&Auditor{Exceptions: exceptions}).judge(haul{sources: []*source{s}}), nil
}
