#include "textflag.h"

// Both kernels keep: DI out, R8 bytes between its rows, SI in, R9 bytes between
// its rows, R10 three times that, BX panel, R11 its end, DX constants, R12 steps.

#define VNNI_ROW(in, a, b, c, d) \
	VPBROADCASTD in, Z20; \
	VPDPBUSD     Z16, Z20, a; \
	VPDPBUSD     Z17, Z20, b; \
	VPDPBUSD     Z18, Z20, c; \
	VPDPBUSD     Z19, Z20, d

// FINISH turns a sum into (sum - offset) * step * rowStep + bias, and stores it.
#define FINISH(sum, rowStep, at, to) \
	VCVTDQ2PS   sum, sum; \
	VSUBPS      at(DX), sum, sum; \
	VMULPS      (256+at)(DX), sum, sum; \
	VFMADD213PS (512+at)(DX), rowStep, sum; \
	VMOVUPS     sum, at(to)

#define VNNI_FINISH(row, a, b, c, d) \
	VBROADCASTSS (4*row)(R12), Z20; \
	FINISH(a, Z20, 0, DI); \
	FINISH(b, Z20, 64, DI); \
	FINISH(c, Z20, 128, DI); \
	FINISH(d, Z20, 192, DI); \
	ADDQ R8, DI

#define CLEAR(a, b, c, d) \
	VPXOR a, a, a; \
	VPXOR b, b, b; \
	VPXOR c, c, c; \
	VPXOR d, d, d

TEXT ·tileVNNI(SB), NOSPLIT, $0-128
	MOVQ out_base+0(FP), DI
	MOVQ outStride+24(FP), R8
	MOVQ in_base+32(FP), SI
	MOVQ stride+56(FP), R9
	MOVQ panel_base+64(FP), BX
	MOVQ panel_len+72(FP), R11
	MOVQ constants_base+80(FP), DX
	MOVQ steps_base+104(FP), R12
	SHLQ $2, R8
	LEAQ (R9)(R9*2), R10

	// The first tile of a panel would wait for memory, so four tiles in a row, told
	// apart by where their steps lie, each fetch a quarter of the next panel.
	MOVQ R12, R13
	ANDQ $48, R13
	LEAQ (R11)(R13*4), R13

	ADDQ BX, R11
	CLEAR(X0, X1, X2, X3)
	CLEAR(X4, X5, X6, X7)
	CLEAR(X8, X9, X10, X11)
	CLEAR(X12, X13, X14, X15)

depth:
	PREFETCHT1 (BX)(R13*1)

	VMOVDQU32 (BX), Z16
	VMOVDQU32 64(BX), Z17
	VMOVDQU32 128(BX), Z18
	VMOVDQU32 192(BX), Z19
	VNNI_ROW((SI), Z0, Z1, Z2, Z3)
	VNNI_ROW((SI)(R9*1), Z4, Z5, Z6, Z7)
	VNNI_ROW((SI)(R9*2), Z8, Z9, Z10, Z11)
	VNNI_ROW((SI)(R10*1), Z12, Z13, Z14, Z15)
	ADDQ $4, SI
	ADDQ $256, BX
	CMPQ BX, R11
	JB   depth

	VNNI_FINISH(0, Z0, Z1, Z2, Z3)
	VNNI_FINISH(1, Z4, Z5, Z6, Z7)
	VNNI_FINISH(2, Z8, Z9, Z10, Z11)
	VNNI_FINISH(3, Z12, Z13, Z14, Z15)
	VZEROUPPER
	RET

#define AVX2_ROW(in, a, b) \
	VPBROADCASTD in, Y10; \
	VPMADDUBSW   Y8, Y10, Y11; \
	VPMADDUBSW   Y9, Y10, Y12; \
	VPMADDWD     Y13, Y11, Y11; \
	VPMADDWD     Y13, Y12, Y12; \
	VPADDD       Y11, a, a; \
	VPADDD       Y12, b, b

#define AVX2_FINISH(row, a, b) \
	VBROADCASTSS (4*row)(R12), Y10; \
	FINISH(a, Y10, 0, AX); \
	FINISH(b, Y10, 32, AX); \
	ADDQ R8, AX

// AVX2 has registers for a quarter of the panel's columns at a time.
TEXT ·tileAVX2(SB), NOSPLIT, $0-128
	MOVQ     out_base+0(FP), DI
	MOVQ     outStride+24(FP), R8
	MOVQ     stride+56(FP), R9
	MOVQ     panel_base+64(FP), R13
	MOVQ     panel_len+72(FP), R11
	MOVQ     constants_base+80(FP), DX
	MOVQ     steps_base+104(FP), R12
	SHLQ     $2, R8
	LEAQ     (R9)(R9*2), R10
	ADDQ     R13, R11
	VPCMPEQW Y13, Y13, Y13
	VPSRLW   $15, Y13, Y13 // 16-bit ones
	MOVQ     $4, CX

quarter:
	MOVQ in_base+32(FP), SI
	MOVQ R13, BX
	CLEAR(X0, X1, X2, X3)
	CLEAR(X4, X5, X6, X7)

depth:
	VMOVDQU (BX), Y8
	VMOVDQU 32(BX), Y9
	AVX2_ROW((SI), Y0, Y1)
	AVX2_ROW((SI)(R9*1), Y2, Y3)
	AVX2_ROW((SI)(R9*2), Y4, Y5)
	AVX2_ROW((SI)(R10*1), Y6, Y7)
	ADDQ $4, SI
	ADDQ $256, BX
	CMPQ BX, R11
	JB   depth

	MOVQ DI, AX
	AVX2_FINISH(0, Y0, Y1)
	AVX2_FINISH(1, Y2, Y3)
	AVX2_FINISH(2, Y4, Y5)
	AVX2_FINISH(3, Y6, Y7)
	ADDQ $64, DI
	ADDQ $64, DX
	ADDQ $64, R13
	DECQ CX
	JNZ  quarter
	VZEROUPPER
	RET
