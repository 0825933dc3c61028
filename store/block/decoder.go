package block

import "github.com/wardwatch/wardwatch/flow"

// Decoder decodes block after block into the same memory. A batch is valid until the next is decoded, but its strings stay valid.
// A nil Decoder gives each batch memory of its own.
type Decoder struct {
	numbers arena[float64]
	texts   arena[string]
}

// Decode unpacks what Encode wrote, in this release or an earlier one. Lines are numbered from 1.
func Decode(data []byte) (*flow.Batch, error) { return (*Decoder)(nil).Decode(data) }

// newNumbers returns n numbers that may hold anything, as newTexts does texts.
func (d *Decoder) newNumbers(n int) []float64 {
	if d == nil {
		return make([]float64, n)
	}
	return d.numbers.take(n)
}

func (d *Decoder) newTexts(n int) []string {
	if d == nil {
		return make([]string, n)
	}
	return d.texts.take(n)
}

func (d *Decoder) reset() {
	if d != nil {
		d.numbers, d.texts = d.numbers[:0], d.texts[:0]
	}
}

type arena[T float64 | string] []T

func (a *arena[T]) take(n int) []T {
	if len(*a)+n > cap(*a) {
		*a = make([]T, 0, max(n, 2*cap(*a)))
	}
	start := len(*a)
	*a = (*a)[:start+n]
	return (*a)[start : start+n : start+n]
}
