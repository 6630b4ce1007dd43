package nn

import "golang.org/x/sys/cpu"

// tileKernels returns every version of tile that this processor can run.
func tileKernels() map[string]tileKernel {
	kernels := map[string]tileKernel{"portable": tilePortable, "chosen": tile}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels["AVX2"] = tileAVX2
	}
	return kernels
}

// combineKernels does the same for combine.
func combineKernels() map[string]combineKernel {
	kernels := map[string]combineKernel{"portable": combinePortable, "chosen": Combine}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels["AVX2"] = combineAVX2
	}
	return kernels
}
