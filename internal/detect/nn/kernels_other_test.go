//go:build !amd64

package nn

func tileKernels() map[string]tileKernel {
	return map[string]tileKernel{"portable": tilePortable, "chosen": tile}
}

func combineKernels() map[string]combineKernel {
	return map[string]combineKernel{"chosen": Combine}
}
