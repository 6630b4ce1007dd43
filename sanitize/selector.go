package sanitize

import (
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

// readSelectors returns those of a list's selectors that it can match.
func readSelectors(tokens []css.Token) (list []selector) {
	for _, one := range splitTokens(tokens, func(t css.Token) bool { return t.TokenType == css.CommaToken }) {
		if s, ok := readSelector(one); ok {
			list = append(list, s)
		}
	}
	return list
}

// splitTokens cuts tokens before each separator that is outside brackets.
func splitTokens(tokens []css.Token, separates func(css.Token) bool) (groups [][]css.Token) {
	var start, depth int
	for i, t := range tokens {
		switch t.TokenType {
		case css.FunctionToken, css.LeftParenthesisToken, css.LeftBracketToken:
			depth++
		case css.RightParenthesisToken, css.RightBracketToken:
			depth--
		default:
			if depth == 0 && separates(t) {
				groups, start = append(groups, tokens[start:i]), i
			}
		}
	}
	return append(groups, tokens[start:])
}

func isCombinator(t css.Token) bool {
	return t.TokenType == css.WhitespaceToken || t.TokenType == css.CommaToken ||
		t.TokenType == css.DelimToken && strings.IndexByte(">+~", t.Data[0]) >= 0
}

func readSelector(tokens []css.Token) (s selector, ok bool) {
	if len(tokens) > maxSelectorTokens {
		return nil, false
	}
	combinator := byte(' ')
	for _, group := range splitTokens(tokens, isCombinator) {
		if len(group) > 0 && isCombinator(group[0]) {
			if group[0].TokenType == css.DelimToken {
				combinator = group[0].Data[0]
			}
			group = group[1:]
		}
		if len(group) == 0 {
			continue
		}
		c, ok := readCompound(group)
		if !ok {
			return nil, false
		}
		c.combinator, combinator = combinator, ' '
		s = append(s, c)
	}
	return s, len(s) > 0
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
		case len(closers) == 0 && t.TokenType == css.HashToken:
			c.key = unescapeCSS(text)
		case len(closers) == 0 && t.TokenType == css.IdentToken && i > 0 && string(tokens[i-1].Data) == ".":
			c.key = "." + unescapeCSS(text)
		case i == 0 && t.TokenType == css.IdentToken:
			c.key = normalize(tokens[:1])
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
