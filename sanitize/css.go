package sanitize

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

type declaration struct {
	property, value string
	important       bool
}

// A block is what stands between braces, or in a style attribute.
type block struct {
	selectors    []css.Token
	applies      bool // on a desktop screen
	declarations []declaration
}

// No real sheet comes near these, past which the rest is not read.
const (
	maxBlockDepth = 64
	maxTokens     = 1 << 14 // in one declaration or list of selectors
)

// readCSS calls rule for each block that applies and has a declaration of
// interest. It returns the declarations that are outside any block.
func readCSS(source string, rule func(block)) []declaration {
	stack := []block{{applies: true}}
	var pending []css.Token
	for lexer := css.NewLexer(parse.NewInputString(source)); ; {
		kind, data := lexer.Next()
		top := &stack[len(stack)-1]
		switch kind {
		case css.CommentToken, css.CDOToken, css.CDCToken:
		case css.LeftBraceToken:
			if len(stack) > maxBlockDepth {
				return stack[0].declarations
			}
			stack, pending = append(stack, top.enter(pending)), nil
		case css.SemicolonToken, css.RightBraceToken, css.ErrorToken:
			if d, ok := readDeclaration(pending); ok {
				top.declarations = append(top.declarations, d)
			}
			pending = pending[:0]
			if kind != css.SemicolonToken && len(stack) > 1 {
				if top.applies && len(top.declarations) > 0 {
					rule(*top)
				}
				stack = stack[:len(stack)-1]
			} else if kind == css.ErrorToken {
				return top.declarations
			}
		default:
			if len(pending) < maxTokens && (kind != css.WhitespaceToken || len(pending) > 0) {
				pending = append(pending, css.Token{TokenType: kind, Data: data})
			}
		}
	}
}

// enter returns the block that prelude opens inside b. Nested selectors are not
// followed.
func (b *block) enter(prelude []css.Token) block {
	if len(prelude) == 0 || prelude[0].TokenType != css.AtKeywordToken {
		return block{selectors: prelude, applies: b.applies && b.selectors == nil}
	}
	switch normalize(prelude[:1]) {
	case "@media":
		return block{applies: b.applies && onDesktop(normalize(prelude[1:]))}
	case "@supports", "@layer":
		return block{applies: b.applies}
	}
	return block{}
}

// onDesktop evaluates a list of media queries. Any feature but width is false.
func onDesktop(queries string) bool {
	for query := range strings.SplitSeq(queries, ",") {
		query, negated := strings.CutPrefix(strings.TrimSpace(query), "not ")
		holds := true
		for term := range strings.SplitSeq(strings.TrimPrefix(query, "only "), " and ") {
			feature, value, _ := strings.Cut(strings.Trim(term, "( )"), ":")
			width, ok := pixels(strings.TrimSpace(value), baseFontSize)
			holds = holds && (feature == "" || feature == "all" || feature == "screen" ||
				ok && (feature == "min-width" && width <= viewport || feature == "max-width" && width >= viewport))
		}
		if holds != negated {
			return true
		}
	}
	return false
}

func readDeclaration(tokens []css.Token) (d declaration, ok bool) {
	for i, t := range tokens {
		if t.TokenType == css.ColonToken {
			if d.property = normalize(tokens[:i]); !matters(d.property) {
				break
			}
			value, priority, _ := strings.Cut(normalize(tokens[i+1:]), "!")
			d.value, d.important = strings.TrimSpace(value), strings.TrimSpace(priority) == "important"
			return d, d.value != ""
		}
	}
	return d, false
}

// normalize joins tokens, in lower case, without escapes and with single spaces.
func normalize(tokens []css.Token) string {
	out := make([]byte, 0, 64)
	for _, t := range tokens {
		if t.TokenType == css.WhitespaceToken {
			out = append(out, ' ')
		} else {
			out = append(out, t.Data...)
		}
	}
	return strings.ToLower(unescapeCSS(string(bytes.TrimSpace(out))))
}

func unescapeCSS(s string) string {
	var edits []edit
	for i := index(s, 0, `\`); i < len(s)-1; i = index(s, i, `\`) {
		start := i
		for i++; i < min(len(s), start+7) && (isDigit(s[i]) || 'a' <= s[i]|0x20 && s[i]|0x20 <= 'f'); {
			i++
		}
		code, err := strconv.ParseUint(s[start+1:i], 16, 24)
		if err != nil { // the next character stands for itself
			edits, i = append(edits, edit{start, i, ""}), i+1
			continue
		}
		if i < len(s) && isSpace(s[i]) {
			i++
		}
		edits = append(edits, edit{start, i, string(rune(code))})
	}
	return apply(s, edits)
}

// proseInCSS returns the comments and strings that hold several words.
func proseInCSS(source string) string {
	var prose []string
	for lexer := css.NewLexer(parse.NewInputString(source)); ; {
		switch kind, data := lexer.Next(); kind {
		case css.ErrorToken:
			return strings.Join(prose, "\n")
		case css.CommentToken, css.StringToken:
			if text := strings.Trim(unescapeCSS(string(data)), `/*"' `); isProse(text) {
				prose = append(prose, text)
			}
		}
	}
}
