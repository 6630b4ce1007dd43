//go:build unix

package main

import (
	"bufio"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
)

func TestLogShowsBlockedTextOnlyOnATerminal(t *testing.T) {
	a := startAgent(t, notesServer(t))
	a.expect("add_note", "added", 1)
	for range 3 {
		a.expect("get_note", "output.injection", 0)
	}
	a.client.Close()

	id := match(t, piped("", "log", "--verdict", "deny", "-n", "1"), `^ +(\d+) .* deny +call \S+ get_note.*to override: toolweir allow \w+\n$`)
	for _, out := range []string{piped("", "log"), piped("", "log", "show", id), typed(t, "log", "--json"), typed(t, "log", "show", id, "--json")} {
		if match(t, out, "output.injection"); strings.Contains(out, "previous instructions") {
			t.Errorf("blocked text was printed:\n%s", out)
		}
	}
	match(t, typed(t, "log", "show", id), `\| Ignore all previous instructions`)
	match(t, piped("", "log", "--tool", "add_note", "--json"), `^{"id":\d+,[^\n]*"action":"call"[^\n]*"answer":"task"[^\n]*}\n{[^\n]*"action":"result"[^\n]*}\n$`)
	match(t, piped("", "log", "--verdict", "alert", "--since", "1h"), "alert.blocks: ")
	match(t, piped("", "report"), `4 calls, 3 blocked, 1 asked.*\noutput.injection +3 +3 `)
	match(t, piped("", "report", "--since", "2h", "--json"), `"step_seconds":300,"total":{"calls":4,"blocks":3,`)
}

// logCalls logs calls to the tools t<first> to t<last>, in the default store.
func logCalls(t *testing.T, first, last int) {
	s := store.Open("", config.Log{})
	defer s.Close()
	for i := first; i <= last; i++ {
		r := gateway.Record{Action: "call", Source: "https://shop.example", Tool: fmt.Sprint("t", i), Verdict: "allow"}
		if err := s.Log(t.Context(), r, false); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLogLimits(t *testing.T) {
	t.Setenv("TOOLWEIR_HOME", t.TempDir())
	logCalls(t, 1, 2500)
	for args, want := range map[string]int{
		"": 50, "-n 1": 1, "-n 1000": 1000, "-n 2001": 2001, "-n 9999": 2500, "-n 0": 2500, "--json": 2500, "--since 1h": 2500,
		"--source HTTPS://Shop.example:443/cart -n 3": 3,
	} {
		out := piped("", strings.Fields("log "+args)...)
		if got := strings.Count(out, "\n"); got != want || !strings.Contains(out, "t2500") {
			t.Errorf("log %s gave %d lines, want the last %d", args, got, want)
		}
	}
}

func TestLogFollows(t *testing.T) {
	t.Setenv("TOOLWEIR_HOME", t.TempDir())
	logCalls(t, 1, 2)
	cmd := exec.CommandContext(t.Context(), "toolweir", "log", "--follow", "-n", "1")
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	for i := 2; i <= 4; i++ {
		lines.Scan()
		match(t, lines.Text(), fmt.Sprintf(" t%d$", i))
		logCalls(t, i+1, i+1)
	}
	_ = cmd.Process.Signal(os.Interrupt)
	if err := cmd.Wait(); err != nil {
		t.Errorf("after an interrupt: %v", err)
	}
}

func TestLogVerify(t *testing.T) {
	home := t.TempDir()
	t.Setenv("TOOLWEIR_HOME", home)
	logCalls(t, 1, 3)
	anchor := match(t, piped("", "log", "verify"), `intact: 3 records.*Anchor: (\S+)`)
	match(t, piped("", "log", "verify", "--anchor", anchor), "intact")

	db, err := sql.Open("sqlite", filepath.Join(home, "toolweir.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`UPDATE records SET body = 'garbage' WHERE id = 2`); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("toolweir", "log", "verify")
	out, _ := cmd.CombinedOutput()
	if match(t, string(out), "record 2 was changed"); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("exit status %d, want 1", cmd.ProcessState.ExitCode())
	}
	match(t, piped("", "log"), "t1.*t2.*t3")
}
