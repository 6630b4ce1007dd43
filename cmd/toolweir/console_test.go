//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// noisyBrowser sets BROWSER to a script that prints its address, and gives a
// function that waits for the nth one.
func noisyBrowser(t *testing.T) (opened func(n int) string) {
	script := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(script, []byte("#!/bin/sh\necho $1 | tee -a $0.log /dev/stderr\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BROWSER", script)
	return func(n int) string {
		t.Helper()
		for range 3000 {
			text, _ := os.ReadFile(script + ".log")
			if addresses := strings.Fields(string(text)); len(addresses) >= n {
				return addresses[n-1]
			}
			time.Sleep(20 * time.Millisecond)
		}
		t.Fatal("no browser was opened")
		return ""
	}
}

// dialogue is toolweir while it runs, with all that it has printed so far.
type dialogue struct {
	*testing.T
	in      io.Writer
	out     *bufio.Reader
	printed string
}

func startDialogue(t *testing.T, onTerminal bool, args ...string) *dialogue {
	cmd := exec.Command("toolweir", args...)
	var in io.Writer
	var out io.Reader
	var err error
	if onTerminal {
		var terminal *os.File
		terminal, err = pty.Start(cmd)
		in, out = terminal, terminal
	} else {
		in, _ = cmd.StdinPipe()
		out, _ = cmd.StdoutPipe()
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stuck := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		stuck.Stop()
	})
	return &dialogue{T: t, in: in, out: bufio.NewReader(out)}
}

// await reads lines until one matches, and gives the match.
func (d *dialogue) await(pattern string) string {
	d.Helper()
	for {
		line, err := d.out.ReadString('\n')
		d.printed += line
		if found := regexp.MustCompile(pattern).FindString(line); found != "" {
			return found
		} else if err != nil {
			d.Fatalf("%q never came:\n%s", pattern, d.printed)
		}
	}
}

// browse gives the status and body of a GET, or of a POST if there is a form.
func browse(t *testing.T, address string, form url.Values) string {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
	req, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := (&http.Client{Jar: jar}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body)
}

func TestAClientWithoutElicitationIsAnsweredOutsideIt(t *testing.T) {
	server, opened := notesServer(t), noisyBrowser(t)
	gateway := startDialogue(t, false, append([]string{"serve", "--"}, server.CommandLine()...)...)
	fmt.Fprintln(gateway.in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"add_note"}}` + "\n"

	fmt.Fprintf(gateway.in, call, 1)
	match(t, browse(t, opened(1), nil), "^200.*add_note")
	browse(t, opened(1), url.Values{"decision": {"once"}})
	gateway.await("added")

	fmt.Fprintf(gateway.in, call, 2)
	opened(2)
	match(t, piped("once\n", "approvals"), "needs a terminal")
	terminal := startDialogue(t, true, "approvals")
	terminal.await("asked at")
	fmt.Fprintln(terminal.in, "d")
	gateway.await("user.declined")
	match(t, typed(t, "approvals"), "No question is waiting")
	match(t, piped("", "log", "--verdict", "user"), "approve .*answer: once, by: approval page.*decline .*by: terminal")

	if told := gateway.printed + piped("", "log", "--json"); strings.Contains(told, filepath.Base(opened(1))) || len(server.Calls()) != 1 {
		t.Errorf("after %d calls, the agent could read:\n%s", len(server.Calls()), told)
	}
}

func TestTheConsoleLinkGoesOnlyToATerminalOrTheBrowser(t *testing.T) {
	notesServer(t)
	opened := noisyBrowser(t)
	match(t, piped("", "console", "--no-open"), "needs a terminal")
	link := startDialogue(t, true, "console", "--no-open").await(`http://\S+`)
	match(t, browse(t, link, nil), "^200.*No steps yet")

	fromAShell := startDialogue(t, false, "console")
	match(t, browse(t, fromAShell.await(`http://[\d.:]+\d`), nil), "^401")
	match(t, browse(t, opened(1), nil), "^200")
	match(t, browse(t, opened(1), nil), "^401")
}

func TestTheFirstTokenIsLoggedWithoutItsSecret(t *testing.T) {
	server := notesServer(t)
	issued := startDialogue(t, false, append([]string{"serve", "--http", "127.0.0.1:0", "--"}, server.CommandLine()...)...).await(`this once: \S+`)
	logged := piped("", "log", "--json", "--verdict", "user")
	match(t, logged, `"action":"issue"`)
	match(t, logged, `"default"`)
	if strings.Contains(logged, strings.TrimPrefix(issued, "this once: ")) {
		t.Errorf("the log holds the token: %s", logged)
	}
}

func TestAnApproverAnswersOnASharedGateway(t *testing.T) {
	server := notesServer(t)
	const agent = "an-agent-token-that-is-long-enough"
	t.Setenv("TOOLWEIR_TOKEN", agent)
	t.Setenv("BROWSER", "no-such-browser")
	approver := match(t, typed(t, "token", "issue", "boss", "--approver"), `[\w-]{30,}`)
	stranger := match(t, typed(t, "token", "issue", "bob", "--approver", "--for", "bobs-agent"), `[\w-]{30,}`)
	match(t, piped("", "token", "issue", "eve", "--approver", "--for", ""), "takes the name")
	address := startDialogue(t, false, append([]string{"serve", "--http", "127.0.0.1:0", "--"}, server.CommandLine()...)...).await(`127\.0\.0\.1:\d+`)

	result := make(chan string, 1)
	go func() {
		req, _ := http.NewRequest(http.MethodPost, "http://"+address+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add_note","_meta":{
			"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`))
		req.Header = http.Header{
			"Authorization": {"Bearer " + agent}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"add_note"},
		}
		var body []byte
		if response, err := http.DefaultClient.Do(req); err == nil {
			body, _ = io.ReadAll(response.Body)
			response.Body.Close()
		}
		result <- string(body)
	}()

	as := func(token string) string { return "http://me:" + token + "@" + address + "/console/" }
	page := ""
	for !strings.Contains(page, "Allow once") && len(result) == 0 {
		time.Sleep(50 * time.Millisecond)
		page = browse(t, as(approver)+"approvals", nil)
	}
	target := match(t, page, `action="(answer[^"]+)"`)
	match(t, browse(t, as(agent)+target, url.Values{"decision": {"always"}}), "^403")
	match(t, browse(t, as(stranger)+"approvals", nil), "Nothing is waiting")
	match(t, browse(t, as(stranger)+target, url.Values{"decision": {"decline"}}), "Nothing was done")
	browse(t, as(approver)+target, url.Values{"decision": {"once"}})
	match(t, <-result, "added")
	match(t, piped("", "log", "--owner", "env"), "approve .*by: approver boss")
}
