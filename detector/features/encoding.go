package features

import (
	"fmt"
	"math"
	"slices"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// Encoding says how rows become a model's inputs. It is stored in the model file.
type Encoding []FieldEncoding

// FieldEncoding lists the inputs that one field gives, in their order. Every part is optional.
type FieldEncoding struct {
	Key string `json:"key"`
	// Value is the number itself, and Fill stands in for it when there is none.
	Value *Scale  `json:"value,omitempty"`
	Fill  float32 `json:"fill,omitempty"`
	// Knots rise. Each neighbouring pair gives an input that climbs from 0 to 1 between them.
	Knots []float32 `json:"knots,omitempty"`
	// Exact rise. Each gives an input that is 1 for exactly that number.
	Exact []float32 `json:"exact,omitempty"`
	// Deviation is the number's distance in octaves from its device's baseline.
	Deviation *Scale `json:"deviation,omitempty"`
	// Baseline is that baseline, in octaves.
	Baseline *Scale `json:"baseline,omitempty"`
	// Absent is 1 when the flow lacks the field.
	Absent bool `json:"absent,omitempty"`
	// Length is the text's length in bytes.
	Length *Scale `json:"length,omitempty"`
	// Letters, Words and Categories each give an input that is 1 when the text holds
	// the letter, holds the word, or is the category. Only letters heed case.
	Letters    string   `json:"letters,omitempty"`
	Words      []string `json:"words,omitempty"`
	Categories []string `json:"categories,omitempty"`
	// Traces each give an input that is near 1 just after the device's text has changed from this one, and then fades.
	Traces []string `json:"traces,omitempty"`
	// Rank turns the categories into a single input: the category's place in the list.
	Rank *Scale `json:"rank,omitempty"`
	// Unknown is the size of an input that is on for a text that is none of the categories, or a number that is none of Exact, if there are any.
	Unknown float32 `json:"unknown,omitempty"`
}

// Scale maps a number x to (f(x) - Centre) * Gain, held within ±Cap.
// f is the signed log2(1 + |x|*LogGain), drawn straight between powers of two,
// or x itself when LogGain is 0.
type Scale struct {
	LogGain float32 `json:"log_gain,omitempty"`
	Centre  float32 `json:"centre"`
	Gain    float32 `json:"gain"`
	Cap     float32 `json:"cap"`
}

func (s *Scale) curve() kernel.Curve {
	return kernel.Curve{LogGain: s.LogGain, Centre: s.Centre, Gain: s.Gain, Low: -s.Cap, High: s.Cap}
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit) }

// Input describes one of an encoding's inputs.
type Input struct {
	// Key is the field that it comes from.
	Key string
	// Name tells it from the field's other inputs, such as "deviation" or "letter M".
	Name string
	// Continuous is set for an input that moves smoothly with a measured number.
	Continuous bool
}

// Inputs describes every input, in order.
func (e Encoding) Inputs() []Input {
	var inputs []Input
	for _, f := range e {
		add := func(wanted, continuous bool, name string) {
			if wanted {
				inputs = append(inputs, Input{Key: f.Key, Name: name, Continuous: continuous})
			}
		}
		add(f.Value != nil, true, "value")
		for i := 1; i < len(f.Knots); i++ {
			add(true, true, fmt.Sprintf("from %g to %g", f.Knots[i-1], f.Knots[i]))
		}
		for _, number := range f.Exact {
			add(true, false, fmt.Sprintf("is %g", number))
		}
		add(f.Deviation != nil, true, "deviation")
		add(f.Baseline != nil, true, "baseline")
		add(f.Absent, false, "absent")
		add(f.Length != nil, false, "length")
		for _, letter := range []byte(f.Letters) {
			add(true, false, fmt.Sprintf("letter %c", letter))
		}
		for _, word := range f.Words {
			add(true, false, "word "+word)
		}
		for _, category := range f.Categories {
			add(f.Rank == nil, false, "is "+category)
		}
		for _, text := range f.Traces {
			add(true, false, "was "+text)
		}
		add(f.Rank != nil, false, "rank")
		add(f.Unknown != 0, false, UnknownInput)
	}
	return inputs
}

// check refuses what could make an input infinite or not a number.
func (f *FieldEncoding) check() error {
	for _, s := range []*Scale{f.Value, f.Deviation, f.Baseline, f.Length, f.Rank} {
		if s != nil && (!within(s.LogGain, 0, maxLogGain) || !within(s.Centre, -2*maxNumber, 2*maxNumber) ||
			!within(s.Gain, math.SmallestNonzeroFloat32, math.MaxFloat32) || !within(s.Cap, math.SmallestNonzeroFloat32, 2*maxNumber)) {
			return fmt.Errorf("field %q has a scale out of range", f.Key)
		}
	}
	for _, numbers := range [][]float32{{f.Fill}, {f.Unknown}, f.Knots, f.Exact} {
		for i, x := range numbers {
			if !within(x, -2*maxNumber, 2*maxNumber) || i > 0 && x <= numbers[i-1] {
				return fmt.Errorf("field %q has numbers out of range or out of order", f.Key)
			}
		}
	}
	if slices.ContainsFunc([]byte(f.Letters), func(letter byte) bool { return !isFlag(letter) }) {
		return fmt.Errorf("field %q has a flag letter that is not printable ASCII", f.Key)
	}
	return nil
}

// maxLogGain keeps the largest number finite once multiplied by it.
const maxLogGain = 1e6

func within(x, low, high float32) bool { return x >= low && x <= high }
