package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// laneCount is kernel.LaneCount.
	laneCount = 64
	// The layout of a kernel.Visit, which begins with its lanes.
	visitAt, visitBytes = 8, 16
)

// above emits aboveVector, which is kernel.Above.
func above() {
	function("aboveVector", "count int, dst *Lanes, visits *Visit, values *float32, rows *int32, cuts *float32")
	count, dst, visits := parameter("count"), parameter("dst"), parameter("visits")
	values, rows, cuts := parameter("values"), parameter("rows"), parameter("cuts")
	forEachISA(func(s isa) {
		consume(count, 1, func() {
			const lessThan = operand.U8(0x11)
			at, row, cut, bits := copyOf(operand.Mem{Base: visits, Disp: visitAt}), asm.GP64(), s.register(), asm.GP64()
			asm.VBROADCASTSS(operand.Mem{Base: cuts, Index: at, Scale: 4}, cut)
			asm.MOVLQZX(operand.Mem{Base: rows, Index: at, Scale: 4}, row)
			asm.IMUL3Q(operand.U32(4*laneCount), row, row)
			asm.ADDQ(values, row)
			asm.XORQ(bits, bits)
			for lane := 0; lane < laneCount; lane += s.lanes {
				cells, part := operand.Mem{Base: row, Disp: 4 * lane}, asm.GP64()
				if s == avx512 {
					k := asm.K()
					asm.VCMPPS(lessThan, cells, cut, k)
					asm.KMOVW(k, part.As32())
				} else {
					compared := s.register()
					asm.VCMPPS(lessThan, cells, cut, compared)
					asm.VMOVMSKPS(compared, part.As32())
				}
				asm.SHLQ(operand.U8(lane), part)
				asm.ORQ(part, bits)
			}
			asm.ANDQ(operand.Mem{Base: visits}, bits)
			asm.MOVQ(bits, operand.Mem{Base: dst})
			asm.ADDQ(operand.U8(8), dst)
			asm.ADDQ(operand.U8(visitBytes), visits)
		})
		leave()
	})
}

// addToLanes emits addToLanesVector, which is kernel.AddToLanes.
func addToLanes() {
	function("addToLanesVector", "count, width int, sums *float32, visits *Visit, values *float32")
	count, width, sums, visits, values := parameter("count"), parameter("width"), parameter("sums"), parameter("visits"), parameter("values")
	forEachISA(func(s isa) {
		consume(count, 1, func() {
			var masks []reg.Register
			for lane := 0; lane < laneCount; lane += s.lanes {
				masks = append(masks, s.maskOfBits(operand.Mem{Base: visits, Disp: lane / 8}))
			}
			next, row := copyOf(operand.Mem{Base: visits, Disp: visitAt}), copyOf(sums)
			asm.IMULQ(width, next)
			consume(copyOf(width), 1, func() {
				value := s.register()
				asm.VBROADCASTSS(operand.Mem{Base: values, Index: next, Scale: 4}, value)
				for i, mask := range masks {
					s.addMasked(operand.Mem{Base: row, Disp: i * s.bytes()}, value, mask)
				}
				asm.INCQ(next)
				asm.ADDQ(operand.U32(4*laneCount), row)
			})
			asm.ADDQ(operand.U8(visitBytes), visits)
		})
		leave()
	})
}

// addMasked stores the whole vector, since a later load would have to wait for a masked store.
func (s isa) addMasked(at operand.Mem, value, mask reg.Register) {
	sum := s.load(at, nil)
	if s == avx512 {
		asm.VADDPS(value, sum, mask, sum)
	} else {
		added := s.register()
		asm.VADDPS(value, sum, added)
		asm.VBLENDVPS(mask, added, sum, sum)
	}
	s.store(sum, at, nil)
}

// maskOfBits returns a register that selects the lanes named by the bits in memory.
func (s isa) maskOfBits(bits operand.Mem) reg.Register {
	if s == avx512 {
		k := asm.K()
		asm.KMOVW(bits, k)
		return k
	}
	mask := asm.YMM()
	asm.VPBROADCASTB(bits, mask)
	// A blend looks only at each lane's sign.
	asm.VPSLLVD(table("toSigns", 31, 30, 29, 28, 27, 26, 25, 24), mask, mask)
	return mask
}
