package features

import (
	"slices"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// Binding is an encoder matched to the fields of a frame, for one goroutine at a time. The zero value is ready for Bind.
type Binding struct {
	encoder *Encoder
	keys    []string
	// fields has nil for a field that the encoder does not use. places repeats what the commonest cells need, side by side.
	fields  []*fieldEncoder
	places  []numberPlaces
	sources []float32
}

// numberPlaces says which sources a number is written to. Place 0 takes those that are not wanted, which saves branches.
type numberPlaces struct {
	numberAt, deviationAt, baselineAt, absentAt uint16
	hasBaseline, hasExact                       bool
}

// Bind prepares for the frame's rows. It costs little when the fields are those of the last call.
func (b *Binding) Bind(e *Encoder, f *Frame) {
	if b.encoder == e && slices.Equal(b.keys, f.fields) {
		return
	}
	b.encoder, b.keys, b.fields, b.places = e, f.fields, b.fields[:0], b.places[:0]
	for _, key := range f.fields {
		field, places := e.fields[key], numberPlaces{}
		if field != nil {
			places = field.numberPlaces
		}
		b.fields, b.places = append(b.fields, field), append(b.places, places)
	}
}

// Encode writes a row's inputs to the start of dst.
func (b *Binding) Encode(dst []float32, row Row) {
	b.sources = append(b.sources[:0], b.encoder.blank...)
	for field, cells := 0, row[rowHeader:]; ; field++ {
		if field, cells = putNumbers(b.sources, b.places, field, cells); len(cells) == 0 {
			break
		}
		size := cellSize(cells)
		if f := b.fields[field]; f != nil {
			f.putCell(b.sources, cells[:size])
		}
		cells = cells[size:]
	}
	b.encoder.curves.Apply(dst, b.sources)
}

// putNumbers spreads cells up to the first that needs putCell. That is few of them, and a loop with no calls runs in registers.
func putNumbers(sources []float32, places []numberPlaces, field int, cells []byte) (int, []byte) {
	for ; len(cells) > 0; field++ {
		at, tag, size := &places[field], cells[0], 1
		var x, deviation float32
		switch tag {
		case tagAbsent:
			cells = cells[size:]
			continue
		case tagText:
			return field, cells
		case tagZero:
		default:
			x, deviation, size = numberAt(cells), codeOctaves[tag], numberSize
		}
		sources[at.numberAt], sources[at.deviationAt], sources[at.absentAt] = x, deviation, 0
		if at.hasBaseline {
			sources[at.baselineAt] = baselineOf(x, deviation)
		}
		if at.hasExact {
			return field, cells
		}
		cells = cells[size:]
	}
	return field, nil
}

// baselineOf is the level, in octaves, that a number deviates from.
func baselineOf(x, deviation float32) float32 { return kernel.SignedLog(x/levelFloor) - deviation }

var codeOctaves = func() (octaves [256]float32) {
	for code := range octaves {
		octaves[code] = deviationOctaves(int8(code))
	}
	return octaves
}()

// putCell adds what putNumbers leaves: a text, or a number that may be a name.
func (f *fieldEncoder) putCell(sources []float32, cell []byte) {
	switch cell[0] {
	case tagText:
		sources[f.absentAt] = 0
		f.putText(sources, cell[textHeader:])
		previous, age := traceAt(cell)
		if i := slices.Index(f.traced, previous); i >= 0 {
			sources[f.tracesAt+i] = fade(age)
		}
	case tagZero:
		f.putExact(sources, 0)
	default:
		f.putExact(sources, numberAt(cell))
	}
}

func (f *fieldEncoder) putExact(sources []float32, x float32) {
	if i := slices.Index(f.Exact, x); i >= 0 {
		sources[f.exactAt+i] = 1
	} else {
		sources[f.unknownAt] = f.Unknown
	}
}

func (f *fieldEncoder) putText(sources []float32, text []byte) {
	sources[f.lengthAt] = float32(len(text))
	if f.letterAt != nil {
		for _, letter := range text {
			sources[f.letterAt[letter]] = 1
		}
	}
	if len(f.Words) == 0 && len(f.Categories) == 0 && f.Unknown == 0 {
		return
	}
	var buffer [maxText]byte
	folded := appendFolded(buffer[:0], text)
	if at, known := f.categoryAt[string(folded)]; known && f.Rank != nil {
		sources[f.rankAt] = float32(at)
	} else if known {
		sources[at] = 1
	} else {
		sources[f.unknownAt] = f.Unknown
	}
	if len(f.Words) > 0 {
		for word, rest := nextWord(folded); word != nil; word, rest = nextWord(rest) {
			if at, known := f.wordAt[string(word)]; known {
				sources[at] = 1
			}
		}
	}
}
