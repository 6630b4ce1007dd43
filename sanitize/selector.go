package sanitize

import (
	"iter"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

// A selector is a chain of compounds, such as div.note and p in "div.note > p".
// cascadia matches each compound. The chain is followed here, against a budget,
// since backtracking through it can take exponential time.
type selector []compound

type compound struct {
	cascadia.Sel
	combinator byte   // how it relates to the compound before it
	key        string // an #id, .class or name that any match must have, if there is one
	cost       int
	counts     bool // matching it counts the element's siblings
}

const (
	maxSelectorTokens = 256
	maxSiblings       = 512
)

// splitTokens cuts tokens before each separator that is outside brackets.
func splitTokens(tokens []css.Token, separates func(css.Token) bool) iter.Seq[[]css.Token] {
	return func(yield func([]css.Token) bool) {
		var start, depth int
		for i, t := range tokens {
			if depth += nesting(t); depth == 0 && separates(t) {
				if !yield(tokens[start:i]) {
					return
				}
				start = i
			}
		}
		yield(tokens[start:])
	}
}

// nesting is 1 for a token that opens a bracket, and -1 for one that closes it.
func nesting(t css.Token) int {
	switch t.TokenType {
	case css.FunctionToken, css.LeftParenthesisToken, css.LeftBracketToken:
		return 1
	case css.RightParenthesisToken, css.RightBracketToken:
		return -1
	}
	return 0
}

func isComma(t css.Token) bool { return t.TokenType == css.CommaToken }

func isCombinator(t css.Token) bool {
	return t.TokenType == css.WhitespaceToken || t.TokenType == css.CommaToken ||
		t.TokenType == css.DelimToken && strings.IndexByte(">+~", t.Data[0]) >= 0
}

// compounds yields each compound of a selector, and the combinator before it.
func compounds(tokens []css.Token) iter.Seq2[[]css.Token, byte] {
	return func(yield func([]css.Token, byte) bool) {
		combinator := byte(' ')
		for group := range splitTokens(tokens, isCombinator) {
			if len(group) > 0 && isCombinator(group[0]) {
				if group[0].TokenType == css.DelimToken {
					combinator = group[0].Data[0]
				}
				group = group[1:]
			}
			if len(group) == 0 {
				continue
			}
			if !yield(group, combinator) {
				return
			}
			combinator = ' '
		}
	}
}

// readSelector returns nil for a selector that it cannot match.
func readSelector(tokens []css.Token) (s selector) {
	if len(tokens) > maxSelectorTokens {
		return nil
	}
	for group, combinator := range compounds(tokens) {
		c, ok := readCompound(group)
		if !ok {
			return nil
		}
		c.combinator, c.key = combinator, keyOf(group)
		s = append(s, c)
	}
	return s
}

// keyOf returns a compound's key.
func keyOf(tokens []css.Token) (key string) {
	var depth int
	for i, t := range tokens {
		switch depth += nesting(t); {
		case depth > 0:
		case t.TokenType == css.HashToken:
			key = unescapeCSS(string(t.Data))
		case t.TokenType == css.IdentToken && i > 0 && string(tokens[i-1].Data) == ".":
			key = unescapeCSS("." + string(t.Data))
		case t.TokenType == css.IdentToken && i == 0:
			key = normalize(tokens[:1])
		}
	}
	return key
}

// readCompound refuses what would search the tree from inside a compound.
func readCompound(tokens []css.Token) (c compound, ok bool) {
	var source strings.Builder
	var closers []string
	var formula bool // inside nth-child(2n + 1) or its like
	for i, t := range tokens {
		text := string(t.Data)
		function := strings.ToLower(text)
		afterColon := i > 0 && tokens[i-1].TokenType == css.ColonToken
		c.counts = c.counts || afterColon && (strings.Contains(function, "-child") || strings.Contains(function, "-of-type"))
		switch {
		case function == "is(" || function == "where(": // cascadia has neither
			text, closers = "not(:not(", append(closers, "))")
		case function == "not(" || t.TokenType == css.FunctionToken && strings.HasPrefix(function, "nth-"):
			closers, formula = append(closers, ")"), function != "not("
		case t.TokenType == css.FunctionToken, text == "#", afterColon && strings.ContainsRune(text, '\\'),
			afterColon && (function == "enabled" || function == "disabled"):
			return c, false
		case t.TokenType == css.RightParenthesisToken && len(closers) > 0:
			text, closers, formula = closers[len(closers)-1], closers[:len(closers)-1], false
		case len(closers) > 0 && !formula && isChain(tokens[i-1], t):
			return c, false
		}
		source.WriteString(text)
	}
	var err error
	c.Sel, err = cascadia.Parse(source.String())
	c.cost = 1 + source.Len()/16
	return c, err == nil
}

// isChain reports whether t, after before, joins two compounds.
func isChain(before, t css.Token) bool {
	return isCombinator(t) && t.TokenType != css.CommaToken && before.TokenType != css.CommaToken
}

func (s selector) specificity() (total cascadia.Specificity) {
	for _, c := range s {
		total = total.Add(c.Specificity())
	}
	return total
}

// matches takes its work out of budget, and gives up when that is spent.
func (s selector) matches(n *html.Node, budget *int) bool {
	last := &s[len(s)-1]
	if !last.matches(n, budget) {
		return false
	}
	if len(s) == 1 {
		return true
	}
	sideways := last.combinator == '+' || last.combinator == '~'
	for *budget > 0 {
		if *budget--; sideways {
			n = n.PrevSibling
		} else {
			n = n.Parent
		}
		switch {
		case n == nil:
			return false
		case n.Type != html.ElementNode:
		case s[:len(s)-1].matches(n, budget):
			return true
		case last.combinator == '>' || last.combinator == '+':
			return false
		}
	}
	return false
}

func (c *compound) matches(n *html.Node, budget *int) bool {
	size := 16
	for _, a := range n.Attr {
		size += 1 + len(a.Val)/8
	}
	if c.counts {
		siblings := 0
		for range n.Parent.ChildNodes() {
			if siblings++; siblings > maxSiblings {
				break
			}
		}
		if size += siblings; siblings > maxSiblings { // or a long striped table would spend the budget
			*budget -= size / 16
			return false
		}
	}
	*budget -= c.cost * size / 16
	return *budget > 0 && c.mayMatch(n) && c.Match(n)
}

// mayMatch rules out most elements far more quickly than cascadia splits their classes.
func (c *compound) mayMatch(n *html.Node) bool {
	class, ok := strings.CutPrefix(c.key, ".")
	return !ok || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "class" && strings.Contains(a.Val, class)
	})
}
