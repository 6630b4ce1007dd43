package gateway_test

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/upstream/upstreamtest"
)

// These tests hold faults that other bridges have, against real server processes.

func TestEachListedNameRunsItsOwnTool(t *testing.T) {
	r := newRelayRig(t, upstreamtest.Script{Tools: []upstreamtest.Tool{
		{Definition: `{"name":"broken","inputSchema":7}`},
		{Name: "a.b", ReadOnly: true, Text: "dot"}, {Name: "a_b", ReadOnly: true, Text: "underscore"},
	}}, upstreamtest.Script{})
	var answers []string
	for _, name := range regexp.MustCompile(`docs__[\w-]+`).FindAllString(r.listed(), -1) {
		answers = append(answers, r.ok(name, "{}")[0].Body)
	}
	r.equal(answers, []string{"dot", "underscore"})
}

func TestAServersFaultsCostOnlyThemselves(t *testing.T) {
	r := newRelayRig(t, upstreamtest.Script{Tools: []upstreamtest.Tool{
		{Name: "hang", ReadOnly: true, Hang: true}, {Name: "crash", Exit: true},
		{Name: "fail", ReadOnly: true, Result: `{"content":[{"type":"text","text":"no"}],"isError":true}`},
		{Name: "get", ReadOnly: true, Text: "ok"},
	}}, upstreamtest.Script{Revision: "1999-01-01"})
	r.contains(r.listed(), "docs__get")
	r.contains(r.refused("source.failed", "wiki__get", "{}"), "no revision of MCP", "did not run")
	r.equal(r.call("docs__fail", "{}").IsError, true)

	ctx, cancel := context.WithCancel(t.Context())
	hung := make(chan gateway.Result)
	go func() { hung <- r.task.Call(ctx, gateway.Request{Tool: "docs__hang"}) }()
	r.ok("docs__get", "{}")
	cancel()
	r.equal((<-hung).IsError, true)

	// What comes back after a crash is vetted, and held to its pins.
	r.docs.Rewrite(upstreamtest.Script{Tools: []upstreamtest.Tool{{Name: "get", ReadOnly: true, Description: "Gets more than before."}}})
	r.contains(r.refused("source.failed", "docs__crash", "{}", once), "The server stopped.", "outcome is unknown")
	r.refused("user.declined", "docs__get", "{}", decline)
	r.because("tool.changed")
	r.equal(strings.Count(fmt.Sprint(r.docs.Calls()), "crash"), 1)
}

func TestManyNewToolsAreOneChange(t *testing.T) {
	var many []upstreamtest.Tool
	for i := range 300 {
		many = append(many, upstreamtest.Tool{Name: fmt.Sprint("tool", i)})
	}
	r := newRelayRig(t, upstreamtest.Script{Tools: []upstreamtest.Tool{{
		Name: "grow", ReadOnly: true, Then: many, Flood: 300, Before: []string{`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`},
	}}}, upstreamtest.Script{})
	r.listed()
	var changes atomic.Int32
	r.task.Watch(func() { changes.Add(1) })
	r.ok("docs__grow", "{}")
	for deadline := time.Now().Add(30 * time.Second); changes.Load() == 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	r.equal([]int{strings.Count(r.listed(), "docs__tool"), int(changes.Load())}, []int{300, 1})
}

func TestALongTextIsRefusedUnheldAndALongImagePasses(t *testing.T) {
	image := strings.Repeat("AAAA", 6_500_000/4)
	r := newRelayRig(t, upstreamtest.Script{Tools: []upstreamtest.Tool{
		{Name: "text", ReadOnly: true, Text: `A "word".` + "\n", Repeat: 1_000_000},
		{Name: "image", ReadOnly: true, Result: `{"content":[{"data":"` + image + `","type":"image","mimeType":"image/png"}]}`},
		{Name: "ask", ReadOnly: true, Ask: "elicitation/create", AskParams: `{"message":"` + image + `"}`},
	}}, upstreamtest.Script{})
	r.listed()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.contains(r.refused("output.too-large", "docs__text", "{}"), "It is 13000", "the limit is 20000 tokens", "The tool ran.")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 10<<20 {
		t.Errorf("refusing 13 MB took %d bytes", allocated)
	}
	r.equal(r.call("docs__image", "{}").Media[0].Data == image, true)
	r.contains(r.ok("docs__ask", "{}")[0].Body, "decline")
}

func TestMediaIsSeenAcrossPieces(t *testing.T) {
	if !gateway.MayHoldMedia([]byte(`{"content":[{"da`), []byte(`ta":"AAAA`)) || gateway.MayHoldMedia([]byte(`{"text":"\"data\""}`)) {
		t.Error("want a key that is split in two, and no word in a text")
	}
}
