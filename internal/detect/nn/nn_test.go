package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type (
	tileKernel    = func([]float32, int, []uint8, int, string, []float32, []float32)
	combineKernel = func([]float32, int, []float32, int, []float32, int, int)
)

func floats(rng *rand.Rand, n int, spread float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64() * spread)
	}
	return x
}

func mustBeClose(t *testing.T, name string, got, want []float32) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= 1e-3*(1+math.Abs(float64(want[i])))) {
			t.Fatalf("%s: value %d is %v, want %v", name, i, got[i], want[i])
		}
	}
}

// randomDense returns a layer and its weights as [column][input].
func randomDense(rng *rand.Rand, in, out int) (Dense, [][]int) {
	panels, constants, weights := make([]byte, in*out), floats(rng, 3*out, 0.01), make([][]int, out)
	for c := range out {
		panel, column, sum := c/panelColumns, c%panelColumns, 0
		for k := range in {
			w := min(max(rng.IntN(200)-100, -63), 63)
			panels[panel*panelColumns*in+k/4*4*panelColumns+4*column+k%4] = byte(w)
			weights[c], sum = append(weights[c], w), sum+w
		}
		constants[3*panelColumns*panel+column] = float32(128 * sum)
	}
	return Dense{string(panels), constants}, weights
}

func TestDenseMatchesPlainArithmetic(t *testing.T) {
	const in, out, rows = 320, 128, 8
	rng := rand.New(rand.NewPCG(1, 1))
	layer, weights := randomDense(rng, in, out)
	input, steps := make([]uint8, rows*in), floats(rng, rows, 1)
	for i := range input {
		input[i] = uint8(min(rng.IntN(400), 255))
	}
	for _, stride := range []int{in, 64} {
		got, want := make([]float32, rows*out), make([]float32, rows*out)
		for i := range want {
			row, c, sum := i/out, i%out, 0
			for k, w := range weights[c] {
				sum += w * (int(input[row*stride+k]) - 128)
			}
			constants := layer.Constants[c/panelColumns*3*panelColumns+c%panelColumns:]
			want[i] = float32(sum)*constants[panelColumns]*steps[row] + constants[2*panelColumns]
		}
		layer.Apply(got, input, stride, steps)
		mustBeClose(t, "Apply", got, want)
		for name, kernel := range tileKernels() {
			kernel(got, out, input, stride, layer.Panels[:panelColumns*in], layer.Constants, steps)
			mustBeClose(t, name, got, want)
		}
	}
}

func TestRowKernelsMatchThePortableOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, spread := range []float64{0, 0.1, 3, 200} {
		x, y, z := floats(rng, 384, spread), floats(rng, 384, spread), floats(rng, 384, 1)
		for name, pair := range map[string][2]func([]float32){
			"SiLU":    {SiLU, siluPortable},
			"Softmax": {func(x []float32) { Softmax(x, 0.2) }, func(x []float32) { softmaxPortable(x, 0.2) }},
			"Max":     {func(x []float32) { Max(x, y) }, func(x []float32) { maximumPortable(x, y) }},
			"Norm":    {func(x []float32) { Norm{z, y}.Add(x, y) }, func(x []float32) { addNormPortable(x, y, z, y) }},
		} {
			got, want := slices.Clone(x), slices.Clone(x)
			pair[0](got)
			pair[1](want)
			mustBeClose(t, name, got, want)
		}
	}
}

func TestCombineMatchesPlainArithmetic(t *testing.T) {
	const outStride, weightStride, rowStride, n = 64, 9, 40, 7
	rng := rand.New(rand.NewPCG(5, 5))
	weights, rows := floats(rng, TileRows*weightStride, 1), floats(rng, n*rowStride, 3)
	want := make([]float32, TileRows*outStride)
	for run := range TileRows {
		for i := range n * Lanes {
			want[run*outStride+i%Lanes] += weights[run*weightStride+i/Lanes] * rows[i/Lanes*rowStride+i%Lanes]
		}
	}
	for name, kernel := range combineKernels() {
		got := make([]float32, len(want))
		kernel(got, outStride, weights, weightStride, rows, rowStride, n)
		mustBeClose(t, name, got, want)
	}
}

func TestQuantizeIsWithinHalfAStep(t *testing.T) {
	for _, spread := range []float64{0, 5} {
		x, bytes := floats(rand.New(rand.NewPCG(3, 3)), 96, spread), make([]uint8, 96)
		for _, kernel := range []func([]uint8, []float32) float32{Quantize, quantizePortable} {
			step := kernel(bytes, x)
			for i, v := range x {
				if off := math.Abs(float64((float32(bytes[i])-128)*step - v)); !(off <= 0.501*float64(step)) {
					t.Fatalf("%v became %d steps of %v", v, int(bytes[i])-128, step)
				}
			}
		}
	}
}

func BenchmarkTile(b *testing.B) {
	const in = 384
	layer, _ := randomDense(rand.New(rand.NewPCG(4, 4)), in, panelColumns)
	out, input, steps := make([]float32, TileRows*panelColumns), make([]uint8, TileRows*in), make([]float32, TileRows)
	for name, kernel := range tileKernels() {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(TileRows * panelColumns * in) // MB/s reads as millions of multiplications
			for b.Loop() {
				kernel(out, panelColumns, input, in, layer.Panels, layer.Constants, steps)
			}
		})
	}
}
