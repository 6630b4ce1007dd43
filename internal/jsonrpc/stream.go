package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
)

// bufferSize is the capacity of a pipe, so that one read empties it.
const bufferSize = 64 << 10

// longLine is a size at which one line outweighs the rest of the heap.
const longLine = 4 << 20

// TooLarge is the error for a line that was skipped. The reader can go on.
type TooLarge struct {
	// Message holds the ID and Method, where they could be made out.
	Message Message
	Size    int
	// Limit is 0 if the line was within it, and was skipped as unwanted.
	Limit int
}

func (e *TooLarge) Error() string {
	if e.Limit == 0 {
		return fmt.Sprintf("the message of %d bytes was not kept", e.Size)
	}
	return fmt.Sprintf("the message is over the limit of %d MiB", e.Limit>>20)
}

// Reader reads a message a line, in memory bounded by its limit.
type Reader struct {
	// Unwanted, if set, is shown the pieces of a line each time that it has grown
	// by a MiB. If it gives true, the line is skipped. It must not keep them.
	Unwanted func(pieces [][]byte, size int) bool

	in    *bufio.Reader
	limit int
}

// NewReader reads lines of at most limit bytes, line ending aside.
func NewReader(r io.Reader, limit int) *Reader {
	// Hiding r's type keeps bufio from adopting a larger buffer of r's own.
	return &Reader{in: bufio.NewReaderSize(struct{ io.Reader }{r}, bufferSize), limit: limit}
}

// Next gives the next line that is not blank, trimmed, in a slice that the caller
// may keep. The error is a [*TooLarge], io.EOF, or the underlying reader's.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if line = Trim(line); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// spare holds the pieces of long lines for reuse, so that one which is skipped leaves no garbage.
var spare = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (r *Reader) line() ([]byte, error) {
	// Pieces are joined once, which takes less memory than a growing slice.
	var pieces [][]byte
	defer func() {
		for _, piece := range pieces {
			spare.Put((*[bufferSize]byte)(piece))
		}
	}()
	for size := 0; ; {
		last, err := r.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if size+len(bytes.TrimRight(last, "\r\n")) > r.limit {
			return nil, r.skip(append(pieces, last), more)
		}
		if !more {
			if size >= longLine {
				runtime.GC() // left to itself, the collector would make room for several such lines
			}
			return bytes.Join(append(pieces, last), nil), err
		}
		pieces = append(pieces, append(spare.Get().(*[bufferSize]byte)[:0], last...))
		if size += bufferSize; size%(1<<20) == 0 && r.Unwanted != nil && r.Unwanted(pieces, size) {
			return nil, r.skip(pieces, more)
		}
	}
}

func (r *Reader) skip(read [][]byte, more bool) error {
	var s skimmer
	for _, piece := range read {
		s.feed(piece)
	}
	for more {
		piece, err := r.in.ReadSlice('\n')
		s.feed(piece)
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	skipped := &TooLarge{Message: s.message(), Size: s.size}
	if s.size > r.limit {
		skipped.Limit = r.limit
	}
	return skipped
}

// Trim drops a byte order mark, and white space, from around a message.
func Trim(data []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
}

// Writer writes a message a line, each in one write. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	out io.Writer
	buf []byte
}

// NewWriter writes to w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: w} }

// Write sends one message.
func (w *Writer) Write(m Message) error { return w.write(m.Append) }

// WriteBatch sends messages as one array.
func (w *Writer) WriteBatch(batch []Message) error {
	return w.write(func(dst []byte) []byte { return AppendBatch(dst, batch) })
}

func (w *Writer) write(encode func([]byte) []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	line := append(encode(w.buf[:0]), '\n')
	if cap(line) <= 4*bufferSize {
		w.buf = line
	}
	_, err := w.out.Write(line)
	return err
}

// AppendBatch adds messages to dst as one array.
func AppendBatch(dst []byte, batch []Message) []byte {
	dst = append(dst, '[')
	for i, m := range batch {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = m.Append(dst)
	}
	return append(dst, ']')
}
