package block_test

import (
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store/block"
)

func anyBatch(t *rapid.T) *flow.Batch {
	n := rapid.OneOf(rapid.IntRange(1, 40), rapid.Just(200)).Draw(t, "flows")
	decimal := rapid.Custom(func(t *rapid.T) float64 {
		return float64(rapid.Int64Range(-1e12, 1e12).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 4).Draw(t, "decimals"))
	})
	absent := rapid.Just(math.NaN())
	numbers := []*rapid.Generator[float64]{
		rapid.OneOf(decimal, absent), rapid.OneOf(rapid.Float64(), absent), rapid.Just(7.5), absent,
		rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1 << 53, -(1 << 53), 1e300}),
	}
	b := &flow.Batch{Format: flow.CSV, Lines: make([]int, n)}
	for range rapid.IntRange(0, 6).Draw(t, "columns") {
		column := flow.Column{Name: rapid.String().Draw(t, "name"), Key: rapid.String().Draw(t, "key"), Role: flow.Identity}
		if rapid.Bool().Draw(t, "has numbers") {
			column.Numbers = rapid.SliceOfN(rapid.SampledFrom(numbers).Draw(t, "kind"), n, n).Draw(t, "numbers")
		}
		if rapid.Bool().Draw(t, "has texts") {
			column.Texts = rapid.SliceOfN(rapid.StringN(0, 2, -1), n, n).Draw(t, "texts")
		}
		if rapid.Bool().Draw(t, "usual key") {
			column.Key = flow.Key(column.Name)
		}
		b.Columns = append(b.Columns, column)
	}
	return b
}

func sameBatch(got, want *flow.Batch) bool {
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	return got.Format == want.Format && got.Len() == want.Len() && slices.EqualFunc(got.Columns, want.Columns, func(g, w flow.Column) bool {
		return g.Name == w.Name && g.Key == w.Key && g.Role == w.Role &&
			slices.Equal(g.Texts, w.Texts) && slices.EqualFunc(g.Numbers, w.Numbers, sameBits)
	})
}

func TestEveryCellComesBackBitForBit(t *testing.T) {
	var used block.Decoder
	rapid.Check(t, func(t *rapid.T) {
		want := anyBatch(t)
		// The second time round, the schema is remembered, and the memory has held other batches.
		for _, decode := range []func([]byte) (*flow.Batch, error){block.Decode, used.Decode} {
			got, err := decode(block.Encode(want))
			if err != nil || !sameBatch(got, want) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
			clear(got.Columns)
		}
	})
}

func TestTheFirstFormatStillOpens(t *testing.T) {
	data, _ := hex.DecodeString("0128b52ffd040035040032081e25a029008c240200023146287ec9393f8dd0f763682c68ceddc99db42b43106d666cf0fdf73d3f053a43f0cbe18dea" +
		"95c81f3d226e21e8a1c2fffff996a0349f597db1d6523c8dd3388df33099df0625b6ad1b4aac1b3e98847ad3e3d8ed4d038eab1c237d8e236c00ef36" +
		"c71de05d87c13184613a69a70103002d45cac919ce6e420184395419")
	want := &flow.Batch{Format: flow.CSV, Lines: []int{1, 2, 3}, Columns: []flow.Column{
		{Name: "Src Addr", Key: "srcaddr", Role: flow.Source, Texts: []string{"10.0.0.1", "10.0.0.2", "10.0.0.1"}},
		{Name: "Dur", Key: "dur", Role: flow.Measurement, Numbers: []float64{0.25, math.NaN(), 1.5}, Texts: []string{"", "n/a", "n/a"}},
		{Name: "Loss", Key: "loss", Role: flow.Measurement, Numbers: []float64{7, 7, 7}},
		{Name: "Load", Key: "load", Role: flow.Measurement, Numbers: []float64{math.Pi, 1e300, 0}},
	}}
	if got, err := block.Decode(data); err != nil || !sameBatch(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	data, _ = hex.DecodeString("0128b52ffd040069000001060200010000003e0000403fd0788d91")
	wantScores := []block.Scores{{ModelID: 3, Predicted: []int{0, 1}, Attack: []float32{0.125, 0.75}}}
	if got, err := block.DecodeScores(data); err != nil || !reflect.DeepEqual(got, wantScores) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestScoresComeBack(t *testing.T) {
	want := []block.Scores{
		{ModelID: 3, Predicted: []int{0, 200}, Attack: []float32{1e-9, 0.75}},
		{ModelID: 400, Shadow: true, Predicted: []int{1, 1}, Attack: []float32{1, 0}},
	}
	got, err := block.DecodeScores(block.EncodeScores(want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	data := block.Encode(&flow.Batch{Lines: []int{1, 2}, Columns: []flow.Column{{Name: "bytes", Numbers: []float64{1, 2}}}})
	for at := 1; at < len(data); at++ {
		if _, err := block.Decode(data[:at]); !errors.Is(err, block.ErrCorrupt) {
			t.Errorf("the first %d bytes gave %v", at, err)
		}
	}
	data[len(data)-6] ^= 1
	if _, err := block.Decode(data); !errors.Is(err, block.ErrCorrupt) {
		t.Errorf("a flipped bit gave %v", err)
	}
	data[0]++
	if _, err := block.Decode(data); err == nil || errors.Is(err, block.ErrCorrupt) {
		t.Errorf("a newer version gave %v", err)
	}
}
