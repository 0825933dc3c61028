package kernel

import "math/bits"

// LaneCount is how many columns a Lanes can choose from.
const LaneCount = 64

// Lanes is a set of a matrix's columns: bit i stands for column i.
type Lanes uint64

// FirstLanes is the set of the first n lanes.
func FirstLanes(n int) Lanes { return 1<<n - 1 }

func (l Lanes) first() int { return bits.TrailingZeros64(uint64(l)) % LaneCount }

// Visit is some lanes at one of a forest's splits or leaves.
type Visit struct {
	Lanes Lanes
	At    int
}

// Above gives, for each visit, those of its lanes that exceed cuts[At] in row rows[At] of values, which has LaneCount columns.
func Above(dst []Lanes, visits []Visit, values []float32, rows []int32, cuts []float32) {
	dst, cuts = dst[:len(visits)], cuts[:len(rows)]
	for _, v := range visits {
		if uint(v.At) >= uint(len(rows)) || uint(rows[v.At]) >= uint(len(values)/LaneCount) {
			panic(errShape)
		}
	}
	if vectorised() && len(visits) > 0 {
		aboveVector(len(visits), &dst[0], &visits[0], &values[0], &rows[0], &cuts[0])
		return
	}
	for i, v := range visits {
		row, cut, above := (*[LaneCount]float32)(values[rows[v.At]*LaneCount:]), cuts[v.At], Lanes(0)
		for l := v.Lanes; l != 0; l &= l - 1 {
			// In this form the compiler needs no branch, which would often be mispredicted.
			var bit Lanes
			if row[l.first()] > cut {
				bit = 1
			}
			above |= bit << l.first()
		}
		dst[i] = above
	}
}

// AddToLanes adds, for each visit in turn, row At of values to the visit's lanes of sums. sums has LaneCount columns, and a row for each column of values.
func AddToLanes(sums []float32, visits []Visit, values []float32) {
	width := len(sums) / LaneCount
	if width == 0 {
		panic(errShape)
	}
	rows := uint(len(values) / width)
	for _, v := range visits {
		if uint(v.At) >= rows {
			panic(errShape)
		}
	}
	if vectorised() && len(visits) > 0 {
		addToLanesVector(len(visits), width, &sums[0], &visits[0], &values[0])
		return
	}
	for _, v := range visits {
		for row, value := range values[v.At*width:][:width] {
			for l := v.Lanes; l != 0; l &= l - 1 {
				sums[row*LaneCount+l.first()] += value
			}
		}
	}
}
