package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func onEveryPath(t *testing.T, test func(t *testing.T)) {
	for _, path := range Paths() {
		t.Run(path.String(), func(t *testing.T) {
			defer Use(path)()
			test(t)
		})
	}
}

// scattered returns a random matrix with values before, between and after its
// rows, so that comparing Data shows a write outside it.
func scattered(random *rand.Rand, rows, cols int) Matrix {
	stride, skip := cols+random.IntN(4), random.IntN(Line)
	data := make([]float32, skip+rows*stride+Line)
	for i := range data {
		data[i] = 4*random.Float32() - 2
	}
	return Matrix{rows, cols, stride, data[skip:]}
}

func cloned(m Matrix) Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func requireClose(t rapid.TB, name string, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		if g, w := float64(got[i]), float64(want[i]); !(math.Abs(g-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: value %d is %v, not %v", name, i, g, w)
		}
	}
}

func TestProductsMatchTheDefinition(t *testing.T) {
	onEveryPath(t, rapid.MakeCheck(func(t *rapid.T) {
		random := drawRandom(t)
		// One dimension at a time is long enough to cross its blocks.
		most := [3]int{20, 12, 40}
		most[random.IntN(3)] = 300
		rows, depth, cols := random.IntN(most[0]), random.IntN(most[1]), random.IntN(most[2])
		a, aT, b := scattered(random, rows, depth), scattered(random, depth, rows), scattered(random, depth, cols)
		Transpose(aT, a)
		before, bias := scattered(random, rows, cols), scattered(random, 1, cols).Row(0)

		check := func(name string, start Matrix, multiply func(dst Matrix)) {
			got, want := cloned(before), cloned(before)
			multiply(got)
			for i := range rows {
				for j := range cols {
					sum := float64(start.Row(i)[j])
					for k, v := range a.Row(i) {
						sum += float64(v) * float64(b.Data[k*b.Stride+j])
					}
					want.Row(i)[j] = float32(sum)
				}
			}
			requireClose(t, name, got.Data, want.Data, 1e-4)
		}
		check("Mul", NewMatrix(rows, cols), func(dst Matrix) { Mul(dst, a, b) })
		check("MulAdd", before, func(dst Matrix) { MulAdd(dst, a, b) })
		check("MulBias", Repeat(bias, rows), func(dst Matrix) { MulBias(dst, a, b, bias) })
		check("MulTransposedAdd", before, func(dst Matrix) { MulTransposedAdd(dst, aT, b) })
	}))
}

func TestARowOfAProductIgnoresItsNeighbours(t *testing.T) {
	onEveryPath(t, rapid.MakeCheck(func(t *rapid.T) {
		random := drawRandom(t)
		rows, depth, cols := 1+random.IntN(20), 1+random.IntN(140), 1+random.IntN(120)
		a, b, all, one := scattered(random, rows, depth), scattered(random, depth, cols), NewMatrix(rows, cols), NewMatrix(1, cols)
		Mul(all, a, b)
		i := random.IntN(rows)
		Mul(one, a.RowRange(i, i+1), b)
		requireClose(t, "Mul", one.Data, all.Row(i), 0)
	}))
}

func TestFixedProductsAreCloseAndNeverOverflow(t *testing.T) {
	onEveryPath(t, rapid.MakeCheck(func(t *rapid.T) {
		random := drawRandom(t)
		rows, depth, cols := 2+random.IntN(12), rapid.IntRange(1, 1024).Draw(t, "depth"), 2+random.IntN(110)
		a, b, bias := scattered(random, rows, depth), scattered(random, depth, cols), scattered(random, 1, cols).Row(0)
		Scale(a, a, 0.5)
		Scale(b, b, rapid.SampledFrom([]float32{1e-30, 0.05, 1, 1e12}).Draw(t, "size"))
		// The largest sum there can be, and a column of zeros.
		for k := range depth {
			a.Row(0)[k] = float32(math.Copysign(1.0001, float64(b.Row(k)[0])))
		}
		b.ColRange(1, 2).Clear()

		fixed, got, one := NewFixed(b), scattered(random, rows, cols), NewMatrix(1, cols)
		want, squares, scratch := cloned(got), make([]float32, cols), Matrix{}
		fixed.MulBias(&got, &a, &scratch, bias)
		fixed.MulBias(&one, new(a.RowRange(1, 2)), &scratch, bias)
		requireClose(t, "a row alone", one.Data, got.Row(1), 0)

		MulBias(want, a, b, bias)
		AddProduct(Repeat(squares, depth), b, b)
		for i := range rows {
			for j, square := range squares {
				// Rounding errors add up at random: this is about eight standard deviations.
				// In the largest sum they all lean one way, and grow with it.
				allowed := 1e-6 + 1e-4*math.Sqrt(float64(depth)*float64(square)) + 2.5e-4*math.Abs(float64(want.Row(i)[j]))
				if off := float64(got.Row(i)[j] - want.Row(i)[j]); !(math.Abs(off) <= allowed) {
					t.Fatalf("(%d, %d) is %v, not %v", i, j, got.Row(i)[j], want.Row(i)[j])
				}
			}
		}
		Copy(want, got)
		requireClose(t, "outside the result", got.Data, want.Data, 0)
	}))
}

func TestTransposeMovesEveryValue(t *testing.T) {
	onEveryPath(t, rapid.MakeCheck(func(t *rapid.T) {
		random := drawRandom(t)
		src := scattered(random, random.IntN(140), random.IntN(20))
		got := scattered(random, src.Cols, src.Rows)
		want := cloned(got)
		Transpose(got, src)
		for i := range src.Rows {
			for j, v := range src.Row(i) {
				want.Row(j)[i] = v
			}
		}
		requireClose(t, "Transpose", got.Data, want.Data, 0)
	}))
}

// The cells' plain Go is checked against PyTorch and finite differences in package nn.
func TestElementwisePathsAgree(t *testing.T) {
	type operands = []Matrix
	selecting := func(m Matrix) Selection {
		s := Selection{From: m, Fill: m.Data[1:]}
		for i := range m.Rows {
			s.Index = append(s.Index, int32(m.Rows-2-i))
		}
		return s
	}
	for name, k := range map[string]struct {
		blocks []int // each operand's columns, as a multiple of the first's
		run    func(m operands)
	}{
		"Scale":           {[]int{1, 1}, func(m operands) { Scale(m[0], m[1], 0.3) }},
		"AddScaled":       {[]int{1, 1}, func(m operands) { AddScaled(m[0], m[1], 0.3) }},
		"column sums":     {[]int{1, 1}, func(m operands) { AddScaled(Repeat(m[0].Row(0), m[1].Rows), m[1], 1) }},
		"Product":         {[]int{1, 1, 1}, func(m operands) { Product(m[0], m[1], m[2]) }},
		"AddProduct":      {[]int{1, 1, 1}, func(m operands) { AddProduct(m[0], m[1], m[2]) }},
		"Exp":             {[]int{1, 1}, func(m operands) { Exp(m[0], m[1]) }},
		"Tanh":            {[]int{1, 1}, func(m operands) { Tanh(m[0], m[1]) }},
		"Sigmoid":         {[]int{1, 1}, func(m operands) { Sigmoid(m[0], m[1]) }},
		"ReLU":            {[]int{1, 1}, func(m operands) { ReLU(m[0], m[1]) }},
		"TanhGradient":    {[]int{1, 1}, func(m operands) { TanhGradient(m[0], m[1]) }},
		"SigmoidGradient": {[]int{1, 1}, func(m operands) { SigmoidGradient(m[0], m[1]) }},
		"ReLUGradient":    {[]int{1, 1}, func(m operands) { ReLUGradient(m[0], m[1]) }},
		"GRUStep":         {[]int{1, 1, 4, 3}, func(m operands) { GRUStep(&m[0], &m[1], &m[2], new(selecting(m[3]))) }},
		"GRUGradient":     {[]int{1, 1, 1, 4, 3}, func(m operands) { GRUGradient(m[0], m[1], m[2], m[3], m[4]) }},
		"LSTMStep":        {[]int{1, 1, 1, 4, 4}, func(m operands) { LSTMStep(m[0], m[1], m[2], m[3], selecting(m[4])) }},
		"LSTMGradient":    {[]int{1, 1, 1, 1, 4, 4}, func(m operands) { LSTMGradient(m[0], m[1], m[2], m[3], m[4], m[5]) }},
		"Adam": {[]int{1, 1, 1, 1}, func(m operands) {
			Exp(m[3], m[3])
			AdamStep{0.5, 0.9, 0.99, 0.1, 0.01, 0.95}.Apply(m[0].Row(0), m[1].Row(0), m[2].Row(0), m[3].Row(0))
		}},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			random := drawRandom(t)
			rows, cols := 1+random.IntN(4), random.IntN(70)
			var inputs operands
			for _, blocks := range k.blocks {
				inputs = append(inputs, scattered(random, rows, blocks*cols))
			}
			on := func(path Path) (all []float32) {
				defer Use(path)()
				m := slices.Clone(inputs)
				for i := range m {
					m[i] = cloned(m[i])
				}
				k.run(m)
				for i := range m {
					all = append(all, m[i].Data...)
				}
				return all
			}
			fastest := on(Paths()[0])
			requireClose(t, "portable", on(Portable), fastest, 2e-5)
			if slices.Contains(Paths(), AVX2) {
				requireClose(t, "avx2", on(AVX2), fastest, 0)
			}
		}))
	}
}

func TestActivationsAreAccurate(t *testing.T) {
	inputs := []float32{0, 1e-20, -1e30, 1e30, float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN())}
	for x := float32(-100); x < 88; x += 0.013 {
		inputs = append(inputs, x)
	}
	onEveryPath(t, func(t *testing.T) {
		for name, f := range map[string]struct {
			kernel             func(dst, src Matrix)
			exact              func(float64) float64
			absolute, relative float64
		}{
			"Exp":     {Exp, math.Exp, 2e-38, 4e-7},
			"Tanh":    {Tanh, math.Tanh, 2e-6, 0},
			"Sigmoid": {Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 1e-6, 0},
			"ReLU":    {ReLU, func(x float64) float64 { return max(x, 0) }, 0, 0},
		} {
			outputs := NewMatrix(1, len(inputs))
			f.kernel(outputs, MatrixOf(1, len(inputs), inputs))
			for i, x := range inputs {
				got, want := float64(outputs.Data[i]), f.exact(float64(x))
				if math.IsNaN(got) != math.IsNaN(want) || math.IsInf(got, 0) != math.IsInf(want, 0) ||
					math.Abs(got-want) > f.absolute+f.relative*want {
					t.Fatalf("%s(%v) = %v, not %v", name, x, got, want)
				}
			}
		}
	})
}

func TestBadShapesPanicBeforeTouchingMemory(t *testing.T) {
	square, short := NewMatrix(4, 4), Matrix{4, 4, 4, make([]float32, 15)}
	step := func(index int32) {
		GRUStep(new(NewMatrix(1, 1)), new(NewMatrix(1, 1)), new(NewMatrix(1, 4)), &Selection{From: NewMatrix(2, 3), Index: []int32{index}})
	}
	onEveryPath(t, func(t *testing.T) {
		for name, call := range map[string]func(){
			"depths differ":     func() { Mul(square, NewMatrix(4, 3), square) },
			"short destination": func() { MulAdd(short, square, square) },
			"short factor":      func() { MulTransposedAdd(square, short, square) },
			"short bias":        func() { MulBias(square, square, square, make([]float32, 3)) },
			"short source":      func() { Exp(square, short) },
			"short transpose":   func() { Transpose(square, short) },
			"row past the end":  func() { step(2) },
			"split on no row":   func() { Above(make([]Lanes, 1), []Visit{{1, 0}}, make([]float32, LaneCount), []int32{1}, []float32{0}) },
			"leaf past the end": func() { AddToLanes(make([]float32, 2*LaneCount), []Visit{{1, 1}}, make([]float32, 3)) },
			"no fill row":       func() { step(-1) },
		} {
			t.Run(name, func(t *testing.T) {
				defer func() {
					if got := recover(); got != errShape {
						t.Errorf("recovered %v", got)
					}
				}()
				call()
			})
		}
	})
}
