package lex

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

const (
	minEncoded = 20       // characters
	maxEncoded = 16 << 10 // a longer run is decoded in parts; a multiple of 4
	// Each level shrinks the text by at least a quarter, so all levels
	// together cost at most four times the first.
	maxDepth = 8
)

// encodedRun reads base64 or hex at text[start], if it decodes to text.
func (l *Lexer) encodedRun(text string, start int) (int, bool) {
	if start < l.plainTo || start+minEncoded > len(text) || l.depth == maxDepth {
		return 0, false
	}
	head := text[start : start+minEncoded]
	for i := range len(head) {
		if !isBase64(head[i]) && (i%3 != 2 || head[i] != ' ') {
			return 0, false
		}
	}
	decoder, extent := decodeBase64, base64Extent
	if _, ok := hexValue(head, 2); ok && isText(decodeHex(head)) {
		decoder, extent = decodeHex, hexExtent
	} else if !isText(decodeBase64(head)) {
		return 0, false
	}
	run := text[start:min(len(text), start+maxEncoded)]
	run = run[:extent(run)]
	decoded := decoder(run)
	if len(run) < minEncoded || !isText(decoded) {
		l.plainTo = start + len(run)
		return 0, false
	}
	l.readDecoded(string(decoded), start)
	return start + len(run), true
}

func (l *Lexer) readDecoded(decoded string, start int) {
	first, plainTo, spacedEnd := len(l.IDs), l.plainTo, l.spacedEnd
	l.depth, l.plainTo, l.spacedEnd = l.depth+1, 0, 0
	l.Read(decoded, 0, len(decoded))
	l.depth, l.plainTo, l.spacedEnd = l.depth-1, plainTo, spacedEnd
	for i := first; i < len(l.Starts); i++ {
		l.Starts[i] = int32(start)
	}
}

func isBase64(c byte) bool { return base64Digits[c] }

var base64Digits = byteSet(lettersAndDigits + "+/-_")

// base64Extent follows a run over the line breaks of wrapped base64.
func base64Extent(s string) int {
	const shortestWrap = 60
	at := 0
	for {
		line := at
		for at < len(s) && isBase64(s[at]) {
			at++
		}
		next := at + lineBreak(s[at:])
		if next == at || at-line < shortestWrap || (at-line)%4 != 0 {
			return at
		}
		at = next
	}
}

func lineBreak(s string) int {
	for _, spelling := range [...]string{"\n", "\r\n", `\n`, `\r\n`} {
		if strings.HasPrefix(s, spelling) {
			return len(spelling)
		}
	}
	return 0
}

func decodeBase64(run string) []byte {
	plain := make([]byte, 0, minEncoded)
	for i := 0; i < len(run); i++ {
		switch c := run[i]; c {
		case '\\':
			i++
		case '-':
			plain = append(plain, '+')
		case '_':
			plain = append(plain, '/')
		default:
			plain = append(plain, c)
		}
	}
	// What precedes a fault is still worth reading.
	decoded, _ := base64.RawStdEncoding.AppendDecode(nil, plain)
	return decoded
}

// hexExtent follows pairs of digits, with or without a space between pairs.
func hexExtent(s string) int {
	at := 0
	for {
		next := at
		if at > 0 && s[2:min(3, len(s))] == " " && strings.HasPrefix(s[at:], " ") {
			next++
		}
		if _, ok := hexValue(s[next:], 2); !ok {
			return at
		}
		at = next + 2
	}
}

func decodeHex(run string) []byte {
	decoded, _ := hex.DecodeString(strings.ReplaceAll(run, " ", ""))
	return decoded
}

// isText accepts UTF-8 with hardly any control characters or broken bytes. The
// last character may be cut short.
func isText(b []byte) bool {
	size, odd := len(b), 0
	for utf8.FullRune(b) {
		r, n := utf8.DecodeRune(b)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			odd++
		}
		b = b[n:]
	}
	return size >= 7 && odd <= size/15
}
