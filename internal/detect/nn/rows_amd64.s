#include "textflag.h"

#define SPLAT(value, y) VBROADCASTSS value<>(SB), y

#define FLOAT(name, value) \
	DATA name<>(SB)/4, $value; \
	GLOBL name<>(SB), RODATA|NOPTR, $4

FLOAT(one, 1.0)
FLOAT(smallest, 1e-12)
FLOAT(range, 127.0)
FLOAT(log2e, 1.442695041)
FLOAT(noSign, 0x7fffffff)
FLOAT(centre, 0x80808080)
FLOAT(expLimit, 60.0)

// The Taylor series of 2^x.
FLOAT(exp1, 0.6931472)
FLOAT(exp2, 0.2402265)
FLOAT(exp3, 0.0555041)
FLOAT(exp4, 0.0096181)

// Packing works within 128-bit halves; this order of 32-bit groups undoes that.
DATA unshuffle<>(SB)/8, $0x0703060205010400
GLOBL unshuffle<>(SB), RODATA|NOPTR, $8

// REDUCE leaves in every lane of y the result of op over all its lanes.
#define REDUCE(op, y, spare) \
	VPERM2F128 $1, y, y, spare; \
	op         spare, y, y; \
	VPERMILPS  $0x4e, y, spare; \
	op         spare, y, y; \
	VPERMILPS  $0xb1, y, spare; \
	op         spare, y, y

#define EXP2_SETUP \
	SPLAT(expLimit, Y8); \
	VXORPS Y9, Y9, Y9; \
	VSUBPS Y8, Y9, Y9; \
	SPLAT(one, Y10); \
	SPLAT(exp1, Y11); \
	SPLAT(exp2, Y12); \
	SPLAT(exp3, Y13); \
	SPLAT(exp4, Y14)

// EXP2 sets Y2 to 2^Y0, by adding the nearest integer to the exponent of the rest.
#define EXP2 \
	VMINPS      Y8, Y0, Y0; \
	VMAXPS      Y9, Y0, Y0; \
	VCVTPS2DQ   Y0, Y1; \
	VCVTDQ2PS   Y1, Y2; \
	VSUBPS      Y2, Y0, Y0; \
	VMOVAPS     Y14, Y2; \
	VFMADD213PS Y13, Y0, Y2; \
	VFMADD213PS Y12, Y0, Y2; \
	VFMADD213PS Y11, Y0, Y2; \
	VFMADD213PS Y10, Y0, Y2; \
	VPSLLD      $23, Y1, Y1; \
	VPADDD      Y1, Y2, Y2

// NEXT steps AX over n values, and loops while it is below CX.
#define NEXT(n, loop) \
	ADDQ $n, AX; \
	CMPQ AX, CX; \
	JB   loop

TEXT ·quantizeAVX2(SB), NOSPLIT, $0-52
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	SPLAT(smallest, Y4)
	SPLAT(noSign, Y5)
	XORQ AX, AX

largest:
	VANDPS (SI)(AX*4), Y5, Y0
	VANDPS 32(SI)(AX*4), Y5, Y1
	VANDPS 64(SI)(AX*4), Y5, Y2
	VANDPS 96(SI)(AX*4), Y5, Y3
	VMAXPS Y0, Y1, Y0
	VMAXPS Y2, Y3, Y2
	VMAXPS Y0, Y2, Y0
	VMAXPS Y0, Y4, Y4
	NEXT(32, largest)

	REDUCE(VMAXPS, Y4, Y0)
	SPLAT(range, Y0)
	VDIVSS    X0, X4, X1
	VMOVSS    X1, ret+48(FP)
	VDIVPS    Y4, Y0, Y4
	SPLAT(centre, Y5)
	VPMOVZXBD unshuffle<>(SB), Y6
	XORQ      AX, AX

pack:
	VMULPS    (SI)(AX*4), Y4, Y0
	VMULPS    32(SI)(AX*4), Y4, Y1
	VMULPS    64(SI)(AX*4), Y4, Y2
	VMULPS    96(SI)(AX*4), Y4, Y3
	VCVTPS2DQ Y0, Y0
	VCVTPS2DQ Y1, Y1
	VCVTPS2DQ Y2, Y2
	VCVTPS2DQ Y3, Y3
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPACKSSWB Y2, Y0, Y0
	VPERMD    Y0, Y6, Y0
	VPXOR     Y5, Y0, Y0
	VMOVDQU   Y0, (DI)(AX*1)
	NEXT(32, pack)
	VZEROUPPER
	RET

TEXT ·siluAVX2(SB), NOSPLIT, $0-24
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	EXP2_SETUP
	SPLAT(log2e, Y0)
	VXORPS Y7, Y7, Y7
	VSUBPS Y0, Y7, Y7
	XORQ   AX, AX

each:
	VMOVUPS (DI)(AX*4), Y3
	VMULPS  Y7, Y3, Y0
	EXP2
	VADDPS  Y10, Y2, Y2
	VDIVPS  Y2, Y3, Y3
	VMOVUPS Y3, (DI)(AX*4)
	NEXT(8, each)
	VZEROUPPER
	RET

TEXT ·softmaxAVX2(SB), NOSPLIT, $0-28
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS scale+24(FP), Y7
	SPLAT(log2e, Y0)
	VMULPS       Y0, Y7, Y7
	EXP2_SETUP
	VMOVUPS      (DI), Y4
	XORQ         AX, AX

largest:
	VMAXPS (DI)(AX*4), Y4, Y4
	NEXT(8, largest)
	REDUCE(VMAXPS, Y4, Y0)
	VXORPS Y5, Y5, Y5
	XORQ   AX, AX

raise:
	VMOVUPS (DI)(AX*4), Y0
	VSUBPS  Y4, Y0, Y0
	VMULPS  Y7, Y0, Y0
	EXP2
	VADDPS  Y2, Y5, Y5
	VMOVUPS Y2, (DI)(AX*4)
	NEXT(8, raise)
	REDUCE(VADDPS, Y5, Y0)
	VDIVPS  Y5, Y10, Y5
	XORQ    AX, AX

share:
	VMULPS  (DI)(AX*4), Y5, Y0
	VMOVUPS Y0, (DI)(AX*4)
	NEXT(8, share)
	VZEROUPPER
	RET

TEXT ·maximumAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
	XORQ AX, AX

each:
	VMOVUPS (DI)(AX*4), Y0
	VMAXPS  (SI)(AX*4), Y0, Y0
	VMOVUPS Y0, (DI)(AX*4)
	NEXT(8, each)
	VZEROUPPER
	RET

TEXT ·addNormAVX2(SB), NOSPLIT, $0-96
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), SI
	MOVQ   gain_base+48(FP), R8
	MOVQ   bias_base+72(FP), R9
	VXORPS Y4, Y4, Y4 // sum, then mean
	VXORPS Y5, Y5, Y5 // sum of squares, then 1 / deviation
	XORQ   AX, AX

add:
	VMOVUPS     (DI)(AX*4), Y0
	VADDPS      (SI)(AX*4), Y0, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	VADDPS      Y0, Y4, Y4
	VFMADD231PS Y0, Y0, Y5
	NEXT(8, add)

	REDUCE(VADDPS, Y4, Y0)
	REDUCE(VADDPS, Y5, Y0)
	VCVTSI2SSQ   CX, X0, X0
	VBROADCASTSS X0, Y0
	VDIVPS       Y0, Y4, Y4
	VDIVPS       Y0, Y5, Y5
	VFNMADD231PS Y4, Y4, Y5
	SPLAT(smallest, Y0)
	VMAXPS       Y0, Y5, Y5
	VSQRTPS      Y5, Y5
	SPLAT(one, Y0)
	VDIVPS       Y5, Y0, Y5
	XORQ         AX, AX

scale:
	VMOVUPS     (DI)(AX*4), Y0
	VSUBPS      Y4, Y0, Y0
	VMULPS      (R8)(AX*4), Y5, Y1
	VFMADD213PS (R9)(AX*4), Y1, Y0
	VMOVUPS     Y0, (DI)(AX*4)
	NEXT(8, scale)
	VZEROUPPER
	RET
