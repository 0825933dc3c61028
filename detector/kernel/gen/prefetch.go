package main

import "github.com/mmcloughlin/avo/operand"

// prefetch emits a function that asks for the cache lines of count values, of which a line holds perLine.
func prefetch(name, element string, perLine int) {
	function(name, "values *"+element+", count int")
	values := parameter("values")
	consume(parameter("count"), perLine, func() {
		asm.PREFETCHT1(operand.Mem{Base: values})
		asm.ADDQ(operand.U8(avx512.bytes()), values)
	})
	asm.RET()
}
