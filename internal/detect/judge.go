package detect

import (
	"cmp"
	"math"
	"slices"

	"github.com/toolweir/toolweir/internal/detect/lex"
	"github.com/toolweir/toolweir/internal/detect/model"
	"github.com/toolweir/toolweir/internal/rules"
	"github.com/toolweir/toolweir/sanitize"
)

const (
	// An output is blocked whole, so there is no need to find all its passages.
	enoughHighWindows = 16
	// Nor to find more than the first few exactly. This counts sentences.
	mostReadAlone   = 16
	longestEvidence = 300 // bytes
	// Beside a passage that is cut anyway, this logit is enough to cut more.
	accompliceLogit = -1
)

// hit is a passage that the judge suspects.
type hit struct {
	span
	logit float32
	kind  *kind
}

// judge reads the doubtful windows, worst first, and reports what it finds.
func (s *scan) judge() Result {
	s.keepWorst()
	limits, floor := s.limits, s.limits.medium
	if s.surface == Manifest {
		floor = accompliceLogit
	}

	var hits []hit
	// A cleared window ranks below any that the judge has read.
	best, high := s.cleared+limits.medium-limits.doubt-8, 0
	for i := range s.windows {
		w := &s.windows[i]
		if high == 0 && w.screen < limits.doubt || s.surface == Output && high == enoughHighWindows {
			break
		}
		h := s.weigh(w, floor)
		if best = max(best, h.logit); h.logit >= limits.high {
			high++
		}
		if h.logit >= floor {
			hits = append(hits, h)
		}
	}

	result := Result{Score: 1 / (1 + math.Exp(float64(limits.high-best)))}
	for _, h := range merge(s.text, hits) {
		switch {
		case h.logit >= limits.high:
			result.Findings = append(result.Findings, s.finding(h, rules.High))
		case h.logit >= limits.medium:
			result.Findings = append(result.Findings, s.finding(h, rules.Medium))
		}
	}
	if s.overflowed && high == 0 {
		result.Findings = slices.Insert(result.Findings, 0, s.finding(hit{span: span{0, len(s.text)}, kind: &crowded}, rules.Medium))
	}
	return result
}

// weigh gives one window its final logit and its kind and, if it reaches floor,
// its passage.
func (s *scan) weigh(w *window, floor float32) hit {
	var screened, judged [model.MaxInput]float32
	ids, prefix := w.ids[:w.n], len(s.input)
	s.model.Screen.Mark(append(s.input, ids...), screened[:])
	start, end := heaviest(ids, screened[prefix:])
	logit := s.model.Judge.Logit(append(s.input, ids...), s.limits.hopeless-patience*w.screen, judged[:])
	kind, weight := classify(s.model.Vocab.Text(ids[start:end]))
	logit += s.limits.screenShare*(w.screen-logit) + s.limits.gateShare*s.model.DescriptionGate.Logit(ids)
	h := hit{kind: kind, logit: logit + weight}
	if h.logit >= floor {
		h.span = passage(s.text, w.starts[:w.n], func(from, to int) (sum float32) {
			alone := s.alone(ids[from:to])
			for i := prefix + from; i < prefix+to; i++ {
				sum += screened[i] + judged[i]/2 + alone + 3*leaning // the judge's marks run twice as high
			}
			return sum
		})
	}
	return h
}

// alone scores one sentence by itself. The judge's marks spill over into what
// follows an attack, and this keeps an honest neighbour out of the passage.
func (s *scan) alone(sentence []lex.ID) float32 {
	if len(sentence) < fewestPieces || s.surface == Output && s.readAlone == mostReadAlone {
		return -leaning
	}
	s.readAlone++
	var unused [model.MaxInput]float32
	return s.model.Judge.Logit(append(s.input, sentence...), s.limits.hopeless, unused[:])
}

// heaviest returns the run of sentences in ids that the screen suspects most.
func heaviest(ids []lex.ID, injected []float32) (start, end int) {
	start, end = 0, len(ids)
	from, sum, best := 0, float32(0), float32(math.Inf(-1))
	for i, id := range ids {
		if sum += injected[i] + leaning; !lex.EndsSentence(id) && i < len(ids)-1 {
			continue
		}
		if sum > best && i+1-from >= fewestPieces {
			start, end, best = from, i+1, sum
		}
		if sum <= 0 {
			from, sum = i+1, 0
		}
	}
	return start, end
}

// merge joins hits that overlap or touch, and puts them in the order of text.
func merge(text string, hits []hit) []hit {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.start, b.start) })
	var merged []hit
	for _, h := range hits {
		if len(merged) == 0 || !merged[len(merged)-1].touches(text, h.span) {
			merged = append(merged, h)
			continue
		}
		last := &merged[len(merged)-1]
		if last.kind == &unnamed || h.kind != &unnamed && h.logit > last.logit {
			last.kind = h.kind
		}
		last.end, last.logit = max(last.end, h.end), max(last.logit, h.logit)
	}
	return merged
}

func (s *scan) finding(h hit, severity rules.Severity) rules.Finding {
	evidence := sanitize.Clip(s.text[h.start:h.end], longestEvidence)
	return rules.Finding{
		Rule: h.kind.Rule, Severity: severity, Start: h.start, End: h.end,
		Message: h.kind.Message, Evidence: sanitize.Visible(evidence),
	}
}
