package features

import (
	"cmp"
	"fmt"
	"math"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// maxInputs bounds the width of an encoding.
const maxInputs = 8192

var errTooWide = fmt.Errorf("the encoding has more than %d inputs", maxInputs)

// Encoder applies an Encoding. It is immutable and safe for concurrent use.
//
// A row's cells are spread into a list of sources, such as a number or its deviation, and curves make the inputs of those.
type Encoder struct {
	fields map[string]*fieldEncoder
	curves kernel.Curves
	// blank is the sources of a flow that has no field at all.
	blank []float32
}

// fieldEncoder is a field's encoding with the place of each of its sources, and look-up tables.
type fieldEncoder struct {
	numberPlaces
	exactAt, lengthAt, tracesAt, rankAt, unknownAt int

	FieldEncoding
	letterAt   *[256]uint16
	wordAt     map[string]int
	categoryAt map[string]int
	traced     []uint16
}

// NewEncoder checks an encoding and prepares it for use.
func NewEncoder(encoding Encoding) (*Encoder, error) {
	e := &Encoder{fields: make(map[string]*fieldEncoder, len(encoding))}
	if len(encoding) > maxFields {
		return nil, fmt.Errorf("the encoding has more than %d fields", maxFields)
	}
	for _, field := range encoding {
		if err := field.check(); err != nil {
			return nil, err
		}
		if e.fields[field.Key] != nil {
			return nil, fmt.Errorf("field %q is encoded twice", field.Key)
		}
		if field.listedInputs() > maxInputs {
			return nil, errTooWide
		}
		if e.fields[field.Key] = e.layOut(field); e.Width() > maxInputs {
			return nil, errTooWide
		}
	}
	e.blank = make([]float32, e.curves.Room())
	for _, f := range e.fields {
		f.putBlank(e.blank)
	}
	return e, nil
}

// listedInputs is no more than the field's inputs, and is known before any memory is spent on them.
func (f *FieldEncoding) listedInputs() int {
	n := len(f.Knots) - 1 + len(f.Exact) + len(f.Letters) + len(f.Words) + len(f.Traces)
	if f.Rank == nil {
		n += len(f.Categories)
	}
	return n
}

// layOut gives a field's sources their places, and its inputs their curves, in the order of Encoding.Inputs.
func (e *Encoder) layOut(field FieldEncoding) *fieldEncoder {
	scaled := func(s *Scale) int {
		if s == nil {
			return e.curves.Add()
		}
		return e.curves.Add(s.curve())
	}
	// plain adds sources that are inputs as they are, and returns the first one's place.
	plain := func(n int) (first int) {
		for range n {
			first = cmp.Or(first, e.curves.Add(kernel.Identity))
		}
		return first
	}
	f := &fieldEncoder{FieldEncoding: field, wordAt: map[string]int{}, categoryAt: map[string]int{}}
	f.numberAt = uint16(e.curves.Add(field.numberCurves()...))
	f.exactAt, f.hasExact = plain(len(f.Exact)), len(f.Exact) > 0
	f.deviationAt = uint16(scaled(f.Deviation))
	f.baselineAt, f.hasBaseline = uint16(scaled(f.Baseline)), f.Baseline != nil
	if f.Absent {
		f.absentAt = uint16(plain(1))
	}
	f.lengthAt = scaled(f.Length)
	if f.Letters != "" {
		f.letterAt = new([256]uint16)
		for _, letter := range []byte(f.Letters) {
			f.letterAt[letter] = uint16(plain(1))
		}
	}
	for _, word := range f.Words {
		f.wordAt[word] = plain(1)
	}
	for rank, category := range f.Categories {
		f.categoryAt[category] = rank
		if f.Rank == nil {
			f.categoryAt[category] = plain(1)
		}
	}
	f.tracesAt = plain(len(f.Traces))
	for _, text := range f.Traces {
		f.traced = append(f.traced, textHash(text))
	}
	f.rankAt = scaled(f.Rank)
	if f.Unknown != 0 {
		f.unknownAt = plain(1)
	}
	return f
}

// numberCurves gives the value, and a ramp between each two knots.
func (f *FieldEncoding) numberCurves() (curves []kernel.Curve) {
	if f.Value != nil {
		curves = append(curves, f.Value.curve())
	}
	for i := 1; i < len(f.Knots); i++ {
		curves = append(curves, kernel.Curve{Centre: f.Knots[i-1], Gain: min(1/(f.Knots[i]-f.Knots[i-1]), math.MaxFloat32), High: 1})
	}
	return curves
}

func (f *fieldEncoder) putBlank(sources []float32) {
	sources[f.numberAt], sources[f.baselineAt], sources[f.absentAt] = f.Fill, baselineOf(f.Fill, 0), 1
	sources[f.rankAt] = float32(len(f.Categories))
}

// Width is the number of inputs.
func (e *Encoder) Width() int { return e.curves.Outputs() }
