// Command gen writes package kernel's assembly and its declarations. Run it with
// `go generate ./detector/kernel`. It is a module of its own so that the product
// does not depend on avo.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// asm collects all the assembly.
var asm = build.NewContext()

// declarations holds each function's Go signature.
var declarations []string

func main() {
	asm.ConstraintExpr("!purego")
	floatProduct()
	fixedProduct()
	transpose()
	prefetch("prefetchVector", "float32", avx512.lanes)
	prefetch("prefetchBytesVector", "byte", avx512.bytes())
	above()
	addToLanes()
	curves()
	for _, k := range elementwiseKernels {
		k.emit()
	}
	if err := write(); err != nil {
		log.Fatal(err)
	}
}

func write() error {
	file, err := asm.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	config := printer.Config{Name: "gen"}
	assembly, err := printer.NewGoAsm(config).Print(file)
	if err != nil {
		return err
	}
	header := "// " + config.GeneratedWarning() + "\n\n//go:build %s\n\npackage kernel\n"
	declared, absent := fmt.Appendf(nil, header, "!purego"), fmt.Appendf(nil, header, "!amd64 || purego")
	declared = append(declared, "\nconst assembled = true\n"...)
	absent = append(absent, "\nconst assembled = false\n"...)
	for _, d := range declarations {
		declared = fmt.Appendf(declared, "\n//go:noescape\n%s\n", d)
		absent = fmt.Appendf(absent, "\n%s {\n\tpanic(\"kernel: no assembly\")\n}\n", d)
	}
	return errors.Join(
		os.WriteFile("../vector_amd64.s", assembly, 0o644),
		os.WriteFile("../vector_amd64.go", declared, 0o644),
		os.WriteFile("../vector_other.go", absent, 0o644),
	)
}

// pointer matches the types that avo need not know, some of which are package kernel's.
var pointer = regexp.MustCompile(`\*\w+`)

// function starts an assembly function.
func function(name, parameters string) {
	declarations = append(declarations, fmt.Sprintf("func %s(%s)", name, parameters))
	asm.Function(name)
	asm.Attributes(attr.NOSPLIT)
	asm.SignatureExpr("func(" + pointer.ReplaceAllString(parameters, "*byte") + ")")
}

// forEachISA emits a function's body twice, behind a test of the package's active path.
// The body must leave.
func forEachISA(body func(isa)) {
	const pathAVX512 = 2
	wide := newLabel("avx512")
	asm.CMPB(operand.NewDataAddr(operand.Symbol{Name: "·active"}, 0), operand.U8(pathAVX512))
	asm.JEQ(wide.ref())
	body(avx2)
	wide.here()
	body(avx512)
}

func leave() {
	asm.VZEROUPPER()
	asm.RET()
}

func parameter(name string) reg.Register { return asm.Load(asm.Param(name), asm.GP64()) }

func copyOf(src operand.Op) reg.Register {
	r := asm.GP64()
	asm.MOVQ(src, r)
	return r
}

// spill moves a value to the stack, to save a register.
func spill(r reg.Register) operand.Mem {
	slot := asm.AllocLocal(8)
	asm.MOVQ(r, slot)
	return slot
}

// inBytes turns a count of float32 values into a count of bytes, in place.
func inBytes(r reg.Register) reg.Register {
	asm.SHLQ(operand.U8(2), r)
	return r
}

func tripled(r reg.Register) reg.Register {
	triple := asm.GP64()
	asm.LEAQ(operand.Mem{Base: r, Index: r, Scale: 2}, triple)
	return triple
}

// nth addresses base + n·step for n up to 3, given step and its triple.
func nth(base, step, triple reg.Register, n int) operand.Mem {
	return [...]operand.Mem{
		{Base: base},
		{Base: base, Index: step, Scale: 1},
		{Base: base, Index: step, Scale: 2},
		{Base: base, Index: triple, Scale: 1},
	}[n]
}

type label string

var labels int

func newLabel(name string) label {
	labels++
	return label(fmt.Sprintf("%s%d", name, labels))
}

func (l label) here()                 { asm.Label(string(l)) }
func (l label) ref() operand.LabelRef { return operand.LabelRef(l) }

// consume runs body, and takes step from left, for as long as left is at least step.
func consume(left operand.Op, step int, body func()) {
	loop, done := newLabel("loop"), newLabel("done")
	asm.CMPQ(left, operand.U8(step))
	asm.JLT(done.ref())
	loop.here()
	body()
	asm.SUBQ(operand.U8(step), left)
	asm.CMPQ(left, operand.U8(step))
	asm.JGE(loop.ref())
	done.here()
}
