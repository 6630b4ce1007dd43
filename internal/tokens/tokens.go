// Package tokens counts o200k tokens, offline and in linear time.
//
// It agrees with tiktoken on valid UTF-8, and reads special tokens as ordinary
// text. The vocabulary loads on the first count that needs it.
package tokens

import (
	"math"
	"unicode/utf8"
)

// Count returns the number of tokens in s.
func Count(s string) int {
	n, _ := count(s, math.MaxInt)
	return n
}

// Within reports whether s has at most limit tokens. It does only as much of the
// count as decides that, and none when the length of s does.
func Within(s string, limit int) bool {
	if len(s) <= limit {
		return true
	}
	if len(s)/longestToken > limit {
		return false
	}
	c := counters.Get().(*counter)
	defer counters.Put(c)

	// The count is between least and most. A byte not yet read may be a token,
	// and so may each byte of a piece not yet merged. Merging is the slow part.
	least, most := 0, len(s)
	undecided := func() bool { return least <= limit && most > limit }
	c.unmerged = c.unmerged[:0]
	for at := 0; at < len(s) && undecided(); {
		for _, p := range c.split(s, at) {
			if at += p.size; c.find(p.hash) != none {
				least, most = least+1, most-p.size+1
			} else {
				least, c.unmerged = least+2, append(c.unmerged, span{at - p.size, p.size})
			}
		}
	}
	for _, p := range c.unmerged {
		if !undecided() {
			break
		}
		n, _ := c.take(s[p.start:], p.size, limit-least+3)
		least, most = least+n-2, most-p.size+n
	}
	return least <= limit && most <= limit
}

// split gives a batch of the pieces from s[at:] on. It touches each one's slot in
// a loop with nothing else to do, so that the processor fetches many at once.
func (c *counter) split(s string, at int) []piece {
	batch := c.batch[:0]
	for at < len(s) && len(batch) < cap(batch) {
		size := c.nextPiece(s[at:])
		batch, at = append(batch, piece{size, c.hash(s[at:], size)}), at+size
	}
	for _, p := range batch {
		c.touched |= c.slots[firstSlot(p.hash)]
	}
	return batch
}

// Prefix returns the length in bytes of the longest prefix of s that has at most
// limit tokens and ends between two of the tokens of s, moved back to the start
// of a rune. It is 0 if the first rune does not fit.
func Prefix(s string, limit int) int {
	if limit = max(limit, 0); len(s) <= limit {
		return len(s)
	}
	// Text splits differently at its end, so a cut can cost a token or two.
	reach := s[:min(len(s), limit*longestToken)]
	for budget := limit; ; budget-- {
		_, end := count(reach, budget)
		if end == len(s) {
			return end
		}
		for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(s[end]); back++ {
			end--
		}
		if Within(s[:end], limit) {
			return end
		}
	}
}

// count takes tokens from s until it has limit of them, and returns how many it
// took and where they end.
func count(s string, limit int) (n, end int) {
	c := counters.Get().(*counter)
	defer counters.Put(c)
	for end < len(s) && n < limit {
		took, size := 1, c.nextPiece(s[end:])
		if c.rank(s[end:], size) == none {
			took, size = c.take(s[end:], size, limit-n)
		}
		n, end = n+took, end+size
	}
	return n, end
}
