//go:build unix

package clients

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/toolweir/toolweir/internal/auth"
	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
)

func TestTheFirstTokenIsIssuedAndCanBeRevoked(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.env = append(h.env, "TOOLWEIR_TOKEN=")
	s := h.serve()
	first := s.await(`twr_\w+`)[0]
	status := func(token string) int {
		status, _ := s.fetch(http.MethodPost, "/v1/scan", token, `{"text":"Good tea."}`)
		return status
	}
	if status(first) != http.StatusOK || status("") != http.StatusUnauthorized {
		t.Errorf("the issued token gives %d, and none %d", status(first), status(""))
	}
	contains(t, h.run("", toolweir, "token", "list"), "default", "agent", "never")
	h.run("", toolweir, "token", "revoke", "default")
	if got := status(first); got != http.StatusUnauthorized {
		t.Errorf("a revoked token gives %d", got)
	}
	out, _ := h.command(toolweir, "token", "issue", "sly", "--approver").CombinedOutput()
	contains(t, string(out), "needs a terminal")
}

func TestReload(t *testing.T) {
	t.Parallel()
	servers := object{"notes": notesServer()}
	s := newHome(t).configure(object{"mcpServers": servers}).serve()
	a := newAgent(t, s.url(), token)
	reload := func(config object, says, gives string) {
		t.Helper()
		s.configure(config)
		_ = s.cmd.Process.Signal(syscall.SIGHUP)
		s.await(says)
		a.expect("notes__fill", object{"bytes": 20_000}, "", gives)
	}
	reload(object{"mcpServers": servers, "max_output_tokens": 1000, "sitez": 1}, `keeping the old config: .*sitez`, "The kettle")
	reload(object{"max_output_tokens": 1000}, `keeping the old config: a change to mcpServers needs a restart`, "The kettle")
	reload(object{"mcpServers": servers, "max_output_tokens": 1000}, `reloaded`, `"isError":true`)
}

func TestCredentialsShareNothing(t *testing.T) {
	t.Parallel()
	site, h := shop(t), newHome(t)
	s := h.serve("--site", site)
	first, second := newAgent(t, s.url(), h.issue("first")), newAgent(t, s.url(), h.issue("second"))
	add := object{"site": site, "tool": "add_to_basket", "arguments": object{"tea": "sencha"}}
	basket := object{"site": site, "tool": "show_basket"}

	first.expect("open_site", object{"url": site}, "", "add_to_basket")
	first.expect("call_site_tool", add, "task", "holds 1")
	second.expect("open_site", object{"url": site}, "", "add_to_basket")
	second.expect("call_site_tool", basket, "", `\"items\":[],\"cookie\":\"\"`)
	second.expect("call_site_tool", add, "once", "holds 1")
	second.expect("call_site_tool", object{"site": site, "tool": "read_reviews"}, "", `"isError":true`)
	first.expect("call_site_tool", add, "", "holds 2")
	first.expect("call_site_tool", basket, "", "tea=sencha")
}

func TestOnlyAnApproverAnswersForAClientWithoutForms(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	database, opened := filepath.Join(h.dir, "team.db"), filepath.Join(h.dir, "opened")
	opener := h.write("opener", []byte("#!/bin/sh\ntouch '"+opened+"'\n"))
	if err := os.Chmod(opener, 0o700); err != nil {
		t.Fatal(err)
	}
	h.env = append(h.env, "BROWSER="+opener)
	s := h.configure(object{"store": database}).serve(wrapping("testdata/notes.json")...)
	// The command would need a terminal.
	shared := store.Open(database, config.Log{})
	defer shared.Close()
	approver := must(auth.NewTokens(shared, "").Issue(t.Context(), auth.Token{Name: "reviewer", Role: auth.Approver}, 0))

	a := newAgent(t, s.url(), token)
	a.session = ""
	a.exchange(strings.NewReader(strings.Replace(hello, `"elicitation":{}`, "", 1)), nil)
	reply := make(chan string, 1)
	go func() {
		_, text := a.exchange(strings.NewReader(call(1, "save_note", `{"text":"Buy more tea."}`)), nil)
		reply <- text
	}()
	var answer string
	eventually(t, "the question to reach the console", func() bool {
		_, page := s.fetch(http.MethodGet, "/console/approvals", approver, "")
		answer = regexp.MustCompile(`answer\?id=[\w-]+`).FindString(page)
		return answer != ""
	})
	for _, c := range []struct {
		token  string
		status int
	}{{"", http.StatusUnauthorized}, {token, http.StatusForbidden}, {approver, http.StatusOK}} {
		if status, text := s.fetch(http.MethodPost, "/console/"+answer, c.token, "decision=once"); status != c.status {
			t.Fatalf("answering with %q gave %d: %s", c.token, status, text)
		}
	}
	contains(t, <-reply, "Buy more tea.")
	if _, err := os.Stat(opened); err == nil {
		t.Error("a page was opened on the server")
	}
}

func TestAPipelineGetsItsAnswers(t *testing.T) {
	t.Parallel()
	input := "\ufeff" + hello + "\r\n\r\n" + call(1, "echo", `{"text":"Last orders."}`)
	out := newHome(t).run(input, append([]string{toolweir, "serve"}, wrapping("testdata/notes.json")...)...)
	contains(t, out, `"id":0,"result"`, "Last orders.")
}
