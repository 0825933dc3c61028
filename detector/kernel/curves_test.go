package kernel

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCurvesGiveTheSameValuesOnEveryPath(t *testing.T) {
	number := rapid.OneOf(rapid.Float32Range(-9, 9), rapid.Float32Range(-0x1p100, 0x1p100))
	curve := rapid.Custom(func(t *rapid.T) Curve {
		limit := rapid.Float32Range(0, math.MaxFloat32).Draw(t, "limit")
		return Curve{
			LogGain: rapid.SampledFrom([]float32{0, 0.001, 3, 1e6}).Draw(t, "log gain"), Centre: number.Draw(t, "centre"), Gain: number.Draw(t, "gain"),
			Low: rapid.SampledFrom([]float32{0, -limit}).Draw(t, "low"), High: limit,
		}
	})
	onEveryPath(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			var curves Curves
			var want []float32
			values := map[int]float32{}
			for range rapid.IntRange(0, 40).Draw(t, "sources") {
				own, x := rapid.SliceOfN(curve, 0, 4).Draw(t, "curves"), number.Draw(t, "x")
				values[curves.Add(own...)] = x
				for _, c := range own {
					want = append(want, c.At(x))
				}
			}
			sources := make([]float32, curves.Room())
			for place, x := range values {
				sources[place] = x
			}
			const untouched = 99
			got := slices.Repeat([]float32{untouched}, curves.Outputs()+1)
			if curves.Apply(got, sources); !slices.Equal(got, append(want, untouched)) {
				t.Fatalf("got %v, want %v", got, want)
			}
		})
	})
}

func TestSignedLogIsCloseToTheLogarithm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float32Range(-0x1p120, 0x1p120).Draw(t, "x")
		if want := math.Copysign(math.Log2(1+math.Abs(float64(x))), float64(x)); math.Abs(float64(SignedLog(x))-want) > 0.087 {
			t.Fatalf("got %g, not %g", SignedLog(x), want)
		}
	})
}
