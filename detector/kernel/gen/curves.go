package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The members of kernel.curveBlock, each as long as the widest vector.
const (
	curveSource = iota
	curveLogGain
	curveCentre
	curveGain
	curveLow
	curveHigh
	curveMembers
)

// curves emits curvesVector, which is kernel.Curves.Apply.
func curves() {
	function("curvesVector", "outputs int, dst, sources *float32, blocks *curveBlock")
	outputs, dst, sources, blocks := parameter("outputs"), parameter("dst"), parameter("sources"), parameter("blocks")
	forEachISA(func(s isa) {
		loop := newLabel("block")
		loop.here()
		for lane := 0; lane < avx512.lanes; lane += s.lanes {
			y := s.curve(sources, func(member int) operand.Mem {
				return operand.Mem{Base: blocks, Disp: member*avx512.bytes() + 4*lane}
			})
			more := newLabel("more")
			asm.CMPQ(outputs, operand.U8(s.lanes))
			asm.JGT(more.ref())
			s.store(y, operand.Mem{Base: dst}, s.mask(outputs))
			leave()
			more.here()
			s.store(y, operand.Mem{Base: dst}, nil)
			asm.ADDQ(operand.U8(s.bytes()), dst)
			asm.SUBQ(operand.U8(s.lanes), outputs)
		}
		asm.ADDQ(operand.U32(curveMembers*avx512.bytes()), blocks)
		asm.JMP(loop.ref())
	})
}

// curve returns a vector of outputs. Their sources lie side by side, so one load and a shuffle fetch them.
func (s isa) curve(sources reg.Register, member func(int) operand.Mem) reg.Register {
	first, places, x := asm.GP64(), s.load(member(curveSource), nil), s.register()
	asm.MOVLQZX(member(curveSource), first)
	asm.VPBROADCASTD(member(curveSource), x)
	asm.VPSUBD(x, places, places)
	asm.VPERMPS(operand.Mem{Base: sources, Index: first, Scale: 4}, places, x)

	logGain, y, zero := s.load(member(curveLogGain), nil), s.register(), s.register()
	asm.VMULPS(logGain, x, y)
	s.signedLog(y)
	broadcast(0, zero)
	const equal = operand.U8(0)
	if s == avx512 {
		linear := asm.K()
		asm.VCMPPS(equal, zero, logGain, linear)
		asm.VMOVAPS(x, linear, y)
	} else {
		asm.VCMPPS(equal, zero, logGain, logGain)
		asm.VBLENDVPS(logGain, x, y, y)
	}
	asm.VSUBPS(member(curveCentre), y, y)
	asm.VMULPS(member(curveGain), y, y)
	asm.VMAXPS(member(curveLow), y, y)
	asm.VMINPS(member(curveHigh), y, y)
	return y
}

// signedLog is kernel.SignedLog, in place.
func (s isa) signedLog(x reg.Register) {
	sign, constant := s.register(), s.register()
	asm.VPSRAD(operand.U8(31), x, sign)
	asm.VPSLLD(operand.U8(1), x, x)
	asm.VPSRLD(operand.U8(1), x, x)
	broadcast(1, constant)
	asm.VADDPS(constant, x, x)
	asm.VPSUBD(constant, x, x)
	if s == avx512 {
		asm.VPXORD(sign, x, x)
	} else {
		asm.VPXOR(sign, x, x)
	}
	asm.VPSUBD(sign, x, x)
	asm.VCVTDQ2PS(x, x)
	broadcast(0x1p-23, constant)
	asm.VMULPS(constant, x, x)
}
