package origins

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"strings"
	"sync"
)

const (
	// echoBytes is how much of what the agent sent makes an address an echo of it.
	echoBytes = 8
	// maxSent bounds the pieces of sent text that are remembered. Past it, no
	// further address counts as supplied, except by its own origin.
	maxSent = 20_000
	flooded = math.MaxUint32 // the clock, from then on
)

// Links tells the addresses that the agent was given from those that it made up.
// A source that only echoes what the agent sent, as a search page does, has not
// given it anything. The zero value is ready, and it is safe for concurrent use.
type Links struct {
	mu sync.RWMutex
	// clock counts what has been sent. supplied and sent hold its value when
	// each address, and each piece of text, was first seen.
	clock    uint32
	supplied map[uint64]uint32
	sent     map[uint64]uint32
	// recipients are the sources that it was sent to.
	recipients map[string]bool
}

// SupplyFrom notes the URLs in a source's text, and the paths that a site gives in JSON.
func (l *Links) SupplyFrom(source, text string) {
	// Some JSON encoders escape these.
	text = strings.ReplaceAll(strings.ReplaceAll(text, `\/`, "/"), `\u0026`, "&")
	for address := range urlsIn(text) {
		l.Supply(source, address)
	}
	if strings.HasPrefix(source, "http") {
		for _, path := range marked(text, `"/`) {
			l.Supply(source, source+path)
		}
	}
}

// urlsIn yields what looks like a URL in text, as it is spelt there.
func urlsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for before, rest := range marked(text, "://") {
			scheme := before[max(0, len(before)-len("https")):]
			if !yield(scheme[max(0, strings.Index(scheme, "http")):] + ":" + rest) {
				return
			}
		}
	}
}

// marked yields the text before each marker, and the address that starts at the marker's second byte.
func marked(text, marker string) iter.Seq2[string, string] {
	return func(yield func(before, address string) bool) {
		for i := strings.Index(text, marker); i >= 0; i = strings.Index(text, marker) {
			address := untilSpace(text[i+1:])
			if !yield(text[:i], address) {
				return
			}
			text = text[i+1+len(address):]
		}
	}
}

func untilSpace(s string) string {
	if end := strings.IndexAny(s, " \t\r\n\"'<>\\"); end >= 0 {
		s = s[:end]
	}
	return strings.TrimRight(s, ".,;:!?)]")
}

// Supply notes an address that source gave.
func (l *Links) Supply(source, address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.supplied == nil {
		l.supplied = map[uint64]uint32{}
	}
	key := addressKey(address)
	if _, known := l.supplied[key]; !known && len(l.supplied) < maxRemembered {
		l.supplied[key] = l.clock
	}
	// An origin's own address can tell it nothing that it does not know.
	if l.supplied[key] > 0 && strings.HasPrefix(address, source+"/") {
		l.supplied[key] = 0
	}
}

// Sent notes data that the agent made up, and sent to dest while it held private data.
func (l *Links) Sent(dest string, out Outbound) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sent == nil {
		l.sent, l.recipients = map[uint64]uint32{}, map[string]bool{}
	}
	l.recipients[dest] = true
	if l.clock == flooded {
		return
	}
	l.clock++
	for _, text := range []string{strings.Join(out.values, ""), out.named, decodeRuns(out.named)} {
		for piece := range pieces(fold(nil, unescape(text))) {
			if len(l.sent) >= maxSent {
				l.clock = flooded
				return
			}
			if l.sent[piece] == 0 {
				l.sent[piece] = l.clock
			}
		}
	}
}

// SentTo reports whether [Links.Sent] has noted data for this source.
func (l *Links) SentTo(source string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.recipients[source]
}

// Supplied reports whether a source gave this canonical address, and it holds
// nothing that the agent had sent by then, plain or encoded.
func (l *Links) Supplied(address string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	when, ok := l.supplied[addressKey(address)]
	o, err := Parse(address)
	if !ok || err != nil || when == flooded {
		return false
	}
	// The agent may well have sent the site's name; what counts is the rest.
	site, rest := fold(nil, o.String()), unescape(strings.TrimPrefix(address, o.String()))
	readings := [][]byte{
		fold(site[max(0, len(site)-echoBytes+1):], rest),
		fold(nil, decodeRuns(rest)),
		fold(nil, strings.TrimSuffix(o.host, o.domain())),
	}
	for _, folded := range readings {
		for piece := range pieces(folded) {
			if sent := l.sent[piece]; sent > 0 && sent <= when {
				return false
			}
		}
	}
	return true
}

// pieces yields every run of echoBytes in folded.
func pieces(folded []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := 0; i+echoBytes <= len(folded); i++ {
			if !yield(binary.LittleEndian.Uint64(folded[i:])) {
				return
			}
		}
	}
}

var addressSeed = maphash.MakeSeed()

func addressKey(address string) uint64 {
	return maphash.String(addressSeed, strings.TrimSuffix(address, "/"))
}
