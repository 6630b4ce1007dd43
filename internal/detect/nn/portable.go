package nn

import "math"

// smallest keeps a row of zeros from being divided by zero.
const smallest = 1e-12

func tilePortable(out []float32, outStride int, in []uint8, stride int, panel string, constants, steps []float32) {
	// Two rows share each multiplication, one in each half of a 64-bit word.
	var upper, lower [panelColumns]int64
	for k := 0; len(panel) > 0; k, panel = k+4, panel[4*panelColumns:] {
		var a, b [4]int64
		for i := range a {
			a[i] = int64(in[k+i]) | int64(in[stride+k+i])<<32
			b[i] = int64(in[2*stride+k+i]) | int64(in[3*stride+k+i])<<32
		}
		w := panel[:4*panelColumns]
		for c := range panelColumns {
			w0, w1, w2, w3 := int64(int8(w[4*c])), int64(int8(w[4*c+1])), int64(int8(w[4*c+2])), int64(int8(w[4*c+3]))
			upper[c] += a[0]*w0 + a[1]*w1 + a[2]*w2 + a[3]*w3
			lower[c] += b[0]*w0 + b[1]*w1 + b[2]*w2 + b[3]*w3
		}
	}
	for c := range panelColumns {
		const half = 1 << 31 // undoes the borrow of a negative low half
		sums := [TileRows]int32{int32(upper[c]), int32((upper[c] + half) >> 32), int32(lower[c]), int32((lower[c] + half) >> 32)}
		offset, step, bias := constants[c], constants[panelColumns+c], constants[2*panelColumns+c]
		for row, sum := range sums {
			out[row*outStride+c] = (float32(sum)-offset)*step*steps[row] + bias
		}
	}
}

func quantizePortable(dst []uint8, src []float32) float32 {
	largest := float32(smallest)
	for _, v := range src {
		largest = max(largest, v, -v)
	}
	scale := 127 / largest
	for i, v := range src {
		dst[i] = uint8(v*scale + 128.5)
	}
	return largest / 127
}

func siluPortable(x []float32) {
	for i, v := range x {
		x[i] = v / float32(1+math.Exp(float64(-v)))
	}
}

func softmaxPortable(x []float32, scale float32) {
	largest, sum := x[0], float32(0)
	for _, v := range x {
		largest = max(largest, v)
	}
	for i, v := range x {
		x[i] = float32(math.Exp(float64((v - largest) * scale)))
		sum += x[i]
	}
	for i := range x {
		x[i] /= sum
	}
}

func maximumPortable(dst, src []float32) {
	for i, v := range src {
		dst[i] = max(dst[i], v)
	}
}

func addNormPortable(x, y, gain, bias []float32) {
	var sum, squares float32
	for i := range x {
		x[i] += y[i]
		sum += x[i]
		squares += x[i] * x[i]
	}
	mean := sum / float32(len(x))
	scale := 1 / float32(math.Sqrt(float64(max(squares/float32(len(x))-mean*mean, smallest))))
	for i := range x {
		x[i] = (x[i]-mean)*scale*gain[i] + bias[i]
	}
}

func combinePortable(out []float32, outStride int, weights []float32, weightStride int, rows []float32, rowStride, n int) {
	for run := range TileRows {
		var sums [Lanes]float32
		for j, weight := range weights[run*weightStride:][:n] {
			for i, v := range (*[Lanes]float32)(rows[j*rowStride:]) {
				sums[i] += weight * v
			}
		}
		copy(out[run*outStride:], sums[:])
	}
}
