package nn

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	tile, quantize, silu, softmax = tileAVX2, quantizeAVX2, siluAVX2, softmaxAVX2
	maximum, addNorm, combine = maximumAVX2, addNormAVX2, combineAVX2
	if cpu.X86.HasAVX512VNNI {
		tile, combine = tileVNNI, combineAVX512
	}
}

func tileAVX2(out []float32, outStride int, in []uint8, stride int, panel string, constants, steps []float32)
func tileVNNI(out []float32, outStride int, in []uint8, stride int, panel string, constants, steps []float32)
func quantizeAVX2(dst []uint8, src []float32) float32
func siluAVX2(x []float32)
func softmaxAVX2(x []float32, scale float32)
func maximumAVX2(dst, src []float32)
func addNormAVX2(x, y, gain, bias []float32)
func combineAVX2(out []float32, outStride int, weights []float32, weightStride int, rows []float32, rowStride, n int)
func combineAVX512(out []float32, outStride int, weights []float32, weightStride int, rows []float32, rowStride, n int)
