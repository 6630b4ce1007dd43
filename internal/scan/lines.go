package scan

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"unicode/utf8"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/internal/textfile"
)

// maxRowBytes leaves room for the escapes in a message of the largest size.
const maxRowBytes = 2 * gateway.MaxMessageBytes

// Tally sums up a stream.
type Tally struct {
	Rows, Flagged int
	// Bad counts the rows that could not be read. They are not among Flagged.
	Bad   int
	Worst rules.Severity
}

// batch is the whole lines that one read gave. Reading never waits to fill one,
// so a program that sends a row and waits gets its answer.
type batch struct {
	lines     []byte
	firstLine int
	// overlong means that the first line was too long, and is left empty.
	overlong bool

	done    chan struct{}
	answers []byte
	faults  []error
	tally   Tally
}

// Lines answers each row of r with one line on w, in order, using every core. A
// row that cannot be read gets a line too, and is passed to bad.
func Lines(ctx context.Context, r io.Reader, w io.Writer, bad func(error)) (Tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers := runtime.GOMAXPROCS(0)
	work, ordered := make(chan *batch, 4*workers), make(chan *batch, 4*workers)
	for range workers {
		go func() {
			for b := range work {
				b.judge()
			}
		}()
	}
	var readErr error
	go func() {
		defer close(work)
		defer close(ordered)
		readErr = split(r, func(b *batch) bool {
			select {
			case ordered <- b:
				work <- b
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	tally, err := writeAnswers(ctx, ordered, bufio.NewWriterSize(w, 64<<10), bad)
	if err != nil {
		return tally, err
	}
	return tally, errors.Join(readErr, ctx.Err())
}

func writeAnswers(ctx context.Context, ordered <-chan *batch, out *bufio.Writer, bad func(error)) (t Tally, err error) {
	for {
		if len(ordered) == 0 {
			if err := out.Flush(); err != nil {
				return t, err
			}
		}
		select {
		case <-ctx.Done():
			return t, errors.Join(ctx.Err(), out.Flush())
		case b, more := <-ordered:
			if !more {
				return t, out.Flush()
			}
			<-b.done
			if _, err := out.Write(b.answers); err != nil {
				return t, err
			}
			for _, fault := range b.faults {
				bad(fault)
			}
			t = Tally{t.Rows + b.tally.Rows, t.Flagged + b.tally.Flagged, t.Bad + len(b.faults), max(t.Worst, b.tally.Worst)}
		}
	}
}

// split cuts r into batches, until emit returns false.
func split(r io.Reader, emit func(*batch) bool) error {
	in := bufio.NewReader(r)
	first, err := in.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	// The decoder passes on 4 KB at a time, and ASCII opens no byte order mark.
	if r = in; first[0] >= utf8.RuneSelf {
		r = textfile.NewReader(in)
	}
	chunk := make([]byte, 64<<10)
	var partial []byte
	line, overlong := 1, false
	for {
		n, err := r.Read(chunk)
		fresh := chunk[:n]
		if errors.Is(err, io.EOF) {
			fresh = append(fresh, '\n')
		}
		if end := bytes.LastIndexByte(fresh, '\n') + 1; end > 0 {
			start := 0
			if overlong {
				start = bytes.IndexByte(fresh, '\n')
			}
			b := &batch{lines: append(partial, fresh[start:end]...), firstLine: line, overlong: overlong, done: make(chan struct{})}
			if !emit(b) {
				return nil
			}
			line += bytes.Count(fresh, []byte("\n"))
			partial, overlong, fresh = nil, false, fresh[end:]
		}
		if overlong = overlong || len(partial)+len(fresh) > maxRowBytes; overlong {
			partial = nil
		} else {
			partial = append(partial, fresh...)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (b *batch) judge() {
	defer close(b.done)
	number := b.firstLine
	if b.overlong {
		b.answer(number, Verdict{Flagged: true, Score: 1}, fmt.Errorf("the row is over %d MiB", maxRowBytes>>20))
	}
	for line := range bytes.Lines(b.lines) {
		// Files joined with cat keep their byte order marks.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			v, err := Row(line)
			b.answer(number, v, err)
		}
		number++
	}
}

func (b *batch) answer(line int, v Verdict, err error) {
	b.tally.Rows++
	b.tally.Worst = max(b.tally.Worst, rules.Worst(v.Findings))
	if err != nil {
		err = fmt.Errorf("line %d: %w", line, err)
		b.faults = append(b.faults, err)
	} else if v.Flagged {
		b.tally.Flagged++
	}
	b.answers = append(v.AppendJSON(b.answers, err), '\n')
}
