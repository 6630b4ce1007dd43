// Package doctor tries each part of a set-up for real, and says how to mend what fails.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/plural"
	"github.com/toolweir/toolweir/sanitize"
)

// checkTimeout is longer than a server's default time to start.
const checkTimeout = 2 * time.Minute

type status int

const (
	failed status = iota
	warned
	passed
)

// result is what a check found. fix says what to do, unless it passed.
type result struct {
	status            status
	name, detail, fix string
}

type check func(context.Context) []result

func one(s status, name, detail, fix string) []result { return []result{{s, name, detail, fix}} }

// Doctor checks one set-up.
type Doctor struct {
	// Load gives the config.
	Load func() (*config.Config, error)
	// NewBrowser gives the browser that a gateway with that config would use.
	NewBrowser func(*config.Config) Browser
	Out        io.Writer
	Colour     bool
}

// Run makes the checks side by side, and prints their results in order. It
// reports whether none failed.
func (d Doctor) Run(ctx context.Context) bool {
	cfg, found := checkConfig(d.Load)
	failures := d.print(found)
	checks := append([]check{storeCheck(cfg), browserCheck(cfg, d.NewBrowser(cfg))}, serverChecks(cfg, "")...)
	checks = append(append(checks, judgeChecks(cfg)...), clientChecks()...)

	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	results := make([]chan []result, len(checks))
	for i, run := range checks {
		results[i] = make(chan []result, 1)
		go func() { results[i] <- run(ctx) }()
	}
	for _, next := range results {
		failures += d.print(<-next)
	}
	if failures == 0 {
		fmt.Fprintln(d.Out, "\nNo check failed.")
	} else {
		fmt.Fprintf(d.Out, "\n%s failed.\n", plural.Of(failures, "check"))
	}
	return failures == 0
}

func (d Doctor) print(results []result) (failures int) {
	for _, r := range results {
		label := [...]string{failed: "FAIL", warned: "warn", passed: "ok  "}[r.status]
		if d.Colour {
			label = [...]string{failed: "\x1b[1;31m", warned: "\x1b[33m", passed: "\x1b[32m"}[r.status] + label + "\x1b[0m"
		}
		lines := strings.Split(strings.TrimSpace(r.detail), "\n")
		if r.fix != "" {
			lines = append(lines, "Fix: "+r.fix)
		}
		fmt.Fprintf(d.Out, "%s  %-10s  %s\n", label, r.name, sanitize.Visible(lines[0]))
		for _, line := range lines[1:] {
			fmt.Fprintf(d.Out, "%18s%s\n", "", sanitize.Visible(strings.TrimSpace(line)))
		}
		if r.status == failed {
			failures++
		}
	}
	return failures
}
