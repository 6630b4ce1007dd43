//go:build linux

package main

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sys/unix"

	"github.com/toolweir/toolweir/internal/config"
	"github.com/toolweir/toolweir/internal/store"
	"github.com/toolweir/toolweir/internal/store/storetest"
	"github.com/toolweir/toolweir/internal/upstream/upstreamtest"
)

// faultRig is a home whose config names one store and one server, whose tools need no approval.
type faultRig struct {
	*testing.T
	home, location string
	server         *upstreamtest.Server
	serial         atomic.Int64
}

func newFaultRig(t *testing.T, location string) *faultRig {
	r := &faultRig{T: t, home: t.TempDir(), location: location}
	if location == "" {
		r.location = filepath.Join(r.home, "toolweir.db")
	}
	r.server = upstreamtest.New(t, upstreamtest.Script{Tools: []upstreamtest.Tool{
		{Name: "look", ReadOnly: true, Text: "done"}, {Name: "note", Text: "done"}, {Name: "slow_note", Text: "done", Delay: time.Second},
	}})
	text, err := json.Marshal(map[string]any{"store": r.location, "mcpServers": map[string]any{
		"s": map[string]any{"command": r.server.Command, "args": r.server.Args, "tools": map[string]string{"*": "allow"}},
	}})
	r.must(err)
	r.must(os.WriteFile(filepath.Join(r.home, "toolweir.yaml"), text, 0o600))
	return r
}

func (r *faultRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// victim is a running gateway with a client.
type victim struct {
	*faultRig
	cmd    *exec.Cmd
	client *client.Client
}

// start runs a gateway, through the wrapper command if there is one.
func (r *faultRig) start(wrapper ...string) *victim {
	args := append(wrapper, "toolweir", "serve")
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "TOOLWEIR_HOME="+r.home)
	in, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	v := &victim{r, cmd, client.NewClient(transport.NewIO(out, in, nil))}
	r.Cleanup(v.kill)
	r.must(v.client.Start(context.Background()))
	_, err = v.client.Initialize(r.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: "2025-06-18"}})
	r.must(err)
	return v
}

func (v *victim) kill() {
	_ = v.cmd.Process.Kill()
	_, _ = v.cmd.Process.Wait()
	_ = v.client.Close()
}

// call gives the result's text, or the error's. No two calls have the same arguments.
func (v *victim) call(ctx context.Context, tool string) string {
	params := mcp.CallToolParams{Name: "s__" + tool, Arguments: map[string]int64{"n": v.serial.Add(1)}}
	result, err := v.client.CallTool(ctx, mcp.CallToolRequest{Params: params})
	if err != nil {
		return err.Error()
	}
	return mcp.GetTextFromContent(result.Content[0])
}

func (v *victim) expectWorking() {
	v.Helper()
	match(v.T, v.call(v.Context(), "note"), "\ndone\n")
	match(v.T, v.call(v.Context(), "look"), "\ndone\n")
}

// expectClosed checks that calls are refused before they reach the server.
func (v *victim) expectClosed() {
	v.Helper()
	before := len(v.server.Calls())
	match(v.T, v.call(v.Context(), "note"), `store\.failed.*did not run`)
	match(v.T, v.call(v.Context(), "look"), `store\.failed.*did not run`)
	if len(v.server.Calls()) != before {
		v.Fatal("a call reached the server without a record")
	}
}

func (r *faultRig) verify() (records int64) {
	r.Helper()
	s := store.Open(r.location, config.Log{})
	defer s.Close()
	v, err := s.Verify(r.Context())
	if err != nil || v.Faults != nil {
		r.Fatalf("the log does not verify: %v %v", err, v.Faults)
	}
	return v.Records
}

// expectWritesLogged checks that each write that the server got has exactly one record.
func (r *faultRig) expectWritesLogged() {
	r.Helper()
	s := store.Open(r.location, config.Log{})
	defer s.Close()
	calls, total := r.server.Calls(), r.verify()
	records, _, err := s.Newest(r.Context(), store.Filter{Action: "call", Verdict: "allow"}, int(total))
	r.must(err)
	logged, writes := map[upstreamtest.Call]int{}, 0
	for _, record := range records {
		logged[upstreamtest.Call{Tool: record.Tool, Arguments: record.Arguments}]++
	}
	for _, c := range calls {
		if c.Tool == "look" {
			continue
		}
		if writes++; logged[c] != 1 {
			r.Fatalf("%v has %d records", c, logged[c])
		}
	}
	if writes == 0 {
		r.Fatal("no write reached the server")
	}
	r.Logf("%d writes reached the server, each with its record; %d records verify", writes, total)
}

// killUnderLoad kills two gateways on one store, each at its own moment. With
// early, that may be while they are still opening it.
func (r *faultRig) killUnderLoad(random *rand.Rand, early bool) {
	var load sync.WaitGroup
	for range 2 {
		v, delay := r.start(), time.Duration(random.IntN(10_000))*time.Microsecond
		if !early {
			v.expectWorking()
			delay *= 15
		}
		ctx, stop := context.WithCancel(r.Context())
		for _, tool := range []string{"note", "note", "note", "look"} {
			load.Go(func() {
				for ctx.Err() == nil {
					if text := v.call(ctx, tool); strings.Contains(text, "toolweir refused") {
						r.Errorf("a call failed before the kill: %s", text)
						return
					}
				}
			})
		}
		load.Go(func() {
			time.Sleep(delay)
			v.kill()
			stop()
		})
	}
	load.Wait()
}

func (r *faultRig) surviveKills(kills int) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range kills / 2 {
		r.killUnderLoad(random, round%10 == 0)
		r.verify()
	}
	r.expectWritesLogged()
}

func TestKilledGatewaysLoseNoWrite(t *testing.T) { newFaultRig(t, "").surviveKills(8) }

func TestDatabaseKilledMidCall(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	r := newFaultRig(t, postgres.NewDatabase(t))
	v := r.start()
	v.expectWorking()
	underWay := make(chan string, 1)
	go func() { underWay <- v.call(t.Context(), "slow_note") }()
	for deadline := time.Now().Add(time.Minute); len(r.server.Calls()) < 3 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	postgres.Kill()
	match(t, <-underWay, `store\.failed.*The tool ran|\ndone\n`)
	v.expectClosed()

	postgres.Start(t)
	v.expectWorking()
	r.expectWritesLogged()
	s := store.Open(r.location, config.Log{})
	defer s.Close()
	if results, _, err := s.Newest(t.Context(), store.Filter{Action: "result", Tool: "slow_note"}, 2); err != nil || len(results) != 1 {
		t.Errorf("the result of the call under way has records %v, %v", results, err)
	}
}

// A limit on the size of files stands in for a full disk, as it needs no privilege.
func TestFullDisk(t *testing.T) {
	r := newFaultRig(t, "")
	v := r.start()
	v.expectWorking()
	var usual unix.Rlimit
	r.must(unix.Prlimit(v.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	r.must(unix.Prlimit(v.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: usual.Max}, nil))
	v.expectClosed()
	r.must(unix.Prlimit(v.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	v.expectWorking()
	r.expectWritesLogged()
}

func TestReadOnlyHome(t *testing.T) {
	var wrapper []string
	if os.Geteuid() == 0 {
		wrapper = []string{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"}
	}
	for _, used := range []bool{false, true} {
		t.Run(fmt.Sprint("used before: ", used), func(t *testing.T) {
			r := newFaultRig(t, "")
			if used {
				v := r.start()
				v.expectWorking()
				v.kill()
			}
			r.chmod(0o500)
			defer r.chmod(0o700)
			v := r.start(wrapper...)
			v.expectClosed()
			r.chmod(0o700)
			v.expectWorking()
			r.expectWritesLogged()
		})
	}
}

func (r *faultRig) chmod(mode fs.FileMode) {
	files, _ := filepath.Glob(filepath.Join(r.home, "toolweir.db*"))
	for _, path := range append(files, r.home) {
		r.must(os.Chmod(path, mode))
	}
}
