package mcpserver

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolweir/toolweir/gateway"
	"github.com/toolweir/toolweir/internal/jsonrpc"
	"github.com/toolweir/toolweir/sanitize"
)

// maxClientName bounds a name that travels in every session id.
const maxClientName = 64

// client is what a client says of itself: once in initialize, or from 2026-07-28
// in every request.
type client struct {
	version, name string
	// elicits is whether it can show its user a form, and links whether also an address.
	elicits, links bool
}

func (c client) modern() bool { return mcp.IsModernProtocol(c.version) }

// peer is the other end of a request, as its transport knows it.
type peer struct {
	client
	session string
	// send carries a message that comes before the answer, and reply the answer.
	// send is nil where the client cannot receive a stream.
	send  func(jsonrpc.Message) error
	reply func(jsonrpc.Message)
}

// request is one message from the client, with the params that we act on.
type request struct {
	jsonrpc.Message
	peer
	// fault, if set, is the answer.
	fault  *jsonrpc.Error
	weight int64
	cancel context.CancelCauseFunc

	name, uri, state string
	// These are JSON, and nil where absent.
	arguments, responses, progressToken, requestID, notifications []byte
}

func (r *request) is(method mcp.MCPMethod) bool { return r.Method == string(method) }

func (r *request) exchange() exchange { return exchange{r.session, string(r.ID)} }

// subject is the tool, prompt or resource that the request is about.
func (r *request) subject() string {
	if r.is(mcp.MethodResourcesRead) {
		return r.uri
	}
	return r.name
}

func readRequest(data []byte, p peer) *request {
	r := &request{peer: p, weight: int64(max(len(data), minWeight))}
	if r.Message, r.fault = jsonrpc.Parse(data); r.fault != nil || r.Method == "" {
		return r
	}
	// A notification has no answer, even when its params are wrong.
	if fault := r.readParams(); r.ID != nil {
		r.fault = fault
	}
	return r
}

func (r *request) readParams() *jsonrpc.Error {
	params := r.Params
	if params == nil {
		params = []byte("{}")
	}
	// The limit is on the arguments, which lie one level down.
	if sanitize.Deeper(params, gateway.MaxJSONDepth+1) {
		return invalidParams("params are nested over the limit of %d levels", gateway.MaxJSONDepth)
	}
	var meta, version, info, capabilities []byte
	err := jsonrpc.Members(params, func(name, value []byte) error {
		if string(value) == "null" {
			return nil
		}
		switch string(name) {
		case "name":
			r.name = jsonrpc.String(value)
		case "uri":
			r.uri = jsonrpc.String(value)
		case "arguments":
			r.arguments = value
		case "requestState":
			r.state = jsonrpc.String(value)
		case "inputResponses":
			r.responses = value
		case "requestId":
			r.requestID = value
		case "notifications":
			r.notifications = value
		case "_meta":
			meta = value
		case "protocolVersion":
			version = value
		case "clientInfo":
			info = value
		case "capabilities":
			capabilities = value
		}
		return nil
	})
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalidParams("an object in params has a duplicate key, so it could be read in two ways")
	case err != nil:
		return invalidParams("params must be an object")
	case r.is(mcp.MethodInitialize):
		r.client = describe(mcp.NegotiateLegacyVersion(jsonrpc.String(version)), info, capabilities)
	}
	return r.readMeta(meta)
}

func (r *request) readMeta(meta []byte) *jsonrpc.Error {
	if meta == nil {
		return nil
	}
	var version string
	var info, capabilities []byte
	err := jsonrpc.Members(meta, func(name, value []byte) error {
		switch string(name) {
		case "progressToken":
			if kind := jsontext.Value(value).Kind(); kind == '"' || kind == '0' {
				r.progressToken = value
			}
		case mcp.MetaKeyProtocolVersion:
			version = jsonrpc.String(value)
		case mcp.MetaKeyClientInfo:
			info = value
		case mcp.MetaKeyClientCapabilities:
			capabilities = value
		}
		return nil
	})
	if err != nil {
		return invalidParams("_meta must be an object")
	}
	if !mcp.IsModernProtocol(version) {
		return nil
	}
	r.client = describe(version, info, capabilities)
	switch {
	case !mcp.IsValidProtocolVersion(version):
		return unsupportedVersion(version)
	case jsontext.Value(capabilities).Kind() != '{':
		return invalidParams("_meta must hold %s", mcp.MetaKeyClientCapabilities)
	}
	return nil
}

func describe(version string, info, capabilities []byte) client {
	name := jsonrpc.String(member(info, "name"))
	// A client that names no mode of elicitation has forms.
	modes := member(capabilities, "elicitation")
	links := member(modes, "url") != nil
	elicits := jsontext.Value(modes).Kind() == '{' && (member(modes, "form") != nil || !links)
	return client{version, name[:min(len(name), maxClientName)], elicits, links}
}

// member gives one value of a JSON object. It gives nil where that is absent or
// null, and for anything but an object without duplicate keys.
func member(object []byte, key string) (found []byte) {
	if object == nil {
		return nil
	}
	err := jsonrpc.Members(object, func(name, value []byte) error {
		if string(name) == key && string(value) != "null" {
			found = value
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return found
}

func invalidParams(format string, args ...any) *jsonrpc.Error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, format, args...)
}

func unsupportedVersion(version string) *jsonrpc.Error {
	e := mcp.UnsupportedProtocolVersionError{Version: version, Supported: mcp.ValidProtocolVersions}.JSONRPCError().Error
	return &jsonrpc.Error{Code: e.Code, Message: e.Message, Data: encode(e.Data)}
}

// readBatch gives the messages of a batch, or nil if data is not an array.
func readBatch(data []byte, c client) ([][]byte, *jsonrpc.Error) {
	if jsontext.Value(data).Kind() != '[' {
		return nil, nil
	}
	if c.version != mcp.ProtocolVersion20250326 {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "only MCP %s has batches: send one message at a time", mcp.ProtocolVersion20250326)
	}
	if batch := jsonrpc.Batch(data); batch != nil {
		return batch, nil
	}
	return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a batch must be a JSON array of 1 to %d messages", jsonrpc.MaxBatch)
}
