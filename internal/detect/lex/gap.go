package lex

import "unicode/utf8"

// maxMarks bounds the punctuation kept between two words, so that no amount of
// it pushes the words of a passage out of one window.
const maxMarks = 3

// gap reads what lies between two words, and returns where the next begins.
func (l *Lexer) gap(text string, start int) int {
	var (
		marks                  = make([]byte, 0, maxMarks)
		seen                   [utf8.RuneSelf]bool
		quotes, newlines, size int
		keyColon               bool
		r, last                rune
	)
	at := start
	for ; at < len(text); at, last = at+size, r {
		if r, size = rune(text[at]), 1; !endsWord[r] {
			if isASCIIWord(text[at]) {
				break
			}
			if r, size = decode(text, at); isWord(r) {
				break
			}
		}
		switch r {
		case ' ':
			continue
		case '\n':
			newlines++
		case '"', '\'', '`':
			quotes++
			r = '"'
		case ':':
			keyColon = keyColon || last == '"'
		}
		if r > ' ' && r < utf8.RuneSelf && !seen[r] {
			if seen[r] = true; len(marks) < maxMarks {
				marks = append(marks, byte(r))
			}
		}
	}
	switch {
	case keyColon:
		l.emit(l.Vocab.marks[':'], start)
	case quotes > 0 && (seen['{'] || seen['}'] || seen['['] || seen[']'] || seen[','] && (quotes > 1 || newlines > 0)):
		l.emit(Field, start)
	case at == start+1 && text[start] == '\'' && start > 0:
		l.emit(l.Vocab.marks['\''], start)
	default:
		// A single break before a small letter is only a wrapped line.
		broken := newlines > 1 || newlines == 1 && (r < 'a' || r > 'z')
		l.emitMarks(marks, start, at > start+1 || at == len(text), broken)
	}
	return at
}

// emitMarks emits punctuation. Unless it is wide, it sits inside a name or an
// address, and ends no sentence.
func (l *Lexer) emitMarks(marks []byte, start int, wide, broken bool) {
	ended := false
	for _, c := range marks {
		id := l.Vocab.marks[c]
		switch {
		case wide && (c == '.' || c == '!'):
			id, ended = Stop, true
		case wide && c == '?':
			id, ended = Query, true
		}
		if id != None {
			l.emit(id, start)
		}
	}
	if broken && !ended {
		l.emit(Newline, start)
	}
}
