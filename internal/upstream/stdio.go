package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
)

// exitGrace is how long a child has to leave, at each step from asking to killing.
const exitGrace = time.Second

// stdio is a child process, with a message a line on its standard streams.
type stdio struct {
	conn   *conn
	family *family
	stdin  io.WriteCloser
	stderr tail
	// outbox keeps a child that has stopped reading from blocking its callers.
	outbox chan jsonrpc.Message
	exited chan struct{}
}

func startStdio(_ context.Context, c *conn, spec Spec) (transport, error) {
	t := &stdio{conn: c, outbox: make(chan jsonrpc.Message), exited: make(chan struct{})}
	cmd := exec.Command(findCommand(spec), spec.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = spec.Dir, environment(spec.Env), &t.stderr, exitGrace/4
	// Unlike StdoutPipe's, this pipe can still be drained after the child has exited.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	cmd.Stdout = childEnd
	if t.stdin, err = cmd.StdinPipe(); err == nil {
		t.family, err = startFamily(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, gateway.Explain("the server's command could not be started", err)
	}
	go t.write()
	go t.run(cmd, stdout)
	return t, nil
}

// run reads the child's messages until it ends, and ends the conn with the reason.
func (t *stdio) run(cmd *exec.Cmd, stdout *os.File) {
	defer close(t.exited)
	drained := make(chan struct{})
	go func() {
		_ = t.conn.read(jsonrpc.NewReader(stdout, gateway.MaxMessageBytes), nil)
		close(drained)
		if !within(exitGrace, t.exited) {
			t.conn.end(gateway.Explain("the server stopped", t.stderr.addTo(errors.New("it closed its standard output"))))
		}
	}()
	err := cmd.Wait()
	t.family.kill()
	within(exitGrace, drained)
	t.conn.end(gateway.Explain("the server stopped", t.stderr.addTo(cmp.Or(err, errors.New("exit status 0")))))
	go stdout.Close() // on Windows this waits for a read that is in progress
}

func (t *stdio) write() {
	out := jsonrpc.NewWriter(t.stdin)
	for {
		select {
		case <-t.conn.ctx.Done():
			return
		case m := <-t.outbox:
			// The exit status is the better reason, where one is coming.
			if err := out.Write(m); err != nil && !within(exitGrace, t.exited) {
				t.conn.end(gateway.Explain("the server stopped", t.stderr.addTo(err)))
			}
		}
	}
}

func (t *stdio) begin(x *exchange) error { return t.send(x.ctx, x.message) }

func (t *stdio) send(ctx context.Context, m jsonrpc.Message) error {
	select {
	case t.outbox <- m:
		return nil
	case <-ctx.Done():
		return gateway.Explain("the server is not reading its input", ctx.Err())
	case <-t.conn.ctx.Done():
		return context.Cause(t.conn.ctx)
	}
}

func (t *stdio) listen() {}

func (t *stdio) close() {
	go t.stdin.Close()
	if within(exitGrace/2, t.exited) {
		return
	}
	t.family.terminate()
	if !within(exitGrace, t.exited) {
		t.family.kill()
		<-t.exited
	}
}

func within(d time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(d):
		return false
	}
}

// tail keeps the end of a child's standard error.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-maxQuoted):]...)
	t.text = t.text[max(0, len(t.text)-maxQuoted):]
	return len(p), nil
}

func (t *tail) addTo(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := strings.TrimSpace(string(t.text)); text != "" {
		return fmt.Errorf("%w; its last output: %s", err, quote(text))
	}
	return err
}
