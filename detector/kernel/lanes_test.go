package kernel

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLanesMatchTheDefinition(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			random, width := drawRandom(t), rapid.IntRange(1, 20).Draw(t, "width")
			const places = 5
			sums, values := scattered(random, width+1, LaneCount).Data, scattered(random, 1, places*width).Row(0)
			rows, cuts := make([]int32, places), make([]float32, places)
			for i := range places {
				rows[i] = random.Int32N(int32(width))
				cuts[i] = sums[int(rows[i])*LaneCount+random.IntN(LaneCount)]
			}
			visits := make([]Visit, rapid.IntRange(0, 9).Draw(t, "visits"))
			wantSums, wantAbove, above := slices.Clone(sums), make([]Lanes, len(visits)), make([]Lanes, len(visits))
			for i := range visits {
				v := Visit{Lanes(random.Uint64() >> random.IntN(LaneCount+1) << random.IntN(8)), random.IntN(places)}
				visits[i] = v
				for lane := range LaneCount {
					if v.Lanes>>lane&1 == 0 {
						continue
					}
					if sums[int(rows[v.At])*LaneCount+lane] > cuts[v.At] {
						wantAbove[i] |= 1 << lane
					}
					for row := range width {
						wantSums[row*LaneCount+lane] += values[v.At*width+row]
					}
				}
			}
			if Above(above, visits, sums, rows, cuts); !slices.Equal(above, wantAbove) {
				t.Fatalf("above the cuts: %x, not %x", above, wantAbove)
			}
			AddToLanes(sums[:width*LaneCount], visits, values)
			requireClose(t, "sums", sums, wantSums, 0)
		})
	})
}
