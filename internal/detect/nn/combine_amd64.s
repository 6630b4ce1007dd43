#include "textflag.h"

// Both kernels keep: DI out, R8 bytes between its runs, SI weights, R9 bytes
// between their sets, BX rows, R10 bytes between those, CX rows still to add.
#define IN_BYTES \
	SHLQ $2, R8; \
	SHLQ $2, R9; \
	SHLQ $2, R10

#define CLEAR \
	VXORPS X0, X0, X0; \
	VXORPS X1, X1, X1; \
	VXORPS X2, X2, X2; \
	VXORPS X3, X3, X3; \
	VXORPS X4, X4, X4; \
	VXORPS X5, X5, X5; \
	VXORPS X6, X6, X6; \
	VXORPS X7, X7, X7

#define NEXT_ROW \
	ADDQ R10, BX; \
	ADDQ $4, SI; \
	DECQ CX; \
	JNZ  row

#define ADD_512(weight, low, high) \
	VBROADCASTSS weight, Z10; \
	VFMADD231PS  Z10, Z8, low; \
	VFMADD231PS  Z10, Z9, high

#define STORE_512(low, high) \
	VMOVUPS low, (DI); \
	VMOVUPS high, 64(DI); \
	ADDQ    R8, DI

TEXT ·combineAVX512(SB), NOSPLIT, $0-104
	MOVQ out_base+0(FP), DI
	MOVQ outStride+24(FP), R8
	MOVQ weights_base+32(FP), SI
	MOVQ weightStride+56(FP), R9
	MOVQ rows_base+64(FP), BX
	MOVQ rowStride+88(FP), R10
	MOVQ n+96(FP), CX
	IN_BYTES
	LEAQ (R9)(R9*2), R11
	CLEAR

row:
	VMOVUPS (BX), Z8
	VMOVUPS 64(BX), Z9
	ADD_512((SI), Z0, Z1)
	ADD_512((SI)(R9*1), Z2, Z3)
	ADD_512((SI)(R9*2), Z4, Z5)
	ADD_512((SI)(R11*1), Z6, Z7)
	NEXT_ROW

	STORE_512(Z0, Z1)
	STORE_512(Z2, Z3)
	STORE_512(Z4, Z5)
	STORE_512(Z6, Z7)
	VZEROUPPER
	RET

#define ADD_256(at, first, second) \
	VMOVUPS     at(BX), Y10; \
	VFMADD231PS Y10, Y8, first; \
	VFMADD231PS Y10, Y9, second

#define STORE_256(at, first, second) \
	VMOVUPS first, at(DI); \
	VMOVUPS second, at(DI)(R8*1)

// AVX2 has registers for two runs at a time.
TEXT ·combineAVX2(SB), NOSPLIT, $0-104
	MOVQ out_base+0(FP), DI
	MOVQ outStride+24(FP), R8
	MOVQ weights_base+32(FP), R11
	MOVQ weightStride+56(FP), R9
	MOVQ rowStride+88(FP), R10
	IN_BYTES
	MOVQ $2, DX

pair:
	MOVQ R11, SI
	MOVQ rows_base+64(FP), BX
	MOVQ n+96(FP), CX
	CLEAR

row:
	VBROADCASTSS (SI), Y8
	VBROADCASTSS (SI)(R9*1), Y9
	ADD_256(0, Y0, Y4)
	ADD_256(32, Y1, Y5)
	ADD_256(64, Y2, Y6)
	ADD_256(96, Y3, Y7)
	NEXT_ROW

	STORE_256(0, Y0, Y4)
	STORE_256(32, Y1, Y5)
	STORE_256(64, Y2, Y6)
	STORE_256(96, Y3, Y7)
	LEAQ (DI)(R8*2), DI
	LEAQ (R11)(R9*2), R11
	DECQ DX
	JNZ  pair
	VZEROUPPER
	RET
