//go:build unix

package browser_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/browser"
	"github.com/toolweir/toolweir/internal/permit"
)

// own gives a browser for this test alone, and the path that starts it.
func own(t *testing.T, flags string, change func(*browser.Options)) (*browser.Browser, string) {
	o := options()
	o.Path = wrapper(t.TempDir(), flags)
	if change != nil {
		change(&o)
	}
	b := browser.New(o)
	t.Cleanup(b.Close)
	return b, o.Path
}

// process is a row of ps.
type process struct {
	pid     int
	command string
}

func pidOf(t *testing.T, wrapper string) int {
	text, _ := os.ReadFile(wrapper + ".pid")
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

// processes lists the living processes of the browser that a wrapper last started.
func processes(t *testing.T, wrapper string) (found []process) {
	group := pidOf(t, wrapper)
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pgid=,pid=,stat=,args=").Output()
	if err != nil {
		t.Fatal("these tests need ps: ", err)
	}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); f[0] == strconv.Itoa(group) && f[2][0] != 'Z' {
			pid, _ := strconv.Atoi(f[1])
			found = append(found, process{pid, strings.Join(f[3:], " ")})
		}
	}
	return found
}

func profileOf(t *testing.T, wrapper string) string {
	_, rest, _ := strings.Cut(processes(t, wrapper)[0].command, "--user-data-dir=")
	dir, _, _ := strings.Cut(rest, " ")
	if !exists(dir) {
		t.Fatalf("no profile at %q", dir)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestACrashEndsCallsAndALaterPageWorks(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": `<script>tool("ping", () => "pong"); tool("hang", a => { fetch("/" + a.n); return new Promise(() => {}) })</script>`})
	b, path := own(t, "", nil)
	for _, victim := range []string{"renderer", "user-data-dir"} { // the tab, and then every process
		p := newTab(t, b, &guard{})
		p.mustVisit(s.URL + "/")
		ended, spec := make(chan error), p.spec("hang", fmt.Sprintf(`{"n":%q}`, victim))
		go func() {
			_, err := p.run(spec)
			ended <- err
		}()
		eventually(t, "the call to start", func() bool { return s.has(victim) })
		for _, proc := range processes(t, path) {
			if strings.Contains(proc.command, "--type="+victim) || strings.Contains(proc.command, "--"+victim+"=") {
				_ = syscall.Kill(proc.pid, syscall.SIGKILL)
			}
		}
		if err := <-ended; !strings.Contains(explanation(err), "during the call") || errors.Is(err, gateway.ErrNotSent) {
			t.Errorf("killing %s: the call gave %v", victim, err)
		}
		eventually(t, "the page to be gone", func() bool { return p.State().Gone })
		if _, err := p.run(spec); !errors.Is(err, gateway.ErrNotSent) {
			t.Errorf("a call on a dead page gave %v", err)
		}
	}
	eventually(t, "the browser to end", func() bool { return len(processes(t, path)) == 0 })
	p := newTab(t, b, &guard{})
	p.mustVisit(s.URL + "/")
	equal(t, "after a restart", p.write("ping"), "pong")

	// A frozen browser holds up neither a call nor the end of the gateway.
	profile := profileOf(t, path)
	_ = syscall.Kill(pidOf(t, path), syscall.SIGSTOP)
	ctx, cancel := context.WithTimeout(p.ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := p.Call(ctx, permit.ForCall(p.spec("ping", fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 1<<20))))); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a call to a frozen browser gave %v", err)
	}
	b.Close()
	eventually(t, "the browser to end", func() bool { return len(processes(t, path)) == 0 })
	equal(t, "the profile is left", exists(profile), false)
}

const childVariable = "BROWSER_TEST_CHILD"

// runChild stands in for a gateway that is about to be killed.
func runChild() {
	version, err := browser.New(browser.Options{Path: os.Getenv(childVariable), Resolver: internet, Dialer: internet}).Probe(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(version)
	time.Sleep(patience)
	os.Exit(1)
}

func TestTheBrowserEndsWithAKilledGateway(t *testing.T) {
	t.Parallel()
	path := wrapper(t.TempDir(), "")
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+path), os.Stderr
	out, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	if version, err := bufio.NewReader(out).ReadString('\n'); err != nil || !strings.Contains(version, "/") {
		t.Fatalf("the probe gave %q and %v", version, err)
	}
	profile := profileOf(t, path)
	equal(t, "the sandbox is off", strings.Contains(processes(t, path)[0].command, "--no-sandbox"), os.Geteuid() == 0)
	_ = child.Process.Kill()
	_ = child.Wait()
	eventually(t, "the browser to end", func() bool { return len(processes(t, path)) == 0 })

	long := time.Now().Add(-time.Hour)
	_ = os.Chtimes(profile, long, long)
	next, _ := own(t, "", nil)
	newTab(t, next, &guard{})
	eventually(t, "the next start to sweep the profile away", func() bool { return !exists(profile) })
}

func TestTheBrowserStartsUnderALongTemporaryFolder(t *testing.T) {
	b, _ := own(t, "", nil)
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 100))
	if err := os.Mkdir(long, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	newTab(t, b, &guard{})
}

func TestAnUnusableBrowserIsExplained(t *testing.T) {
	t.Parallel()
	without, _ := own(t, "--enable-features= --disable-features=WebMCP", nil)
	for want, b := range map[string]*browser.Browser{
		"has no WebMCP":  without,
		"did not start":  browser.New(browser.Options{Path: filepath.Join(t.TempDir(), "missing")}),
		"browser did no": browser.New(browser.Options{Path: "false"}),
		"did not answer": browser.New(browser.Options{Attach: serve(t, nil).URL}),
	} {
		if _, err := b.NewPage(t.Context(), &guard{}); !strings.Contains(explanation(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheBrowserAsksForNothingOfItsOwn(t *testing.T) {
	t.Parallel()
	s := serveAs(t, "https://quiet.test", routes{"/": `<html lang=fr><form><input name=email autocomplete=email><input type=password>
		<input name=city><input name=zip><textarea spellcheck>bonjuor</textarea></form><script>tool("wait", () => sleep(2000))</script>`})
	var hosts record
	openWith(t, s, &guard{connect: func(host string, _ netip.Addr) error {
		hosts.add(host)
		return nil
	}}).write("wait")
	equal(t, "connections", fmt.Sprint(hosts.with("")), fmt.Sprint(hosts.with("quiet.test")))
}

func TestAPageCannotStartAnotherProgram(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, opener := range []string{"xdg-open", "xdg-email"} {
		_ = os.WriteFile(filepath.Join(dir, opener), fmt.Appendf(nil, "#!/bin/sh\necho \"$@\" >> %s/opened\n", dir), 0o700)
	}
	s := serve(t, routes{"/mail": redirect("mailto:redirect@b.test", 302), "/": `<body><script>
		tool("go", async ({to}) => { document.body.appendChild(document.createElement("iframe")).src = to; await sleep(300); open(to); await sleep(300); location = to; await sleep(300) })</script>`})
	for _, to := range []string{"mailto:direct@b.test", "/mail"} {
		b, _ := own(t, "", func(o *browser.Options) {
			script := filepath.Join(t.TempDir(), "with-openers")
			writeProgram(script, fmt.Sprintf("#!/bin/sh\nPATH=%s:$PATH exec %s \"$@\"\n", dir, o.Path))
			o.Path = script
		})
		p := newTab(t, b, &guard{open: []*site{s}})
		p.mustVisit(s.URL + "/")
		_, _ = p.run(p.spec("go", fmt.Sprintf(`{"to":%q}`, to)))
		equal(t, "address", p.State().URL, s.URL+"/")
	}
	opened, _ := os.ReadFile(filepath.Join(dir, "opened"))
	equal(t, "opened", string(opened), "")
}
