package model

import (
	"math"
	"sync"

	"github.com/toolweir/toolweir/internal/detect/lex"
	"github.com/toolweir/toolweir/internal/detect/nn"
)

const (
	width     = 384
	inner     = 1536
	headWidth = nn.Lanes
	layers    = 6
	// The verdict is the mean of the last heads, which errs less than the last alone.
	voters = 4
	// A deeper head is surer, so its bar for stopping is this much higher a layer.
	surer = 0.2

	// An embedding is four bits a value, then the row's step in units.
	embeddingSize = width/2 + 1
	judgeRows     = (MaxInput + nn.TileRows - 1) / nn.TileRows * nn.TileRows
	judgeColumns  = (MaxInput + nn.Lanes - 1) / nn.Lanes * nn.Lanes
	masked        = -1e9
)

// Judge is a multilingual BERT encoder, cut to its first layers and fine-tuned.
type Judge struct {
	unit       float32
	embeddings string
	positions  []float32
	norm       nn.Norm
	layers     [layers]layer
	heads      [layers]nn.Dense // one after each layer, so that an easy passage can leave early
}

type layer struct {
	qkv, mix, up, down nn.Dense
	mixNorm, downNorm  nn.Norm
}

func readJudge(r *reader, pieces int) Judge {
	j := Judge{
		unit: r.floats(1)[0], embeddings: r.bytes(pieces * embeddingSize),
		positions: r.floats(MaxInput * width), norm: r.norm(width),
	}
	for i := range j.layers {
		j.layers[i] = layer{
			qkv: r.dense(width, 3*width), mix: r.dense(width, width), mixNorm: r.norm(width),
			up: r.dense(width, inner), down: r.dense(inner, width), downNorm: r.norm(width),
		}
	}
	for i := range j.heads {
		j.heads[i] = r.dense(width, 64)
	}
	return j
}

// pass is the memory for one input of n pieces.
type pass struct {
	n      int
	x, y   [judgeRows * width]float32
	wide   [judgeRows * inner]float32
	in     [judgeRows * inner]uint8
	steps  [judgeRows]float32
	keys   [headWidth * judgeColumns]float32
	scores [nn.TileRows * judgeColumns]float32
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// Logit scores input, which is as for [Screen.Logit], and fills injected as
// [Screen.Mark] does. It stops at the first head that finds input hopeless,
// and returns that head's logit.
func (j *Judge) Logit(input []lex.ID, hopeless float32, injected []float32) (logit float32) {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	p.n = len(input)
	for i, id := range input {
		x := p.x[i*width:][:width]
		j.embed(x, id)
		j.norm.Add(x, j.positions[i*width:])
	}
	for i := range j.layers {
		l := &j.layers[i]
		p.dense(p.wide[:], l.qkv, p.x[:], width)
		p.attend()
		p.dense(p.y[:], l.mix, p.y[:], width)
		p.addNorm(l.mixNorm)
		p.dense(p.wide[:], l.up, p.x[:], width)
		nn.SiLU(p.wide[:p.n*inner])
		p.dense(p.y[:], l.down, p.wide[:], inner)
		p.addNorm(l.downNorm)
		opinion := p.pool(j.heads[i], injected)
		if opinion < hopeless+surer*float32(i) {
			return opinion
		}
		if i >= layers-voters {
			logit += opinion / voters
		}
	}
	return logit
}

// pool applies a head, which gives each piece its evidence, its share of the
// say, and the logit that it was injected.
func (p *pass) pool(head nn.Dense, injected []float32) (logit float32) {
	p.dense(p.y[:], head, p.x[:], width)
	shares := p.scores[:nn.RoundUp(p.n, nn.Lanes)]
	for i := range p.n {
		shares[i], injected[i] = p.y[i*head.Out()+1], p.y[i*head.Out()+2]
	}
	p.softmax(shares, 1)
	for i := range p.n {
		logit += shares[i] * p.y[i*head.Out()]
	}
	return logit
}

func (j *Judge) embed(x []float32, id lex.ID) {
	row := j.embeddings[int(id)*embeddingSize:][:embeddingSize]
	step := float32(row[width/2]) * j.unit
	for i := range width / 2 {
		x[2*i], x[2*i+1] = (float32(row[i]&15)-7.5)*step, (float32(row[i]>>4)-7.5)*step
	}
}

func (p *pass) dense(out []float32, layer nn.Dense, in []float32, size int) {
	steps := p.steps[:nn.RoundUp(p.n, nn.TileRows)]
	clear(steps)
	for i := range p.n {
		steps[i] = nn.Quantize(p.in[i*size:], in[i*size:][:size])
	}
	layer.Apply(out, p.in[:], size, steps)
}

func (p *pass) addNorm(norm nn.Norm) {
	for i := range p.n {
		norm.Add(p.x[i*width:][:width], p.y[i*width:])
	}
}

// attend reads queries, keys and values from wide, and writes to y.
func (p *pass) attend() {
	const stride = 3 * width
	columns := nn.RoundUp(p.n, nn.Lanes)
	for head := 0; head < width; head += headWidth {
		for i := range p.n {
			for d, v := range (*[headWidth]float32)(p.wide[i*stride+width+head:]) {
				p.keys[d*judgeColumns+i] = v
			}
		}
		for i := 0; i < p.n; i += nn.TileRows {
			for c := 0; c < columns; c += nn.Lanes {
				nn.Combine(p.scores[c:], columns, p.wide[i*stride+head:], stride, p.keys[c:], judgeColumns, headWidth)
			}
			for row := range nn.TileRows {
				p.softmax(p.scores[row*columns:][:columns], float32(1/math.Sqrt(headWidth)))
			}
			nn.Combine(p.y[i*width+head:], width, p.scores[:], columns, p.wide[2*width+head:], stride, p.n)
		}
	}
}

// softmax is over the first n values of a longer row.
func (p *pass) softmax(row []float32, scale float32) {
	for i := p.n; i < len(row); i++ {
		row[i] = masked
	}
	nn.Softmax(row, scale)
}
