package tokens

import (
	"math/bits"
	"sync"
)

// A piece longer than a window is merged a window at a time, which bounds time
// and memory. The tokens in a window's last margin bytes are merged again with
// the next, since the cut may have changed them.
const (
	offsetBits = 12
	window     = 1 << offsetBits
	margin     = 4 * longestToken
)

// A counter holds the tables, and room to merge one window.
type counter struct {
	*vocabulary
	*splitter

	// next and previous link the offsets at which tokens start.
	next, previous [window + 1]uint16
	// best is a tournament tree over the possible merges, each a rank and then
	// an offset, so that its root is the leftmost merge of lowest rank.
	best [2 * window]uint32

	unmerged []span
	batch    [256]piece
	touched  uint64
}

type piece struct {
	size int
	hash uint64
}

type span struct{ start, size int }

var counters = sync.Pool{New: func() any { return &counter{vocabulary: o200k(), splitter: classes()} }}

// take merges the piece s[:size], and returns how many of its tokens fit in
// limit and where they end.
func (c *counter) take(s string, size, limit int) (n, end int) {
	for end < size && n < limit {
		settled := size - end
		c.merge(s[end:], min(settled, window))
		if settled > window {
			settled = window - margin
		}
		var at int
		for ; at < settled && n < limit; n++ {
			at = int(c.next[at])
		}
		end += at
	}
	return n, end
}

// merge runs byte-pair encoding on s[:size], and leaves the tokens in c.next.
func (c *counter) merge(s string, size int) {
	const impossible = none << offsetBits
	leaves := 1 << bits.Len(uint(size-1))
	tree := c.best[:2*leaves]
	// pair returns the merge of the token at i with the one after it.
	pair := func(i int) uint32 {
		if second := int(c.next[i]); second < size {
			return c.rank(s[i:], int(c.next[second])-i)<<offsetBits | uint32(i)
		}
		return impossible
	}
	update := func(i int, merge uint32) {
		for i += leaves; i > 0; i /= 2 {
			tree[i] = merge
			merge = min(merge, tree[i^1])
		}
	}

	for i := range size {
		c.next[i], c.previous[i+1] = uint16(i+1), uint16(i)
	}
	for i := range leaves {
		if tree[leaves+i] = impossible; i+1 < size {
			tree[leaves+i] = c.pairs[uint16(s[i])<<8|uint16(s[i+1])]<<offsetBits | uint32(i)
		}
	}
	for i := leaves - 1; i > 0; i-- {
		tree[i] = min(tree[2*i], tree[2*i+1])
	}
	for tree[1] < impossible {
		i := int(tree[1] % window)
		second := c.next[i]
		c.next[i] = c.next[second]
		c.previous[c.next[i]] = uint16(i)
		update(int(second), impossible)
		update(i, pair(i))
		if before := int(c.previous[i]); i > 0 {
			update(before, pair(before))
		}
	}
}
