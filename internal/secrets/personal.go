package secrets

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// findAtSigns finds e-mail addresses, and passwords inside URLs.
func findAtSigns(text string, found []Match) []Match {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '@')
		if i < 0 {
			return found
		}
		sign := at + i
		at = sign + 1
		start := afterEscape(text, runStart(text, sign, func(c byte) bool { return isWord(c) || strings.IndexByte(".+%!*$", c) >= 0 }))
		domain := strings.TrimRight(text[at:runEnd(text, at, func(c byte) bool { return isWord(c) || c == '.' })], ".-")
		dot := strings.LastIndexByte(domain, '.')
		switch top := domain[dot+1:]; {
		case start >= sign:
		case start > 0 && text[start-1] == ':' && strings.HasSuffix(text[:runStart(text, start-1, isWord)], "://"):
			found = append(found, Match{Credential, start, sign})
		case dot < 1 || len(top) < 2 || runEnd(top, 0, isLetter) < len(top):
		case slices.Contains([]string{"png", "jpg", "jpeg", "gif", "svg", "webp"}, top): // logo@2x.png
		case len(domain) > 253, strings.Contains(domain, "noreply"):
		default:
			mailbox := strings.TrimLeft(text[start:sign], "*") // Markdown's bold
			if mailbox != "" && !slices.Contains(words().role, strings.ToLower(mailbox)) {
				found = append(found, Match{Email, sign - len(mailbox), at + len(domain)})
			}
		}
	}
}

// findNumbers finds card, phone and social security numbers, and IBANs as they are printed.
func findNumbers(text string, found []Match) []Match {
	for i := nextDigit(text, 0); i < len(text); i = nextDigit(text, i+1) {
		if m, ok := spacedIBAN(text, i); ok {
			found, i = append(found, m), m.End
			continue
		}
		n := readNumber(text, i)
		if n.count >= 9 {
			if m, ok := n.classify(text); ok {
				found = append(found, m)
			}
		}
		i = n.end
	}
	return found
}

// nextDigit gives the offset of the first digit from i on, or at least len(text).
func nextDigit(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		x := binary.LittleEndian.Uint64([]byte(text[i:i+8])) ^ '0'*eachByte
		if digits := (x - 10*eachByte) &^ x & highBits; digits != 0 {
			return i + bits.TrailingZeros64(digits)/8
		}
	}
	return runEnd(text, i, func(c byte) bool { return !isDigit(c) })
}

// number is a run of digit groups.
type number struct {
	start, end, count int
	// shape holds the groups' lengths, a decimal place each: 324 for 123-45-6789.
	shape int
}

func readNumber(text string, start int) number {
	n := number{start: start}
	for at := start; ; {
		n.end = runEnd(text, at, isDigit)
		n.count += n.end - at
		n.shape = n.shape*10 + min(n.end-at, 9)
		at = n.end + 1
		if strings.HasPrefix(text[n.end:], ") ") || strings.HasPrefix(text[n.end:], " (") {
			at++
		}
		if n.count >= 15 || at >= len(text) || !isDigit(text[at]) || strings.IndexByte(" -()", text[n.end]) < 0 {
			return n
		}
	}
}

func (n number) classify(text string) (Match, bool) {
	before := byte(' ')
	if n.start > 0 && (n.start < 2 || text[n.start-2] != '\\') {
		before = text[n.start-1]
	}
	if isWord(before) || before == '.' || n.end < len(text) && isWord(text[n.end]) {
		return Match{}, false
	}
	value := text[n.start:n.end]
	switch {
	case before == '+' && n.count <= 15:
		return Match{Phone, n.start, n.end}, n.isPersonalPhone(text)
	case n.shape == 334:
		return Match{Phone, n.start, n.end}, (before == '(' || value[3] == '-') && n.isPersonalPhone(text)
	case n.shape == 324:
		return Match{NationalID, n.start, n.end}, value[3] == '-'
	case n.shape == 4444 || n.shape == 465 || n.shape == 9:
		return Match{Card, n.start, n.end}, isCard(value, n.count)
	}
	return Match{}, false
}

// isPersonalPhone leaves out the numbers that a business publishes.
func (n number) isPersonalPhone(text string) bool {
	before := strings.ToLower(text[max(0, n.start-32):n.start])
	return !tollFree(text[n.start:n.end]) && !slices.ContainsFunc(words().business, func(cue string) bool { return strings.Contains(before, cue) })
}

func tollFree(phone string) bool {
	if countDigits(phone) == 11 {
		phone = strings.TrimPrefix(strings.TrimPrefix(phone, "+"), "1")
	}
	phone = strings.TrimLeft(phone, " -(")
	return countDigits(phone) == 10 && slices.Contains(words().tollFree, phone[:3])
}

// isCard checks the issuer's range, the length that it uses, and the Luhn digit.
func isCard(value string, digits int) bool {
	switch first := value[:2]; {
	case digits == 15 && (first == "34" || first == "37"):
	case digits == 16 && (first[0] == '4' || first >= "51" && first <= "55" || first >= "22" && first <= "27" ||
		first == "35" || first == "60" || first == "62" || first == "65"):
	default:
		return false
	}
	sum := 0
	for _, c := range []byte(value) {
		if isDigit(c) {
			d := int(c - '0')
			if digits--; digits%2 == 1 {
				d = d*2%10 + d/5
			}
			sum += d
		}
	}
	return sum%10 == 0
}

// spacedIBAN reads an IBAN in groups of four, whose check digits start at i.
func spacedIBAN(text string, i int) (Match, bool) {
	start := i - 2
	if start < 0 || !isCapital(text[start]) || !isCapital(text[start+1]) || start > 0 && isWord(text[start-1]) {
		return Match{}, false
	}
	word := ""
	for at := start; len(word) < 34; {
		end := runEnd(text[:min(len(text), at+5)], at, func(c byte) bool { return isDigit(c) || isCapital(c) })
		if end-at > 4 {
			break
		}
		word += text[at:end]
		if len(word) >= 15 && isIBAN(word) {
			return Match{BankAccount, start, end}, true
		}
		if end-at < 4 || !strings.HasPrefix(text[end:], " ") {
			break
		}
		at = end + 1
	}
	return Match{}, false
}

func isIBAN(word string) bool {
	if len(word) > 34 || !isCapital(word[0]) || !isCapital(word[1]) || !isDigit(word[2]) || !isDigit(word[3]) {
		return false
	}
	rest := 0
	for _, c := range []byte(word[4:] + word[:4]) {
		switch {
		case isDigit(c):
			rest = (rest*10 + int(c-'0')) % 97
		case isCapital(c):
			rest = (rest*100 + int(c-'A') + 10) % 97
		default:
			return false
		}
	}
	return rest == 1
}
