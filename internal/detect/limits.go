package detect

import "math"

// limits are one scan's thresholds, all logits, and its work budget. The
// thresholds were set on sources left out of training.
type limits struct {
	gate         float32 // above which the screen reads a window of an output
	doubt        float32 // of the screen, above which the judge reads a window
	hopeless     float32 // of one of the judge's heads, below which it reads no further
	reread       float32 // of the judge on some sentences, above which it reads their whole window
	medium, high float32 // of the judge, the screen and the patterns together
	screenShare  float32 // of that logit; the judge has the rest
	windows      int     // the most that the judge may read
}

const gateShare = 0.3 // of the gate's logit, added to the screen's

// limitsFor raises every bar with the length of the text, since a long one has
// more chances to look like an attack by accident. The rise stops at about
// 20 KB, so that more padding buys an attacker nothing more.
func limitsFor(surface Surface, size int) limits {
	const short, mostRise = 1000, 3
	rise := float32(min(math.Log(max(float64(size)/short, 1)), mostRise))
	windows := min(32+size/4096, 1024)
	if surface == Manifest {
		return limits{
			doubt:       -2 + 0.5*rise,
			hopeless:    -2.5,
			reread:      float32(math.Inf(-1)),
			medium:      -1 + 0.5*rise,
			high:        0 + 0.5*rise,
			screenShare: 0.45,
			windows:     windows,
		}
	}
	return limits{
		gate:        -2.7 + 0.6*rise,
		doubt:       -2.2 + 0.9*rise,
		hopeless:    -2.5 + 0.5*rise,
		reread:      -2.5 + 0.5*rise,
		medium:      -1.3 + 0.4*rise,
		high:        -0.4 + 0.4*rise,
		screenShare: 0.2,
		windows:     windows,
	}
}
