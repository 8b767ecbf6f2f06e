//go:build gc && !purego

#include "textflag.h"

// func read() uint64
TEXT ·read(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
