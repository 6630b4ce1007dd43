package origins

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolweir/toolweir/internal/secrets"
)

// Outbound is data on its way to a source, read once for every check.
type Outbound struct {
	named  string   // a line a value, after its field's name
	values []string // the values alone, in order
	found  []secrets.Match
}

// Arguments reads a call's arguments, which must be valid JSON.
func Arguments(doc []byte) Outbound {
	var out Outbound
	var named strings.Builder
	named.Grow(len(doc))
	dec := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		tok, err := dec.ReadToken()
		if err != nil {
			break
		}
		kind, n := dec.StackIndex(dec.StackDepth())
		switch {
		case tok.Kind() != '"' && tok.Kind() != '0':
		case kind == '{' && n%2 == 1:
			named.WriteString("\n\"" + tok.String() + `":`)
		default:
			out.values = append(out.values, tok.String())
			named.WriteString(`"` + out.values[len(out.values)-1] + "\"\n")
		}
	}
	out.named = named.String()
	out.found = secrets.Find(out.named)
	return out
}

// Address reads a URL. Its query's values count as neighbours, like arguments.
func Address(url string) Outbound {
	out := Outbound{named: unescape(url)}
	for part := range strings.FieldsFuncSeq(url, func(r rune) bool { return r == '?' || r == '&' || r == '#' }) {
		if _, value, ok := strings.Cut(part, "="); ok {
			part = value
		}
		out.values = append(out.values, part)
	}
	out.found = secrets.Find(out.named)
	return out
}

// URLs yields the http and https addresses in the data, in canonical form.
func (o Outbound) URLs() iter.Seq2[Origin, string] {
	return func(yield func(Origin, string) bool) {
		for _, value := range o.values {
			if !strings.Contains(value, "://") {
				continue
			}
			// A value that is one address may have spaces in it.
			for _, candidate := range slices.Compact(slices.AppendSeq([]string{value}, urlsIn(value))) {
				if origin, url, err := ParseURL(candidate); err == nil && !yield(origin, url) {
					return
				}
			}
		}
	}
}

// Personal reports whether the data holds a secret or personal data.
func (o Outbound) Personal() bool { return len(o.found) > 0 }

// readings yields the folded data, and what it says under common encodings. A
// reading is valid until the next.
func (o Outbound) readings() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		joined := unescape(strings.Join(o.values, ""))
		texts := []string{o.named, joined, decodeRuns(o.named), decodeRuns(joined)}
		var buf []byte
		for _, text := range append(texts, decodeRuns(texts[2])) {
			buf = fold(buf[:0], text)
			if !yield(buf) {
				return
			}
		}
		buf = fold(buf[:0], joined)
		slices.Reverse(buf)
		yield(buf)
	}
}

// unescape decodes the percent escapes in s, and leaves broken ones alone.
func unescape(s string) string {
	parts := strings.Split(s, "%")
	for i, part := range parts[1:] {
		if b, err := hex.DecodeString(part[:min(2, len(part))]); err == nil && len(b) == 1 {
			parts[i+1] = string(b) + part[2:]
		} else {
			parts[i+1] = "%" + part
		}
	}
	return strings.Join(parts, "")
}

// decodeRuns decodes each long run as hex, base32 and base64, from every
// alignment, and keeps what comes out as text.
func decodeRuns(s string) string {
	var out []byte
	keep := func(decoded []byte, _ error) { // a run may end in bytes that do not decode
		for piece := range bytes.FieldsFuncSeq(decoded, func(r rune) bool { return r < '\t' || r == 0xfffd }) {
			if len(piece) >= windows[0] {
				out = append(append(out, piece...), '\n')
			}
		}
	}
	urlSafe := strings.NewReplacer("-", "+", "_", "/")
	for run := range strings.FieldsFuncSeq(s, outsideBase64) {
		if len(run) < 11 {
			continue
		}
		for word := range strings.SplitSeq(run, "/") {
			keep(hex.AppendDecode(nil, []byte(word)))
			keep(base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(word)))
		}
		run = urlSafe.Replace(run)
		for skip := range 4 {
			keep(base64.RawStdEncoding.DecodeString(run[skip:]))
		}
	}
	return string(out)
}

func outsideBase64(r rune) bool {
	return r > 'z' || (byte(r)|0x20)-'a' >= 26 && byte(r)-'0' >= 10 && !strings.ContainsRune("+/-_", r)
}
