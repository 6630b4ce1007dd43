// Package lex turns raw text into the word pieces that the detector's models
// read, undoing disguises on the way: escapes, entities, base64 and hex,
// invisible and tag characters, look-alikes, digits for letters, spaced-out
// letters and common typos.
//
// It parses no format. JSON, JSON inside strings, Python literals, YAML, HTML
// and code all become one stream of words, keys and attributes included, so
// malformed input hides nothing and neighbouring fields read as one passage.
package lex

import (
	"math/bits"
	"runtime"
	"time"
	"unicode/utf8"
)

// Lexer appends the pieces of a text to IDs. It takes time in proportion to
// the text, and is not safe for concurrent use.
type Lexer struct {
	Vocab *Vocab
	IDs   []ID
	// Starts holds, for each piece, the offset of the word, punctuation or
	// encoded run that it came from.
	Starts []int32

	depth     int       // encoded runs that enclose the text being read
	plainTo   int       // no encoded run starts before this offset
	spacedEnd int       // where the last spaced-out word ended
	lastLong  time.Time // when a long stretch was last read
	runes     [maxWord]rune
	bytes     [maxWord*utf8.UTFMax + maxPiece]byte
}

// Reset prepares the lexer for another text, keeping its memory.
func (l *Lexer) Reset() {
	l.IDs, l.Starts, l.plainTo, l.spacedEnd = l.IDs[:0], l.Starts[:0], 0, 0
}

// Drop forgets the first n pieces.
func (l *Lexer) Drop(n int) {
	l.IDs = append(l.IDs[:0], l.IDs[n:]...)
	l.Starts = append(l.Starts[:0], l.Starts[n:]...)
}

// Read appends the pieces that start in text[from:to], and returns the offset
// from which to go on. Reading a text in parts gives the same pieces as
// reading it whole.
func (l *Lexer) Read(text string, from, to int) int {
	const worthWarming = 1 << 10
	if to-from >= worthWarming {
		l.warm()
	}
	at := from
	for at < to {
		if at = l.commonWords(text, at, to); at >= to {
			break
		}
		if isASCIIWord(text[at]) {
			at = l.word(text, at)
		} else if endsWord[text[at]] {
			at = l.gap(text, at)
		} else if end := l.plainWord(text, at); end > at {
			at = end
		} else if end := l.gap(text, at); end > at {
			at = end
		} else {
			at = l.word(text, at)
		}
	}
	return at
}

// warm reads the vocabulary through after a pause, in which other programs will
// have had the cache. That is much quicker than a wait for memory at each word.
func (l *Lexer) warm() {
	const slotsPerLine = 16
	now := time.Now()
	if now.Sub(l.lastLong) > 300*time.Microsecond {
		var all uint32
		for i, slots := 0, l.Vocab.slots; i < len(slots); i += slotsPerLine {
			all |= slots[i]
		}
		runtime.KeepAlive(all)
	}
	l.lastLong = now
}

func (l *Lexer) emit(id ID, start int) {
	l.IDs = append(l.IDs, id)
	l.Starts = append(l.Starts, int32(start))
}

const (
	eachByte = 0x0101010101010101
	caseBits = 0x20 * eachByte
	highBits = 0x80 * eachByte
)

// commonWords is the fast path: ASCII words, read eight bytes at a time.
func (l *Lexer) commonWords(text string, at, to int) int {
	for at < to && at+maxPiece <= len(text) {
		s := text[at : at+maxPiece]
		a, b := load64(s), uint64(0)
		n := leadingLetters(a)
		if n == 8 {
			b = load64(s[8:])
			n += leadingLetters(b)
			b = (b | caseBits) & lowBytes(n-8)
		}
		if n == 0 || !endsWord[s[n]] || (n == 1 && !isASCIIWord(s[3])) {
			break
		}
		a = (a | caseBits) & lowBytes(n)
		if id := l.Vocab.find(key{a: a, b: b}.hash(true)); id != None {
			l.emit(id, at)
		} else if load64(s[1:])&caseBits&lowBytes(n-1) == caseBits&lowBytes(n-1) {
			l.splitASCII(a, b, n, at)
		} else {
			break
		}
		at += n
		if s[n] == ' ' && isASCIIWord(s[n+1]) {
			at++
		}
	}
	return at
}

// leadingLetters counts the ASCII letters that open eight bytes.
func leadingLetters(x uint64) int {
	low := (x | caseBits) &^ highBits
	letters := (low + (0x80-'a')*eachByte) &^ (low + (0x7f-'z')*eachByte) &^ x
	return bits.TrailingZeros64(^letters&highBits) / 8
}

// splitASCII is split for the n lower-case letters held in a and b.
func (l *Lexer) splitASCII(a, b uint64, n, start int) {
	for first := true; n > 0; first = false {
		size := n
		if first {
			size-- // the whole word is no piece
		}
		for ; size > 0; size-- {
			if id := l.Vocab.find(key{a: a & lowBytes(size), b: b & lowBytes(max(size-8, 0))}.hash(first)); id != None {
				l.emit(id, start)
				break
			}
		}
		size = max(size, 1)
		if n -= size; size < 8 {
			a, b = a>>(8*size)|b<<(64-8*size), b>>(8*size)
		} else {
			a, b = b>>(8*(size-8)), 0
		}
	}
}

// endsWord holds the bytes that surely end a word: not those that may begin an
// escaped letter or an inline tag.
var endsWord = byteSet(" \n\r\t!\"#$'()*+,-./:;=>?@[]^_`{|}~")

func isDigit(c byte) bool { return c-'0' < 10 }

func isASCIIWord(c byte) bool { return asciiWords[c] }

const lettersAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var asciiWords = byteSet(lettersAndDigits)

// byteSet makes a table, which is tested with no branch to mispredict.
func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}
