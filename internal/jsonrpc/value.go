package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	strict  = jsontext.AllowInvalidUTF8(true)
	lenient = json.JoinOptions(strict, jsontext.AllowDuplicateNames(true))
)

// A decoder reads a bytes.Buffer in place, without a copy.
type decoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Members calls visit with each name and value of a JSON object, and stops at
// its first error. A duplicate key at any depth gives [jsontext.ErrDuplicateName].
// The values point into object.
func Members(object []byte, visit func(name, value []byte) error) error {
	return members(object, strict, visit)
}

func members(object []byte, options jsontext.Options, visit func(name, value []byte) error) error {
	d := decoders.Get().(*decoder)
	d.input = *bytes.NewBuffer(object)
	d.Reset(&d.input, options)
	defer func() {
		d.input = bytes.Buffer{}
		d.Reset(&d.input)
		decoders.Put(d)
	}()
	// The decoder's own slices last only until its next read.
	next := func() ([]byte, error) {
		value, err := d.ReadValue()
		end := int(d.InputOffset())
		return object[end-len(value) : end : end], err
	}
	if d.PeekKind() != '{' {
		if _, err := next(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return errors.New("it is not an object")
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for d.PeekKind() != '}' {
		name, err := next()
		if err != nil {
			return err
		}
		value, err := next()
		if err != nil {
			return err
		}
		if err := visit(unquote(name), value); err != nil {
			return err
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if end := d.InputOffset(); len(bytes.TrimSpace(object[end:])) > 0 {
		return &jsontext.SyntacticError{ByteOffset: end, Err: errors.New("text after the object")}
	}
	return nil
}

// String gives the text of a well-formed JSON string, and "" for any other value.
func String(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	return string(unquote(value))
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // invalid UTF-8 becomes U+FFFD
	return text
}

// AppendString adds text to dst as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
