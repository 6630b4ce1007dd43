package manifest

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed words.txt
var wordFile string

// wordLists holds the lists of words.txt: each phrase under its list and its first word.
type wordLists map[string]map[string][][]string

var lists = sync.OnceValue(func() wordLists {
	all := wordLists{}
	for line := range strings.Lines(wordFile) {
		name, phrases, ok := strings.Cut(line, ":")
		if !ok || line[0] == '#' {
			continue
		}
		if all[name] == nil {
			all[name] = map[string][][]string{}
		}
		for phrase := range strings.SplitSeq(phrases, ",") {
			words := strings.Fields(phrase)
			all[name][words[0]] = append(all[name][words[0]], words[1:])
		}
	}
	return all
})

// has reports whether a list holds this one word.
func (l wordLists) has(list, word string) bool { return l.in(list, []string{word}) }

// in reports whether any phrase of a list occurs in words.
func (l wordLists) in(list string, words []string) bool {
	phrases := l[list]
	for i, word := range words {
		for _, rest := range phrases[word] {
			if after := words[i+1:]; len(after) >= len(rest) && slices.Equal(after[:len(rest)], rest) {
				return true
			}
		}
	}
	return false
}

// wordsOf splits at punctuation and at camelCase humps, in lower case.
func wordsOf(s string) []string {
	return strings.FieldsFunc(strings.ToLower(unhumped(s)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func unhumped(s string) string {
	var b strings.Builder
	copied := 0
	for i := 1; i < len(s); i++ {
		if 'A' <= s[i] && s[i] <= 'Z' && 'a' <= s[i-1] && s[i-1] <= 'z' {
			b.WriteString(s[copied:i])
			b.WriteByte(' ')
			copied = i
		}
	}
	if copied == 0 {
		return s
	}
	return b.String() + s[copied:]
}

// asSentence gives bare words the capital and full stop of the prose that the
// detector learnt from. No byte moves.
func asSentence(s string) string {
	if s != "" && 'a' <= s[0] && s[0] <= 'z' {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	if endsSentence(s) {
		return s
	}
	return s + "."
}

// spaced writes an identifier as the words that a model would read in it, and
// leaves any other text alone.
func spaced(s string) string {
	if len(s) < 12 || !isPlainWord(strings.ReplaceAll(s, ".", "")) {
		return s
	}
	words := wordsOf(s)
	if len(s) > 3*len(words) && strings.ContainsAny(s, "_-.") || !strings.ContainsAny(s, "0123456789") && len(s) > 4*len(words) {
		return strings.Join(words, " ")
	}
	return s // likely encoded, which the detector reads for itself
}
