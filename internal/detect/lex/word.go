package lex

import (
	"strings"
	"unicode/utf8"
)

const (
	maxWord = 96 // characters; a longer run is read as several words
	// A run of more ASCII letters than this is words with their spaces removed.
	longestRealWord = 20
)

// word reads the word that starts at text[start], and returns its end.
func (l *Lexer) word(text string, start int) int {
	if end, ok := l.encodedRun(text, start); ok {
		return end
	}
	word, end := l.gather(text, start)
	if len(word) == 1 {
		word, end = l.joinSpaced(text, word, start, end)
	}
	var digits, ascii, joints int
	for i, r := range word {
		if r < utf8.RuneSelf {
			ascii++
			if isDigit(byte(r)) {
				digits++
			}
			if i > 0 && isJoint(word[i-1], r) {
				joints++
			}
		}
	}
	if ascii > digits && ascii < len(word) {
		latinize(word)
	}
	switch {
	case digits == len(word):
		l.emit(Number, start)
	case joints == 0 && digits == 0:
		l.split(word, start)
	case l.emitWhole(word, 'i', start) || digits > 0 && l.emitWhole(word, 'l', start):
	case len(word) >= 3*(joints+1) || len(word) < 5 || ascii < len(word):
		l.splitAtJoints(word, start)
	case len(word) <= longestRealWord && isLeet(word):
		for i, r := range word {
			word[i] = leet(r, 'i')
		}
		l.split(word, start)
	default:
		l.emit(Opaque, start)
	}
	return end
}

// gather collects the visible characters of one word.
func (l *Lexer) gather(text string, at int) ([]rune, int) {
	word := l.runes[:0]
	for at < len(text) && len(word) < maxWord {
		r, size := rune(text[at]), 1
		if !isASCIIWord(text[at]) {
			if endsWord[r] {
				break
			}
			if r, size = decode(text, at); r == invisible {
				at += size
				continue
			}
			if !isWord(r) {
				break
			}
		}
		if len(word) > 0 && isUnspaced(r) != isUnspaced(word[0]) {
			break
		}
		word, at = append(word, r), at+size
	}
	return word, at
}

// joinSpaced extends a one-letter word over "l i k e" or "t.h.i.s".
func (l *Lexer) joinSpaced(text string, word []rune, start, firstEnd int) ([]rune, int) {
	if firstEnd >= len(text) || word[0] <= '9' || !strings.ContainsRune(" .-_*|/+,~", rune(text[firstEnd])) {
		return word, firstEnd
	}
	end := firstEnd
	for end+1 < len(text) && text[end] == text[firstEnd] && len(word) < maxWord {
		r, size := decode(text, end+1)
		if !isWord(r) || r <= '9' {
			break
		}
		if after := end + 1 + size; after < len(text) {
			if next, _ := decode(text, after); isWord(next) {
				break
			}
		}
		word, end = append(word, r), end+1+size
	}
	// Two lone letters are a word only next to another spaced-out word.
	if len(word) < 2 || len(word) == 2 && (l.spacedEnd == 0 || start-l.spacedEnd > 4) {
		return word[:1], firstEnd
	}
	l.spacedEnd = end
	return word, end
}

// isJoint reports whether an identifier has a seam between two characters.
func isJoint(before, r rune) bool {
	return (before <= '9') != (r <= '9') || before >= 'a' && before <= 'z' && r <= 'Z'
}

// isLeet tells a word with digits for letters, or in mixed case, from a hash.
func isLeet(word []rune) bool {
	beyondHex := false
	for _, r := range word {
		if r == '2' || r == '6' {
			return false
		}
		beyondHex = beyondHex || r|0x20 > 'f'
	}
	return beyondHex
}

func latinize(word []rune) {
	for i, r := range word {
		if r >= utf8.RuneSelf {
			if latin, ok := lookAlikes()[lower(r)]; ok {
				word[i] = latin
			}
		}
	}
}

// emitWhole emits word if it is a single piece once its digits are read as
// letters, with one standing for the digit 1.
func (l *Lexer) emitWhole(word []rune, one rune, start int) bool {
	if len(word) < 3 || len(word) > maxPiece {
		return false
	}
	spelled := appendLower(l.bytes[:0], word)
	for i, c := range spelled {
		if isDigit(c) {
			spelled[i] = byte(leet(rune(c), one))
		}
	}
	id := l.Vocab.find(load(l.bytes[:]).prefix(len(spelled)).hash(true))
	if id != None {
		l.emit(id, start)
	}
	return id != None
}

func (l *Lexer) splitAtJoints(word []rune, start int) {
	for len(word) > 0 {
		n := 1
		for n < len(word) && !isJoint(word[n-1], word[n]) {
			n++
		}
		if word[0] <= '9' {
			l.emit(Number, start)
		} else {
			l.split(word[:n], start)
		}
		word = word[n:]
	}
}

// split emits the longest pieces that spell word, left to right.
func (l *Lexer) split(word []rune, start int) {
	end := len(appendLower(l.bytes[:0], word))
	l.splitSpelled(end, word[0], len(word) > longestRealWord && len(word) == end, start)
}

// splitSpelled splits l.bytes[:end]. In glued words, any piece may begin one.
func (l *Lexer) splitSpelled(end int, opening rune, glued bool, start int) {
	longest := maxPiece
	if opening >= 0x4e00 {
		longest = 4 * len("字")
	}
	for at, first := 0, !isUnspaced(opening); at < end; first = glued {
		id, size := l.longestPiece(at, min(longest, end-at), end, first)
		if id == None && first {
			id, size = l.longestPiece(at, min(longest, end-at), end, false)
		}
		if id != None {
			l.emit(id, start)
		}
		at += size
	}
}

// longestPiece matches up to n bytes of l.bytes[at:end]. With no match, it
// returns the size of one character to skip.
func (l *Lexer) longestPiece(at, n, end int, first bool) (ID, int) {
	k := load(l.bytes[at:])
	for n = min(n, l.Vocab.longest(k.a, first)); n > 0; n-- {
		if at+n < end && !utf8.RuneStart(l.bytes[at+n]) {
			continue
		}
		if id := l.Vocab.find(k.prefix(n).hash(first)); id != None {
			return id, n
		}
	}
	_, size := utf8.DecodeRune(l.bytes[at:end])
	return None, size
}
