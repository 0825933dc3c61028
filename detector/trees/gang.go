package trees

import (
	"slices"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// gang holds up to 64 rows that walk the trees together, so that a split is one comparison for all that reach it.
// Each row is a column of its matrices.
type gang struct {
	rows           int
	inputs, logits kernel.Matrix
}

// Scratch is the memory that Predict works in. The zero value is ready for use.
type Scratch struct {
	gang gang
	walk walk
}

// Predict writes the logits of the rows of x, which is rows x Inputs, to dst.
func (f *Forest) Predict(dst, x []float32, s *Scratch) {
	// So many trees keep the processor busy, and their visits within its nearest cache.
	const treesAtOnce = 32
	for first := 0; first < len(dst)/f.Classes; first += kernel.LaneCount {
		s.gang.load(f, x[first*f.Inputs:], len(dst)/f.Classes-first)
		for roots := range slices.Chunk(f.Roots, treesAtOnce) {
			s.walk.descend(f, roots, &s.gang)
		}
		s.gang.unload(dst[first*f.Classes:])
	}
}

// load takes as many of the rows of x as fit, with logits of zero.
func (g *gang) load(f *Forest, x []float32, rows int) {
	g.rows = min(rows, kernel.LaneCount)
	g.inputs.Resize(f.Inputs, kernel.LaneCount)
	g.logits.Resize(f.Classes, kernel.LaneCount)
	kernel.Transpose(g.inputs.ColRange(0, g.rows), kernel.MatrixOf(g.rows, f.Inputs, x))
	g.logits.Clear()
}

func (g *gang) unload(logits []float32) {
	kernel.Transpose(kernel.MatrixOf(g.rows, g.logits.Rows, logits), g.logits.ColRange(0, g.rows))
}

// progress is the logits of a set of rows under the trees grown so far.
type progress struct {
	gangs  []gang
	logits []float32
	walk   *walk
}

func newProgress(f *Forest, set Set) progress {
	rows := len(set.Labels)
	p := progress{make([]gang, (rows+kernel.LaneCount-1)/kernel.LaneCount), make([]float32, rows*f.Classes), new(walk)}
	for i := range p.gangs {
		p.gangs[i].load(f, set.X[i*kernel.LaneCount*f.Inputs:], rows-i*kernel.LaneCount)
	}
	return p
}

func (p progress) addTree(f *Forest, root int32) {
	for i := range p.gangs {
		g := &p.gangs[i]
		p.walk.descend(f, []int32{root}, g)
		g.unload(p.logits[i*kernel.LaneCount*f.Classes:])
	}
}
