package sanitize

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply JSON may nest.
const MaxDepth = 128

// ErrTooDeep reports JSON that nests past [MaxDepth].
var ErrTooDeep = fmt.Errorf("JSON nests more than %d deep", MaxDepth)

// WalkJSON calls visit for every key and string in doc, in order, and returns
// visit's first error. It fails unless doc is one JSON value, in valid UTF-8,
// with no duplicate key and within [MaxDepth]; the strings before the fault have
// been visited by then.
//
// path makes the string's JSON Pointer, and works only during the call. A key
// has the pointer of its value.
func WalkJSON(doc []byte, visit func(path func() string, key bool, s string) error) error {
	w := newWalker(doc)
	defer w.release()
	dec := &w.dec
	path := func() string { return string(dec.StackPointer()) }

	for first := true; first || dec.StackDepth() > 0; first = false {
		if dec.PeekKind() != '"' {
			if _, err := dec.ReadToken(); err != nil {
				return invalidJSON(err)
			}
			if dec.StackDepth() > MaxDepth {
				return ErrTooDeep
			}
			continue
		}
		literal, err := dec.ReadValue()
		if err != nil {
			return invalidJSON(err)
		}
		parent, count := dec.StackIndex(dec.StackDepth())
		if err := visit(path, parent == '{' && count%2 == 1, w.unquote(literal)); err != nil {
			return err
		}
	}
	if rest := bytes.TrimLeft(doc[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return fmt.Errorf("invalid JSON: text after the value, at offset %d", len(doc)-len(rest))
	}
	return nil
}

// Deeper reports whether JSON nests more than limit deep. Duplicate keys and
// broken Unicode do not stop the count.
func Deeper(doc []byte, limit int) bool {
	if bytes.Count(doc, []byte("{"))+bytes.Count(doc, []byte("[")) <= limit {
		return false
	}
	w := newWalker(doc, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	defer w.release()
	for w.dec.StackDepth() <= limit {
		if _, err := w.dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// A walker is pooled with its buffers, since most documents are small.
type walker struct {
	in       bytes.Buffer // jsontext reads a bytes.Buffer in place
	dec      jsontext.Decoder
	unquoted []byte
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func newWalker(doc []byte, options ...jsontext.Options) *walker {
	w := walkers.Get().(*walker)
	w.in = *bytes.NewBuffer(doc)
	w.dec.Reset(&w.in, options...)
	return w
}

func (w *walker) unquote(literal []byte) string {
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	w.unquoted, _ = jsontext.AppendUnquote(w.unquoted[:0], literal) // the decoder has checked it
	return string(w.unquoted)
}

// release drops the document, so that the pool keeps no large one alive.
func (w *walker) release() {
	w.in = bytes.Buffer{}
	w.dec.Reset(&w.in)
	if cap(w.unquoted) > 64<<10 {
		w.unquoted = nil
	}
	walkers.Put(w)
}

func invalidJSON(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("invalid JSON: %w", err)
}
