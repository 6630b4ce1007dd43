package lex

import (
	"sync/atomic"
	"unicode/utf8"
)

// letterBlocks holds, for each character of two or three bytes that is a letter
// in no disguise, its lower case, and 0 for any other. A block is worked out
// when a text first needs it.
var letterBlocks [256]atomic.Pointer[[256]uint16]

func newLetterBlock(number rune) *[256]uint16 {
	block := new([256]uint16)
	for i := range block {
		if r := number<<8 | rune(i); r >= utf8.RuneSelf && fold(r) == r && isWord(r) {
			block[i] = uint16(lower(r))
		}
	}
	letterBlocks[number].Store(block)
	return block
}

// plainLetter returns the lower case and size of the letter that opens s, or 0
// if that is ASCII, disguised, or no letter.
func plainLetter(s string) (rune, int) {
	var r rune
	var size int
	switch {
	case len(s) >= 2 && s[0]-0xc2 <= 0xdf-0xc2 && s[1]^0x80 < 0x40:
		r, size = rune(s[0]&0x1f)<<6|rune(s[1]&0x3f), 2
	case len(s) >= 3 && s[0]&0xf0 == 0xe0 && (s[1]^0x80)|(s[2]^0x80) < 0x40 && (s[0] > 0xe0 || s[1] >= 0xa0):
		r, size = rune(s[0]&0x0f)<<12|rune(s[1]&0x3f)<<6|rune(s[2]&0x3f), 3
	default:
		return 0, 0
	}
	block := letterBlocks[r>>8].Load()
	if block == nil {
		block = newLetterBlock(r >> 8)
	}
	return rune(block[r&0xff]), size
}

// plainWord is the fast path for other scripts than the Latin. It reads a word
// of plain letters, as word would, and returns its end, or start for any other.
func (l *Lexer) plainWord(text string, start int) int {
	opening, size := plainLetter(text[start:])
	unspaced := isUnspaced(opening)
	at, count, n := start, 0, 0
	for r := opening; r != 0 && count < maxWord && isUnspaced(r) == unspaced; r, size = plainLetter(text[at:]) {
		n += utf8.EncodeRune(l.bytes[n:], r)
		at, count = at+size, count+1
	}
	if count < 2 { // it may be the first of a spaced-out word
		return start
	}
	if at < len(text) && !endsWord[text[at]] && count < maxWord {
		if r, _ := decode(text, at); r == invisible || isWord(r) && isUnspaced(r) == unspaced {
			return start
		}
	}
	l.splitSpelled(n, opening, false, start)
	return at
}
