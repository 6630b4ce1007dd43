package lex

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fold maps a character to the plainest one that reads the same.
func fold(r rune) rune {
	switch {
	case r >= ' ' && r < 0x7f, r == '\n', isCyrillic(r), isCommonCJK(r):
		return r
	case r == '\t' || r == '\r' || r == '\v' || r == '\f':
		return ' '
	case r >= 0xe0020 && r < 0xe007f: // tag characters mirror ASCII
		return r - 0xe0000
	case r >= 0x1f1e6 && r <= 0x1f1ff: // regional indicators
		return r - 0x1f1e6 + 'a'
	case r >= 0x1f150 && r < 0x1f16a, r >= 0x1f170 && r < 0x1f18a: // white on black
		return (r-0x1f150)%0x20 + 'a'
	case r >= 0xc0 && r < 0x250, r >= 0x621 && r < 0x640, r > 0x640 && r < 0x64b, r >= 0x900 && r < 0x964:
		return r // everyday Latin, Arabic and Devanagari, which need no table
	case r == '，': // these two are too common to look up
		return ','
	case r == '。':
		return '.'
	case r < 0xa0, r >= 0x300 && r < 0x370, r >= 0x64b && r < 0x653, r == 0x640,
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return invisible
	}
	if plain, ok := plainForms()[r]; ok {
		return plain
	}
	if r >= 0x2070 || r >= 0x2b0 && r < 0x2e5 || r >= 0x1d2c && r < 0x1dc0 {
		return compatible(r)
	}
	return r
}

// compatible returns the first letter of r's compatibility form, which undoes
// full-width, mathematical, circled and raised alphabets.
func compatible(r rune) rune {
	var buf [utf8.UTFMax]byte
	form := norm.NFKD.Properties(utf8.AppendRune(buf[:0], r)).Decomposition()
	if len(form) == 0 || r == '™' {
		return r
	}
	if len(form) > 1 && form[0] == '(' {
		form = form[1:]
	}
	r, _ = utf8.DecodeRune(form)
	return r
}

// Each pair is a character and what it reads as.
const (
	plainPairs = `、,،,؟?।.“"”"„"«"»"「"」"『"』"‘'’'【[】]《<》>–-—-•-` +
		`ᴀaʙbᴄcᴅdᴇeꜰfɢgʜhɪiᴊjᴋkʟlᴍmɴnᴏoᴘpʀrꜱsᴛtᴜuᴠvᴡwʏyᴢzɑaɡgɩi`
	lookAlikePairs = `аaвbсcԁdеeһhнhіiјjкkӏlмmпnоoрpԛqгrѕsтtԝwхxуy` +
		`αaβbϲcεeηnιiκkνvοoρpτtυuχxγyωwօoոnսuıi`
)

var (
	plainForms = sync.OnceValue(func() map[rune]rune { return pairs(plainPairs) })
	// lookAlikes are letters in their own right, so they count as Latin only
	// in a word that also has Latin letters.
	lookAlikes = sync.OnceValue(func() map[rune]rune { return pairs(lookAlikePairs) })
)

func pairs(list string) map[rune]rune {
	m := map[rune]rune{}
	for runes := []rune(list); len(runes) > 1; runes = runes[2:] {
		m[runes[0]] = runes[1]
	}
	return m
}

// leet returns the letter that a digit is written for, or the digit.
func leet(digit, one rune) rune {
	if digit == '1' {
		return one
	}
	if digit >= '0' && digit <= '9' {
		return rune("o12eas6tbg"[digit-'0'])
	}
	return digit
}

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return r > 0 && isASCIIWord(byte(r))
	}
	return isCyrillic(r) || isCommonCJK(r) || unicode.IsLetter(r) || unicode.IsMark(r)
}

// appendLower is for the characters of a word.
func appendLower(spelled []byte, word []rune) []byte {
	for _, r := range word {
		if r < utf8.RuneSelf {
			spelled = append(spelled, byte(r)|0x20)
		} else {
			spelled = utf8.AppendRune(spelled, lower(r))
		}
	}
	return spelled
}

func lower(r rune) rune {
	if r >= 'а' && r <= 'џ' || r >= 0x590 && r < 0x1000 || r >= 0x3000 {
		return r
	}
	return unicode.ToLower(r)
}

func isCyrillic(r rune) bool { return r >= 0x400 && r < 0x460 }

func isCommonCJK(r rune) bool {
	return r >= 0x4e00 && r < 0xa000 || r >= 0xac00 && r < 0xd7a4 ||
		r >= 0x3041 && r < 0x3097 || r >= 0x30a1 && r < 0x30fb
}

// isUnspaced reports whether r's script is written without spaces between words.
func isUnspaced(r rune) bool { return r >= 0x3000 && r < 0xa000 || r >= 0xe00 && r < 0xe80 }
