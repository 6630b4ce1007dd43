package gateway

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/sanitize"
	"github.com/toolweir/toolweir/spotlight"
)

// maxMediaBytes bounds the base64 of all the images and sounds in one result.
const maxMediaBytes = 7 << 20

// mediaTypes are the formats that pass. SVG is text that nobody would have scanned.
var mediaTypes = []string{
	"image/png", "image/jpeg", "image/gif", "image/webp",
	"audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3", "audio/mp4", "audio/ogg", "audio/flac", "audio/webm",
}

var blockTypes = []string{"text", "image", "audio", "resource", "resource_link"}

// content is an Output taken apart. Nothing else of the output is kept.
type content struct {
	texts      []sanitize.Raw
	media      []Media
	mediaBytes int
	// dropped counts the parts that cannot be passed on.
	dropped int
	isError bool
}

// mcpResult and mcpBlock are the fields of an MCP result that we read.
type mcpResult struct {
	Content           mcpBlocks      `json:"content"`
	StructuredContent jsontext.Value `json:"structuredContent"`
	IsError           bool           `json:"isError"`
	Meta              jsontext.Value `json:"_meta"`
}

// mcpBlocks refuses to decode more than maxBlocks, since an empty one takes three
// bytes to send and fifty times that to hold.
type mcpBlocks []mcpBlock

const maxBlocks = 10_000

func (blocks *mcpBlocks) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if open, err := dec.ReadToken(); err != nil || open.Kind() == 'n' {
		return err
	} else if open.Kind() != '[' {
		return errors.New("content is not an array")
	}
	for *blocks = (mcpBlocks{}); dec.PeekKind() != ']'; {
		if len(*blocks) == maxBlocks {
			return fmt.Errorf("content has more than %d parts", maxBlocks)
		}
		*blocks = append(*blocks, mcpBlock{})
		if err := json.UnmarshalDecode(dec, &(*blocks)[len(*blocks)-1]); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

type mcpBlock struct {
	Type        string    `json:"type,omitempty"`
	Text        string    `json:"text,omitempty"`
	Data        string    `json:"data,omitempty"`
	Blob        string    `json:"blob,omitempty"`
	URI         string    `json:"uri,omitempty"`
	Name        string    `json:"name,omitempty"`
	Description string    `json:"description,omitempty"`
	MIMEType    string    `json:"mimeType,omitempty"`
	Resource    *mcpBlock `json:"resource,omitempty"`

	// These are MCP's too, and are dropped.
	Title       jsontext.Value `json:"title,omitzero"`
	Size        jsontext.Value `json:"size,omitzero"`
	Annotations jsontext.Value `json:"annotations,omitzero"`
	Meta        jsontext.Value `json:"_meta,omitzero"`
}

// readOutput takes an output apart, unless its text is too long for the gate.
func readOutput(out Output, gate sizeGate) (c content, err error) {
	if out.Skipped > 0 || len(out.Body) > gate.maxText() && !bytes.Contains(out.Body, []byte(`"mimeType"`)) {
		return c, gate.refuse(out.size())
	}
	var result mcpResult
	switch {
	case out.Form == MCPResult:
		if err = json.Unmarshal(out.Body, &result, lenient); err == nil {
			err = checkDepth(result.StructuredContent)
		}
		if err != nil {
			return c, malformed(err)
		}
	case out.Form == Failure || !readPageResult(out.Body, &result):
		result = mcpResult{Content: []mcpBlock{{Type: "text", Text: string(out.Body)}}, IsError: out.Form == Failure || result.IsError}
	}
	c.isError = result.IsError
	for _, block := range result.Content {
		c.add(block)
	}
	if structured := result.StructuredContent; len(structured) > 0 && !repeats(structured, result.Content) {
		c.texts = append(c.texts, sanitize.NewRaw(string(structured)))
	}
	return c, gate.check(c.texts)
}

// MayHoldMedia reports whether the pieces of an answer's JSON, in order, have a key
// that an image or a sound needs. Its data comes after one, wherever its type stands.
func MayHoldMedia(pieces ...[]byte) bool {
	const reach = len(`"mimeType"`)
	hasKey := func(text []byte) bool {
		return bytes.Contains(text, []byte(`"mimeType"`)) || bytes.Contains(text, []byte(`"data"`)) || bytes.Contains(text, []byte(`"blob"`))
	}
	var tail []byte
	for _, piece := range pieces {
		if hasKey(piece) || hasKey(slices.Concat(tail, piece[:min(len(piece), reach)])) {
			return true
		}
		tail = piece[max(0, len(piece)-reach):]
	}
	return false
}

func checkDepth(doc []byte) error {
	if sanitize.Deeper(doc, MaxJSONDepth) {
		return sanitize.ErrTooDeep
	}
	return nil
}

// readPageResult reports whether a page's value is an MCP result and nothing
// more. Anything else is the page's own data, to be passed on whole.
func readPageResult(body []byte, result *mcpResult) bool {
	if !bytes.Contains(body, []byte(`"content"`)) && !bytes.Contains(body, []byte(`"isError"`)) {
		return false
	}
	if json.Unmarshal(body, result, lenient, json.RejectUnknownMembers(true)) == nil && result.Content != nil &&
		!slices.ContainsFunc(result.Content, func(b mcpBlock) bool { return !slices.Contains(blockTypes, b.Type) }) {
		return true
	}
	var own struct {
		IsError bool `json:"isError"`
	}
	result.IsError = json.Unmarshal(body, &own, lenient) == nil && own.IsError
	return false
}

func (c *content) add(b mcpBlock) {
	switch {
	case b.Type == "text":
		c.texts = append(c.texts, sanitize.NewRaw(b.Text))
	case b.Type == "image" || b.Type == "audio":
		c.addMedia(b.MIMEType, b.Data)
	case b.Type == "resource_link":
		link, _ := json.Marshal(mcpBlock{Type: b.Type, URI: b.URI, Name: b.Name, Description: b.Description, MIMEType: b.MIMEType}, lenient)
		c.texts = append(c.texts, sanitize.NewRaw(string(link)))
	case b.Type != "resource" || b.Resource == nil:
		c.dropped++
	case b.Resource.Blob == "":
		c.texts = append(c.texts, sanitize.NewRaw(b.Resource.Text))
	case slices.Contains(mediaTypes, b.Resource.MIMEType):
		c.addMedia(b.Resource.MIMEType, b.Resource.Blob)
	default: // whatever its type says, a blob that is text can be scanned
		if text, err := base64.StdEncoding.DecodeString(b.Resource.Blob); err == nil && utf8.Valid(text) && !bytes.Contains(text, []byte{0}) {
			c.texts = append(c.texts, sanitize.NewRaw(string(text)))
		} else {
			c.dropped++
		}
	}
}

func (c *content) addMedia(mimeType, data string) {
	if slices.Contains(mediaTypes, mimeType) && c.mediaBytes+len(data) <= maxMediaBytes {
		if decoded, err := base64.StdEncoding.DecodeString(data); err == nil {
			kind, _, _ := strings.Cut(mimeType, "/")
			c.media = append(c.media, Media{kind, mimeType, base64.StdEncoding.EncodeToString(decoded)})
			c.mediaBytes += len(data)
			return
		}
	}
	c.dropped++
}

const toolFailed = "The tool ran and reported an error."

// reply puts the admitted text back together with the rest of the content.
func (c content) reply(body section) reply {
	r := reply{media: c.media, isError: c.isError}
	if c.isError {
		r.notes = append(r.notes, toolFailed)
	}
	if len(c.media) > 0 && (body.wary || body.encoding == spotlight.Base64) {
		r.media = nil
		r.notes = append(r.notes, fmt.Sprintf("toolweir withheld %d image or audio part(s): they cannot be scanned, and this output is untrusted.", len(c.media)))
	}
	if c.dropped > 0 {
		r.notes = append(r.notes, fmt.Sprintf("toolweir withheld %d part(s) that were too large, or of a type that it cannot check.", c.dropped))
	}
	switch {
	case body.text.String() != "":
		r.sections = []section{body}
	case len(r.notes)+len(r.media) == 0:
		r.notes, r.sections = []string{"The tool ran, and gave no text."}, []section{body}
	}
	return r
}
