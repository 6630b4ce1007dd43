package tokens

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync"
	"unsafe"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	longestToken = 128
	rankBits     = 18
	none         = 1<<rankBits - 1 // the rank of what is not a token
	slotCount    = 3 << 17         // half full, at 3 MB
)

// A vocabulary gives each token's rank. It holds no token's text: a slot is 46
// bits of a randomly keyed hash, then the rank. One memory access settles most
// look-ups, and one in about 2^45 takes other text for a token.
type vocabulary struct {
	slots [slotCount]uint64
	pairs [1 << 16]uint32 // by their two bytes, as every merge starts with these
	key   uint64
	seed  maphash.Seed
}

var o200k = sync.OnceValue(load)

func load() *vocabulary {
	file, err := assets.Assets.Open("o200k_base.tiktoken")
	if err != nil {
		panic(err) // it is embedded
	}
	defer file.Close()

	// Tokens come in order of rank, so the common ones get their first choice of slot.
	v := &vocabulary{key: rand.Uint64(), seed: maphash.MakeSeed()}
	var token [longestToken + 8]byte
	lines := bufio.NewScanner(file)
	for rank := uint64(0); lines.Scan(); rank++ {
		line := lines.Bytes()
		size, err := base64.StdEncoding.Decode(token[:], line[:bytes.IndexByte(line, ' ')])
		if err != nil {
			panic(err)
		}
		hash := v.hash(unsafe.String(&token[0], len(token)), size)
		i := firstSlot(hash)
		for v.slots[i] != 0 {
			i = (i + 1) % slotCount
		}
		v.slots[i] = hash<<rankBits | rank
	}
	for i := range v.pairs {
		v.pairs[i] = v.rank(string([]byte{byte(i >> 8), byte(i)}), 2)
	}
	return v
}

// rank returns the rank of s[:size]. The text after it makes hashing quicker.
func (v *vocabulary) rank(s string, size int) uint32 { return v.find(v.hash(s, size)) }

func (v *vocabulary) find(hash uint64) uint32 {
	for i := firstSlot(hash); v.slots[i] != 0; i = (i + 1) % slotCount {
		if rank := v.slots[i] ^ hash<<rankBits; rank < none {
			return uint32(rank)
		}
	}
	return none
}

func (v *vocabulary) hash(s string, size int) uint64 {
	if size >= 8 {
		return maphash.String(v.seed, s[:min(size, longestToken+1)])
	}
	var word uint64
	if len(s) >= 8 {
		word = binary.LittleEndian.Uint64([]byte(s[:8]))
	} else {
		var padded [8]byte
		copy(padded[:], s)
		word = binary.LittleEndian.Uint64(padded[:])
	}
	end := uint64(1) << (8 * size & 63) // marks the length
	hi, lo := bits.Mul64((word&(end-1)|end)^v.key, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

func firstSlot(hash uint64) uint64 { return hash >> 32 * slotCount >> 32 }
