// Package nn holds the arithmetic of the detector's models: 8-bit dense layers
// and a few operations on rows of floats.
//
// Each operation has a portable version, and one in assembly where that pays. Row
// lengths are multiples of 32.
package nn

const (
	// TileRows is how many rows a dense layer works on at once. Callers round
	// their buffers up to it.
	TileRows = 4
	// Lanes is the multiple that every row's length must be.
	Lanes = 32

	panelColumns = 64
)

// RoundUp returns the least multiple of step that is at least n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }

// Dense is a fully connected layer, cut into panels of 64 output columns.
type Dense struct {
	// Panels holds signed weights as [panel][input/4][column][4]. They stay
	// within ±63, so that AVX2's 16-bit sums of two products cannot saturate.
	// A string, so that embedded weights are used where they lie.
	Panels string
	// Constants holds, for each panel, its columns' offsets (128 times the sum
	// of the weights), then their steps, then their biases.
	Constants []float32
}

// Out returns the width of the layer's output, a multiple of 64.
func (d Dense) Out() int { return len(d.Constants) / 3 }

// Apply computes a row of out for each of steps, whose number is a multiple of
// TileRows. Row i reads the quantized values at in[i*stride:], in units of
// steps[i]. A stride shorter than the layer's input makes it a convolution.
func (d Dense) Apply(out []float32, in []uint8, stride int, steps []float32) {
	width := d.Out()
	depth := len(d.Panels) / width
	for column := 0; column < width; column += panelColumns {
		panel := d.Panels[column*depth:][:panelColumns*depth]
		constants := d.Constants[3*column:][:3*panelColumns]
		for row := 0; row < len(steps); row += TileRows {
			tile(out[row*width+column:][:(TileRows-1)*width+panelColumns], width,
				in[row*stride:][:(TileRows-1)*stride+depth], stride,
				panel, constants, steps[row:][:TileRows])
		}
	}
}

// Quantize writes src to dst as bytes centred on 128, and returns their unit.
func Quantize(dst []uint8, src []float32) float32 { return quantize(dst[:len(src)], src) }

// SiLU replaces each x by x·sigmoid(x).
func SiLU(x []float32) { silu(x) }

// Softmax replaces x by the softmax of scale·x.
func Softmax(x []float32, scale float32) { softmax(x, scale) }

// Max raises each value of dst to at least that of src.
func Max(dst, src []float32) { maximum(dst, src[:len(dst)]) }

// Norm is a layer normalisation.
type Norm struct{ Gain, Bias []float32 }

// Add replaces x by the normalised sum of x and y.
func (n Norm) Add(x, y []float32) { addNorm(x, y[:len(x)], n.Gain[:len(x)], n.Bias[:len(x)]) }

// Combine sets TileRows runs of Lanes values, outStride apart, to weighted sums
// of the same n rows. Their sets of n weights are weightStride apart.
func Combine(out []float32, outStride int, weights []float32, weightStride int, rows []float32, rowStride, n int) {
	combine(out[:(TileRows-1)*outStride+Lanes], outStride, weights[:(TileRows-1)*weightStride+n], weightStride,
		rows[:(n-1)*rowStride+Lanes], rowStride, n)
}
