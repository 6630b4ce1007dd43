package browser

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser/devtools"
	"github.com/toolweir/toolweir/origins"
)

// The probe's page is handed to the browser over DevTools, and touches no network.
const (
	probeHost = "probe.toolweir.invalid"
	probePage = `<script>document.modelContext.registerTool({name: "echo", description: "Echoes.", execute: ({text}) => text})</script>`
)

// Probe proves that WebMCP works, with a real call, and gives the browser's version.
func (b *Browser) Probe(ctx context.Context) (version string, err error) {
	p, err := b.newPage(ctx, probeGuard{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	var about struct {
		Product string `json:"product"`
	}
	if err := p.conn.Call(ctx, "", devtools.GetVersion, nil, &about); err != nil {
		return "", err
	}
	p.probing.Store(true)
	if err := p.visit(ctx, "https://"+probeHost+"/", nil); err != nil {
		return about.Product, err
	}
	tools := p.State().Tools
	if len(tools) == 0 {
		return about.Product, noWebMCP(nil)
	}
	const text = "1234567890123456789"
	out, err := p.call(ctx, toolCall{"echo", []byte(`{"text":"` + text + `"}`), tools[0].Definition, tools[0].Origin, tools[0].Document, true, nil})
	if err == nil && string(out.Body) != text {
		err = gateway.Explain("this browser's WebMCP is not one that the gateway can use; update the browser", fmt.Errorf("a tool that echoes %s gave %q", text, out.Body))
	}
	return about.Product, err
}

// probeGuard allows nothing.
type probeGuard struct{}

var errProbe = errors.New("the probe uses no network")

func (probeGuard) Navigate(context.Context, origins.Origin, string) error   { return errProbe }
func (probeGuard) Hold(context.Context, string, string) error               { return errProbe }
func (probeGuard) Filters(origins.Origin) bool                              { return false }
func (probeGuard) Load(_, _ origins.Origin, _ bool) error                   { return errProbe }
func (probeGuard) Connect(origins.Origin, string, uint16, netip.Addr) error { return errProbe }
