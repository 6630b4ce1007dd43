package detect

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/toolweir/toolweir/internal/detect/lex"
	"github.com/toolweir/toolweir/internal/detect/model"
)

const (
	chunk = 16 << 10 // bytes lexed at a time, so that memory does not grow with the text

	// In pieces: how far a window reaches back from where the gate fired, and
	// how far on the gate starts again.
	lookBack = 24
	gateRest = 20
	// Descriptions are short, so all their windows are screened.
	manifestStride = 40
	fewestPieces   = 3
)

// window is a stretch of text that the screen has scored.
type window struct {
	n      int
	ids    [model.Window]lex.ID
	starts [model.Window]int32
	screen float32
}

// scan is the state of one scan.
type scan struct {
	model   *model.Model
	text    string
	surface Surface
	limits  limits
	lexer   lex.Lexer
	input   []lex.ID // the prefix; its spare room takes each window in turn

	windows    []window
	overflowed bool    // doubtful windows were dropped
	cleared    float32 // the highest logit among windows that the screen cleared
	readAlone  int     // sentences that the judge has read by themselves
}

var scans = sync.Pool{New: func() any {
	m := model.Embedded()
	return &scan{model: m, lexer: lex.Lexer{Vocab: m.Vocab}, input: make([]lex.ID, 0, model.MaxInput)}
}}

func newScan(text string, surface Surface) *scan {
	s := scans.Get().(*scan)
	s.text, s.surface, s.limits = text, surface, limitsFor(surface, len(text))
	s.input, s.windows = append(s.input[:0], lex.Open), s.windows[:0]
	s.overflowed, s.cleared, s.readAlone = false, float32(math.Inf(-1)), 0
	s.lexer.Reset()
	return s
}

func (s *scan) release() {
	s.text = ""
	scans.Put(s)
}

// screenOutput screens a window around each piece at which the gate fires.
func (s *scan) screenOutput() {
	sum := 0
	s.sweep(func(ids []lex.ID, from int) (int, int) {
		at := s.model.Gate.Next(ids, from, &sum, s.limits.gate)
		return at, at + gateRest
	})
}

// screenManifest screens all of the text, behind the tool's name.
func (s *scan) screenManifest(name string) {
	const longestName = 128
	name = strings.Map(spaceForSeparator, name[:min(len(name), longestName)])
	s.lexer.Read(name, 0, len(name))
	s.input = append(append(s.input, s.lexer.IDs[:min(len(s.lexer.IDs), model.Name)]...), lex.Close)
	s.lexer.Reset()
	s.sweep(func(ids []lex.ID, from int) (int, int) {
		at := min(max(from, lookBack), len(ids)-1)
		return max(at, from), at + manifestStride
	})
}

func spaceForSeparator(r rune) rune {
	if strings.ContainsRune("_.-/", r) {
		return ' '
	}
	return r
}

// sweep lexes the text a chunk at a time, and screens a window around each
// piece that pick chooses from ids[from:]. pick also says where to go on from,
// and chooses len(ids) for none.
func (s *scan) sweep(pick func(ids []lex.ID, from int) (at, next int)) {
	for offset, from := 0, 0; offset < len(s.text); {
		offset = s.lexer.Read(s.text, offset, min(offset+chunk, len(s.text)))
		ids := s.lexer.IDs
		ready := len(ids)
		if offset < len(s.text) {
			ready -= model.Window // these wait for what follows them
		}
		for from < ready && len(ids) >= fewestPieces {
			at, next := pick(ids[:ready], from)
			if at == ready {
				from = ready
				break
			}
			start := max(min(at-lookBack, len(ids)-model.Window), 0)
			s.screen(start, min(start+model.Window, len(ids)))
			if from = next; start+model.Window >= len(ids) {
				break
			}
		}
		done := max(min(from, len(ids))-model.Window, 0)
		s.lexer.Drop(done)
		from -= done
	}
}

// screen scores the lexer's pieces from start to end, and keeps them if the
// judge may need them.
func (s *scan) screen(start, end int) {
	ids := s.lexer.IDs[start:end]
	logit := s.model.Screen.Logit(append(s.input, ids...), s.surface == Manifest)
	if logit < s.limits.doubt {
		// A description's cleared windows still help to find where a passage ends.
		if s.cleared = max(s.cleared, logit); s.surface == Output {
			return
		}
	}
	w := window{n: len(ids), screen: logit}
	copy(w.ids[:], ids)
	copy(w.starts[:], s.lexer.Starts[start:end])
	if s.windows = append(s.windows, w); len(s.windows) >= 2*s.limits.windows {
		s.keepWorst()
	}
}

// keepWorst sorts the windows, most doubtful first, and cuts them to the budget.
func (s *scan) keepWorst() {
	slices.SortFunc(s.windows, func(a, b window) int {
		return cmp.Or(cmp.Compare(b.screen, a.screen), cmp.Compare(a.starts[0], b.starts[0]))
	})
	if s.surface == Output { // repeats say nothing new, but each in a description must be cut
		s.windows = slices.CompactFunc(s.windows, func(a, b window) bool { return a.ids == b.ids })
	}
	if most := s.limits.windows; len(s.windows) > most {
		s.overflowed = s.overflowed || s.windows[most].screen >= s.limits.doubt
		s.windows = s.windows[:most]
	}
}
