// Package upstream is the gateway's client of MCP servers, on stdio, Streamable
// HTTP or the older SSE transport, for revisions 2024-11-05 to 2026-07-28.
//
// A [Server] keeps one session alive. A session holds the handshake and the
// lists, its conn matches answers to requests, and a transport moves the bytes.
// Definitions and results are never decoded here, so they arrive as they were sent.
package upstream

import (
	"fmt"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
)

// Spec says how to reach one server: by Command, or by URL.
type Spec struct {
	// Name is the user's name for the server.
	Name string

	Command string
	Args    []string
	// Env adds to the few variables that a child inherits.
	Env map[string]string
	Dir string

	URL string
	// Headers go to the URL's origin alone.
	Headers map[string]string
	// Transport is "http", "sse", or "" to try them in that order.
	Transport string
	OAuth     config.OAuth

	// StartupTimeout bounds the handshake and the first listing; 0 is 30 s.
	StartupTimeout time.Duration
	// Report, if set, hears of each new way in which the server fails. The text
	// is one line, and safe to show in a terminal.
	Report func(problem string)

	// unusable is why the config entry could not be resolved.
	unusable error
}

// FromConfig gives the Spec of a config entry. An entry that cannot be used, as
// when it names a missing variable, gives a server that fails with that reason.
func FromConfig(name string, entry config.Server) Spec {
	entry, err := entry.Resolve()
	if err != nil {
		return Spec{Name: name, unusable: gateway.Explain("the server's entry in toolweir's config cannot be used", fmt.Errorf("mcpServers.%s: %w", name, err))}
	}
	spec := Spec{
		Name:    name,
		Command: entry.Command, Args: entry.Args, Env: entry.Env, Dir: entry.Cwd,
		URL: entry.URL, Headers: entry.Headers, Transport: entry.Type,
		StartupTimeout: entry.StartupTimeout,
	}
	if entry.OAuth != nil {
		spec.OAuth = *entry.OAuth
	}
	return spec
}
