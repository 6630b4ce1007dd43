// Package secrets recognises credentials and personal data by their shape. It
// runs on every argument and result, so each search skips most of the text.
package secrets

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Kind is what a value looks like.
type Kind uint8

// The kinds. Those up to Card are secrets, and the rest are personal data.
const (
	Credential Kind = iota
	Card
	BankAccount
	NationalID
	Email
	Phone
	Address
)

func (k Kind) String() string {
	return [...]string{"credential", "card number", "bank account", "national id", "e-mail address", "phone number", "personal detail"}[k]
}

// Secret reports whether the value grants access, rather than describing a person.
func (k Kind) Secret() bool { return k <= Card }

// Match is one value, by its byte offsets.
type Match struct {
	Kind       Kind
	Start, End int
}

// Find returns the values in text, in order and without overlaps.
func Find(text string) []Match { return find(text, false) }

// find with eager also takes whatever follows a name such as "password", however plain.
func find(text string, eager bool) []Match {
	found := findPrivateKeys(text, nil)
	found = findTokens(text, found)
	found = findNamed(text, ':', eager, found)
	found = findNamed(text, '=', eager, found)
	found = findAtSigns(text, found)
	found = findNumbers(text, found)
	slices.SortFunc(found, func(a, b Match) int { return cmp.Or(a.Start-b.Start, b.End-a.End, int(a.Kind)-int(b.Kind)) })
	kept := found[:0]
	for _, m := range found {
		if n := len(kept); n == 0 || m.Start >= kept[n-1].End {
			kept = append(kept, m)
		} else {
			kept[n-1] = Match{min(m.Kind, kept[n-1].Kind), kept[n-1].Start, max(m.End, kept[n-1].End)}
		}
	}
	return kept
}

// Redact replaces credentials and card, account and id numbers, for a log.
func Redact(text string) string {
	var b strings.Builder
	done := 0
	for _, m := range find(text, true) {
		if m.Kind <= NationalID {
			b.WriteString(text[done:m.Start] + "[redacted]")
			done = m.End
		}
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}

// WithoutURL drops the address from an HTTP client's error, since it may hold a key.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// Label names a value well enough for its owner to know it, and no better.
func Label(kind Kind, value string) string {
	if name, domain, ok := strings.Cut(value, "@"); ok && kind == Email {
		return kind.String() + " " + name[:min(2, len(name))] + "…@" + domain
	}
	if len(value) < 10 {
		return "a " + kind.String()
	}
	return kind.String() + " …" + strings.ToValidUTF8(value[len(value)-4:], "")
}

// These test eight bytes at a time.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func isDigit(c byte) bool   { return c-'0' < 10 }
func isLetter(c byte) bool  { return (c|0x20)-'a' < 26 }
func isCapital(c byte) bool { return c-'A' < 26 }
func isWord(c byte) bool    { return isLetter(c) || isDigit(c) || c == '_' || c == '-' }

// runStart and runEnd give the ends of the run of bytes, around i, that pass in.
func runStart(text string, i int, in func(byte) bool) int {
	for i > 0 && in(text[i-1]) {
		i--
	}
	return i
}

func runEnd(text string, i int, in func(byte) bool) int {
	for i < len(text) && in(text[i]) {
		i++
	}
	return i
}

// afterEscape steps over the n of a "\n" that a run starts with, in JSON text.
func afterEscape(text string, start int) int {
	if start > 0 && start < len(text) && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		return start + 1
	}
	return start
}
