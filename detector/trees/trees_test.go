package trees

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// puzzle has a class for one exact port, and two in a chequerboard that no single input shows.
func puzzle(rows int, seed uint64) Set {
	rng := rand.New(rand.NewPCG(seed, 0))
	var s Set
	for range rows {
		a, b, port, label := rng.Float32()-0.4, rng.Float32()-0.6, float32(rng.IntN(5000)), 0
		if a*b > 0 {
			label = 1
		}
		if rng.IntN(20) == 0 {
			port, label = 2575, 2
		}
		s.X, s.Labels = append(s.X, a, b, port, rng.Float32(), 7), append(s.Labels, label)
	}
	return s
}

var even = []float32{1, 1, 1}

func fit(t *testing.T, train, validation Set, opts Options) *Forest {
	t.Helper()
	f, err := Fit(t.Context(), train, validation, even, opts)
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Check(); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestLearnsAndRepeats(t *testing.T) {
	opts := Options{Rounds: 60, Depth: 4, Bins: 64}
	f, test := fit(t, puzzle(2000, 1), Set{}, opts), puzzle(1000, 2)
	logits, wrong := make([]float32, 3*len(test.Labels)), 0
	f.Predict(logits, test.X, new(Scratch))
	for i, label := range test.Labels {
		if logits[3*i+label] != slices.Max(logits[3*i:][:3]) {
			wrong++
		}
	}
	if wrong > 25 {
		t.Errorf("%d of 1000 are wrong", wrong)
	}
	if !reflect.DeepEqual(f, fit(t, puzzle(2000, 1), Set{}, opts)) {
		t.Error("the same seed gives another forest")
	}
}

func TestStopsWhenValidationDoes(t *testing.T) {
	train, validation := puzzle(300, 1), puzzle(300, 2)
	slices.Reverse(train.Labels)
	slices.Reverse(validation.Labels)
	if f := fit(t, train, validation, Options{}); len(f.Roots) > 40 {
		t.Errorf("%d trees were kept for labels that are noise", len(f.Roots))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, train, validation, even, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
}

func TestPredictAgreesWithAPlainWalk(t *testing.T) {
	f := fit(t, puzzle(300, 1), Set{}, Options{Rounds: 40})
	f.Cuts[0] = 0
	f.Roots = append(f.Roots, ^0)
	var scratch Scratch
	cell := rapid.SampledFrom(slices.Concat(f.Cuts, []float32{float32(math.Copysign(0, -1)), -1e30, 1e30, 0.3}))
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(0, 80).Draw(t, "rows")
		x := rapid.SliceOfN(cell, rows*f.Inputs, rows*f.Inputs).Draw(t, "x")
		got, want := make([]float32, 3*rows), make([]float32, 3*rows)
		f.Predict(got, x, &scratch)
		for row := range rows {
			alone := make([]float32, 3)
			if f.Predict(alone, x[row*f.Inputs:], &scratch); !slices.Equal(alone, got[3*row:][:3]) {
				t.Fatalf("row %d gets %v alone, and %v with the others", row, alone, got[3*row:][:3])
			}
			for _, link := range f.Roots {
				for link >= 0 {
					if x[row*f.Inputs+int(f.Columns[link])] <= f.Cuts[link] {
						link = f.Links[2*link]
					} else {
						link = f.Links[2*link+1]
					}
				}
				for class := range 3 {
					want[3*row+class] += f.Leaves[3*int(^link)+class]
				}
			}
		}
		// The leaves are summed in another order.
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestCheckRefusesAnEndlesslyDeepTree(t *testing.T) {
	f := &Forest{Inputs: 1, Classes: 1, Roots: []int32{0}, Leaves: []float32{0}}
	for i := range int32(2 * maxDepth) {
		f.Columns, f.Cuts, f.Links = append(f.Columns, 0), append(f.Cuts, 0), append(f.Links, ^0, i+1)
	}
	f.Links[len(f.Links)-1] = ^0
	if f.Check() == nil {
		t.Error("it was accepted")
	}
}
