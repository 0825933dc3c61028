package trees

import (
	"slices"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// walk takes a gang down many trees a level at a time. Which way rows go is then never a branch, which would often be mispredicted.
// A row meets its leaves in the same order whatever rows are with it, so its logits do not depend on them.
type walk struct {
	splits, deeper, leaves []kernel.Visit
	above                  []kernel.Lanes
}

// descend takes a gang from some roots to their leaves, and adds those to its logits.
func (w *walk) descend(f *Forest, roots []int32, g *gang) {
	w.splits, w.leaves = w.splits[:0], w.leaves[:0]
	for _, root := range roots {
		if all := kernel.FirstLanes(g.rows); root >= 0 {
			w.splits = append(w.splits, kernel.Visit{Lanes: all, At: int(root)})
		} else {
			w.leaves = append(w.leaves, kernel.Visit{Lanes: all, At: int(^root)})
		}
	}
	for len(w.splits) > 0 {
		w.above = slices.Grow(w.above[:0], len(w.splits))[:len(w.splits)]
		kernel.Above(w.above, w.splits, g.inputs.Data, f.Columns, f.Cuts)
		w.step(f.Links)
	}
	kernel.AddToLanes(g.logits.Data[:f.Classes*kernel.LaneCount], w.leaves, f.Leaves)
}

// step follows the links from the splits in hand. Each is written to both lists, and counted in at most one.
func (w *walk) step(links []int32) {
	most, nextSplit, nextLeaf := 2*len(w.splits), 0, len(w.leaves)
	deeper, leaves := slices.Grow(w.deeper[:0], most)[:most], slices.Grow(w.leaves, most)[:nextLeaf+most]
	follow := func(link int, rows kernel.Lanes) {
		deeper[nextSplit], leaves[nextLeaf] = kernel.Visit{Lanes: rows, At: link}, kernel.Visit{Lanes: rows, At: ^link}
		taken, toLeaf := int((rows|-rows)>>63), int(uint64(link)>>63)
		nextSplit, nextLeaf = nextSplit+taken&^toLeaf, nextLeaf+taken&toLeaf
	}
	for i, v := range w.splits {
		above, ways := w.above[i], (*[2]int32)(links[2*v.At:])
		follow(int(ways[0]), v.Lanes&^above)
		follow(int(ways[1]), above)
	}
	w.splits, w.deeper, w.leaves = deeper[:nextSplit], w.splits, leaves[:nextLeaf]
}
