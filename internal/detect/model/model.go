// Package model runs the detector's three learned stages, each slower and
// surer than the last: the gate reads every piece, the screen reads the windows
// that the gate passes, and the judge reads those that the screen doubts.
//
// The trainer in ../train writes vocab.txt and weights.bin; CARD.md describes them.
package model

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/toolweir/toolweir/internal/detect/lex"
	"github.com/toolweir/toolweir/internal/detect/nn"
)

// The sizes, in pieces, that the models were trained on.
const (
	Window = 60 // of text
	Name   = 8  // of a tool's name

	// MaxInput is a window behind the longest prefix: Open, a name, Close.
	MaxInput = Window + Name + 2
)

var (
	//go:embed vocab.txt
	vocabulary string
	//go:embed weights.bin
	weights string
)

// Model is safe for concurrent use.
type Model struct {
	Vocab *lex.Vocab
	Gate  Gate
	// DescriptionGate stops nothing: it has a share in a description's score. It
	// learned from labels and not from the judge, so their mistakes differ.
	DescriptionGate Gate
	Screen          Screen
	Judge           Judge
}

// Embedded returns the model in the binary. Its large tables stay where they
// lie, so only the pages that a scan touches take memory.
var Embedded = sync.OnceValue(func() *Model {
	m, err := Load(weights)
	if err != nil {
		panic(err) // the binary was built from a damaged file
	}
	return m
})

const (
	magic     = "toolweir weights 1\n"
	alignment = 64
)

// Load reads weights that the trainer wrote for the embedded vocabulary.
func Load(file string) (*Model, error) {
	r := &reader{file: file, at: len(magic), ok: strings.HasPrefix(file, magic)}
	pieces := strings.Count(vocabulary, "\n") + 1
	m := &Model{
		Gate: readGate(r, pieces), DescriptionGate: readGate(r, pieces),
		Screen: readScreen(r, pieces), Judge: readJudge(r, pieces),
	}
	if !r.ok || r.at != len(file) {
		return nil, errors.New("the detector's weights are damaged, or were trained for another version")
	}
	m.Vocab = lex.NewVocab(vocabulary)
	return m, nil
}

// reader hands out the file's arrays in order. After a fault it hands out
// empty ones.
type reader struct {
	file string
	at   int
	ok   bool
}

func (r *reader) bytes(size int) string {
	start := nn.RoundUp(r.at+4, alignment)
	r.ok = r.ok && start+size <= len(r.file) && int(uint32At(r.file[r.at:])) == size
	if !r.ok {
		return ""
	}
	r.at = start + size
	return r.file[start:r.at]
}

func (r *reader) floats(n int) []float32 {
	data, values := r.bytes(4*n), make([]float32, n)
	for i := range len(data) / 4 {
		values[i] = float32At(data[4*i:])
	}
	return values
}

func (r *reader) dense(in, out int) nn.Dense {
	return nn.Dense{Panels: r.bytes(in * out), Constants: r.floats(3 * out)}
}

func (r *reader) norm(width int) nn.Norm {
	return nn.Norm{Gain: r.floats(width), Bias: r.floats(width)}
}

func uint32At(s string) uint32   { return binary.LittleEndian.Uint32([]byte(s[:4])) }
func float32At(s string) float32 { return math.Float32frombits(uint32At(s)) }
