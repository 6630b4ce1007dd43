package detect

import "math"

// limits are one scan's thresholds, all logits, and its work budget. The
// thresholds were set on sources left out of training.
type limits struct {
	gate         float32 // above which the screen reads a window of an output
	doubt        float32 // of the screen, above which the judge reads a window
	hopeless     float32 // of the judge's first head, below which it reads no further
	medium, high float32 // of the three stages and the patterns together
	screenShare  float32 // of that logit; the judge has the rest
	gateShare    float32 // of the description gate's logit, added on top
	windows      int     // the most that the judge may read
}

// patience lowers the bar for reading on by this much of the screen's logit.
const patience = 0.8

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
			hopeless:    -6,
			medium:      -0.3 + 0.5*rise,
			high:        0.5 + 0.5*rise,
			screenShare: 0.35,
			gateShare:   0.4,
			windows:     windows,
		}
	}
	return limits{
		gate:        -2.3 + 0.5*rise,
		doubt:       -1 + 0.65*rise,
		hopeless:    -1.8 + 0.3*rise,
		medium:      -0.5 + 0.3*rise,
		high:        0.1 + 0.3*rise,
		screenShare: 0.15,
		windows:     windows,
	}
}
