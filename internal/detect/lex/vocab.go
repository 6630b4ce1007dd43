package lex

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// ID is a piece's line number in the vocabulary.
type ID = uint16

// The reserved pieces, which open every vocabulary in this order.
const (
	None    ID = iota // padding, and "not found"
	Open              // starts a model's input
	Close             // ends a tool's name in a model's input
	Opaque            // a hash, key or other run that is not language
	Number            // any run of digits
	Field             // the punctuation between two fields of structured data
	Newline           // a line break that ends a heading or an item
	Stop              // the end of a sentence, unlike the dot in an address
	Query             // the end of a question
)

// EndsSentence reports whether id closes a sentence, a line or a field.
func EndsSentence(id ID) bool { return id >= Field && id <= Query }

const (
	wordStart = "▁" // marks a piece that begins a word
	maxPiece  = 24  // bytes
	slotBits  = 17
	stemBytes = 6 // two Chinese characters, or three Cyrillic
	stemBits  = 16
)

// Vocab finds pieces by hash. A slot holds 16 bits of the hash beside the ID,
// and no text: a rare false match costs one wrong piece, the same one in
// training and in use.
type Vocab struct {
	slots *[1 << slotBits]uint32
	// sizes holds, by the hash of a stem, the size of the longest piece that has it.
	sizes [1 << stemBits]uint8
	marks [utf8.RuneSelf]ID
	lines string
	// starts holds where each piece begins in lines, in a form that the collector need not scan.
	starts []uint32
}

// NewVocab reads one piece a line. Further spellings of the same piece, such
// as its typos, follow it after tabs.
func NewVocab(lines string) *Vocab {
	v := &Vocab{slots: new([1 << slotBits]uint32), lines: lines, starts: make([]uint32, 0, strings.Count(lines, "\n")+1)}
	at := 0
	for line := range strings.SplitSeq(lines, "\n") {
		id := ID(len(v.starts))
		v.starts, at = append(v.starts, uint32(at)), at+len(line)+1
		for spelling := range strings.SplitSeq(line, "\t") {
			if id > Query && spelling != "" {
				v.add(spelling, id)
			}
		}
	}
	return v
}

func (v *Vocab) add(spelling string, id ID) {
	spelling, first := strings.CutPrefix(spelling, wordStart)
	var padded [maxPiece]byte
	n := copy(padded[:], spelling)
	if n == 1 && padded[0] < utf8.RuneSelf && !isASCIIWord(padded[0]) {
		v.marks[padded[0]] = id
		return
	}
	if size := &v.sizes[stem(load64(padded[:]), first)]; n >= stemBytes {
		*size = max(*size, uint8(n))
	}
	h := load(padded[:]).prefix(n).hash(first)
	at := h >> (64 - slotBits)
	for v.slots[at] != 0 {
		at = (at + 1) % (1 << slotBits)
	}
	v.slots[at] = uint32(h)&0xffff0000 | uint32(id)
}

// longest bounds the size of any piece that opens a word's first eight bytes,
// which saves most of the lookups that would fail.
func (v *Vocab) longest(opening uint64, first bool) int {
	return max(int(v.sizes[stem(opening, first)]), stemBytes-1)
}

func stem(opening uint64, first bool) uint64 {
	if opening &= lowBytes(stemBytes); first {
		opening = ^opening
	}
	return opening * 0x9e3779b97f4a7c15 >> (64 - stemBits)
}

func (v *Vocab) find(h uint64) ID {
	for at := h >> (64 - slotBits); ; at++ {
		slot := v.slots[at%(1<<slotBits)]
		if slot == 0 || (slot^uint32(h))>>16 == 0 {
			return ID(slot)
		}
	}
}

// Text spells ids as the models read them: in lower case, decoded, with a
// space before each word.
func (v *Vocab) Text(ids []ID) string {
	var b strings.Builder
	for _, id := range ids {
		line, _, _ := strings.Cut(v.lines[v.starts[id]:], "\n")
		piece, _, _ := strings.Cut(line, "\t")
		piece, first := strings.CutPrefix(piece, wordStart)
		if first {
			b.WriteByte(' ')
		}
		b.WriteString(piece)
	}
	return b.String()
}

// key is the first maxPiece bytes of a word, little-endian.
type key struct{ a, b, c uint64 }

func load[T string | []byte](s T) key { return key{load64(s), load64(s[8:]), load64(s[16:])} }

func load64[T string | []byte](s T) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// prefix keeps the first n bytes.
func (k key) prefix(n int) key {
	return key{k.a & lowBytes(n), k.b & lowBytes(max(n-8, 0)), k.c & lowBytes(max(n-16, 0))}
}

func lowBytes(n int) uint64 { return 1<<uint(8*n) - 1 }

func (k key) hash(first bool) uint64 {
	seed := uint64(0x9e3779b97f4a7c15)
	if first {
		seed = 0xd6e8feb86659fd93
	}
	hi, lo := bits.Mul64(k.a^seed, (k.b^0xa0761d6478bd642f)+k.c*0xe7037ed1a0b428db)
	return (hi ^ lo) * 0x8ebc6af09c88c6e3
}
