// Package jsonrpc frames and parses JSON-RPC 2.0 for both sides of the gateway.
// Params and results stay the bytes that were sent, so nothing is rounded,
// reordered or copied.
package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The error codes that JSON-RPC defines.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// Error is a JSON-RPC error object.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Message is a request (Method and ID), a notification (Method alone) or a
// response (Result or Error). ID, Params and Result are JSON.
type Message struct {
	// ID is a string or a number, and nil where it is absent or null.
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  *Error
}

// Parse reads one message, whose fields then point into data. Params and Result
// are well formed, but may be deep, or hold duplicate keys or invalid UTF-8:
// see [Members]. With an error, the message holds whatever ID and
// Method could be made out, so that the right party can be told.
func Parse(data []byte) (Message, *Error) {
	m, err := parse(data)
	if err == nil {
		return m, nil
	}
	var s skimmer
	s.feed(data)
	if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) {
		return s.message(), Errorf(CodeParse, "the message is not valid JSON, or is nested too deeply, at byte %d", syntax.ByteOffset)
	}
	return s.message(), Errorf(CodeInvalidRequest, "the message is not JSON-RPC 2.0: %v", err)
}

func parse(data []byte) (Message, error) {
	var version, id, method, failure []byte
	var m Message
	err := members(data, lenient, func(name, value []byte) error {
		var field *[]byte
		switch string(name) {
		case "jsonrpc":
			field = &version
		case "id":
			field = &id
		case "method":
			field = &method
		case "params":
			field = &m.Params
		case "result":
			field = &m.Result
		case "error":
			field = &failure
		default:
			return nil
		}
		if *field != nil {
			return fmt.Errorf("it has the key %q twice", name)
		}
		*field = value
		return nil
	})
	if err != nil {
		return m, err
	}
	m.ID, m.Params, failure = unlessNull(id), unlessNull(m.Params), unlessNull(failure)
	m.Method = String(method)
	switch {
	case String(version) != "2.0":
		return m, errors.New(`"jsonrpc" must be "2.0"`)
	case m.ID != nil && !isID(m.ID), id != nil && m.ID == nil && method != nil:
		return m, errors.New(`"id" must be a string or a number`)
	case method != nil && m.Method == "":
		return m, errors.New(`"method" must be a name`)
	case method == nil && m.Result == nil && failure == nil:
		return m, errors.New("it has no method, result or error")
	case method != nil && (m.Result != nil || failure != nil):
		return m, errors.New("it is both a request and a response")
	case failure != nil:
		m.Result, m.Error = nil, new(Error)
		if json.Unmarshal(failure, m.Error, jsontext.AllowInvalidUTF8(true)) != nil {
			return m, errors.New(`"error" must hold a code and a message`)
		}
	}
	return m, nil
}

func unlessNull(value []byte) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

func isID(value []byte) bool {
	kind := jsontext.Value(value).Kind()
	return kind == '"' || kind == '0'
}

// MaxBatch is the most messages that a batch may hold.
const MaxBatch = 256

// Batch splits a JSON array into its elements. It gives nil for anything else,
// and for an array that is malformed, empty or longer than MaxBatch.
func Batch(data []byte) [][]byte {
	if jsontext.Value(data).Kind() != '[' {
		return nil
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	var elements [][]byte
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' && len(elements) <= MaxBatch {
		var value jsontext.Value
		value, err = d.ReadValue()
		elements = append(elements, value.Clone())
	}
	if err != nil || len(elements) > MaxBatch || !jsontext.Value(data).IsValid(lenient) {
		return nil
	}
	return elements
}

// Append adds the message to dst, on one line and without a line ending.
func (m Message) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	} else if m.Method == "" {
		dst = append(dst, `,"id":null`...)
	}
	switch {
	case m.Method != "":
		dst = AppendString(append(dst, `,"method":`...), m.Method)
		if m.Params != nil {
			dst = append(append(dst, `,"params":`...), m.Params...)
		}
	case m.Error != nil:
		dst = AppendString(fmt.Appendf(dst, `,"error":{"code":%d,"message":`, m.Error.Code), m.Error.Message)
		if m.Error.Data != nil {
			dst = append(append(dst, `,"data":`...), m.Error.Data...)
		}
		dst = append(dst, '}')
	default:
		dst = append(append(dst, `,"result":`...), m.Result...)
	}
	blank(dst[start:], '\n')
	blank(dst[start:], '\r')
	return append(dst, '}')
}

// blank turns each c into a space. In JSON, a line break can only be white space.
func blank(data []byte, c byte) {
	for i := bytes.IndexByte(data, c); i >= 0; i = bytes.IndexByte(data, c) {
		data[i], data = ' ', data[i+1:]
	}
}
