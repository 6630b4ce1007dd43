package secrets

import (
	"encoding/binary"
	"slices"
	"strings"
)

func findPrivateKeys(text string, found []Match) []Match {
	const mark = "PRIVATE KEY-----"
	for at := 0; ; {
		i := strings.Index(text[at:], mark)
		if i < 0 {
			return found
		}
		start := at + i + len(mark)
		body, _, _ := strings.Cut(text[start:], "-----")
		at = start + len(body)
		if strings.Contains(text[max(0, start-len(mark)-16):start], "BEGIN ") {
			found = append(found, Match{Credential, start, at})
		}
	}
}

// findTokens finds keys by their prefix, and unspaced IBANs. None is shorter than
// shortest, so one byte in that many is enough to look at.
func findTokens(text string, found []Match) []Match {
	const shortest = 15
	for i := shortest - 1; i < len(text); i += shortest {
		// Such a word has at least eight of its bytes up to i, or from i on.
		if !unbroken(text[i-7:]) && !unbroken(text[i:]) || !isWord(text[i]) {
			continue
		}
		start, end := afterEscape(text, runStart(text, i, isWord)), runEnd(text, i, isWord)
		if word := text[start:end]; len(word) >= shortest {
			if isIBAN(word) {
				found = append(found, Match{BankAccount, start, end})
			} else if last := tokenEnd(text, start, end); last > start {
				end = last
				found = append(found, Match{Credential, start, end})
			}
		}
		i = end
	}
	return found
}

// unbroken reports whether text opens with eight bytes that may all be a word's:
// ASCII, and none of the spaces and punctuation that come before '-'.
func unbroken(text string) bool {
	if len(text) < 8 {
		return false
	}
	x := binary.LittleEndian.Uint64([]byte(text[:8]))
	return (x-'-'*eachByte|x)&highBits == 0
}

// tokenEnd gives the end of the token that starts with the word at
// text[start:end], or start if that is no token.
func tokenEnd(text string, start, end int) int {
	word := text[start:end]
	switch {
	case strings.HasSuffix(text[:start], "Bearer "), strings.HasPrefix(word, "eyJ") && strings.HasPrefix(text[end:], ".eyJ"):
		return runEnd(text, end, func(c byte) bool { return isWord(c) || strings.IndexByte(".+/=", c) >= 0 })
	case len(word) < 20 || !strings.ContainsAny(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"):
		return start
	case slices.ContainsFunc(words().prefix, func(p string) bool { return strings.HasPrefix(word, p) }):
		return end
	}
	return start
}
