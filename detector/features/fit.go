package features

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat"
)

// Scaling is a way of bringing numbers to a common size.
type Scaling int

// The scalings.
const (
	// LogScore standardises the logarithm.
	LogScore Scaling = iota
	// ZScore subtracts the mean and divides by the standard deviation.
	ZScore
	// MeanNormal subtracts the mean and divides by the range.
	MeanNormal
	// Unscaled leaves numbers as they are, for models that only compare them.
	Unscaled
)

// Preprocessing chooses the inputs of an encoding. A missing number is always taken as the median.
type Preprocessing struct {
	Scaling Scaling
	// Cap holds scaled numbers within ±Cap. Zero caps only the absurd.
	Cap float32
	// Ramps cuts each number at its quantiles into at most this many further inputs.
	Ramps int
	// Exact gives an input each to at most this many of a number's commonest values.
	Exact int
	// Deviations and Baselines add each number's distance from its device's baseline, and that baseline.
	Deviations, Baselines bool
	// Traces keeps a fading memory of what a text field was before it changed.
	Traces bool
	// Tokens is the most words, and the most categories, kept of one text field. Zero means 32.
	Tokens int
	// Width, if set, is the inputs to aim for at most, by keeping fewer ramps, exact values and tokens.
	Width int
	// Ranks encodes text as one number for each field (label encoding).
	Ranks bool
}

const (
	defaultTokens = 32
	absurd        = 1e4
	// minExactShare is the share of flows that makes a value worth an input of its own.
	minExactShare = 0.0005
	// Deviations are kept small beside the other inputs. They are noisier, and a network that leans on them learns the noise.
	deviationSize = 0.1
	deviationCap  = 5 * deviationSize
)

// Fit returns an encoding of the surveyed fields, without those that never vary.
func (s *Survey) Fit(p Preprocessing) Encoding {
	const fewestTokens = 8
	p.Tokens = cmp.Or(p.Tokens, defaultTokens)
	for {
		encoding, fewer := s.fit(p), p
		fewer.Ramps, fewer.Exact, fewer.Tokens = p.Ramps*2/3, p.Exact*2/3, max(p.Tokens*2/3, min(p.Tokens, fewestTokens))
		if fewer == p || len(encoding.Inputs()) <= cmp.Or(p.Width, maxInputs) {
			return encoding
		}
		p = fewer
	}
}

func (s *Survey) fit(p Preprocessing) Encoding {
	var encoding Encoding
	for _, f := range s.fields {
		e := FieldEncoding{Key: f.key}
		present := f.numberFlows + f.textFlows
		e.Absent = present > 0 && present < s.flows && !p.Ranks
		if f.varies() {
			f.fitNumbers(&e, p)
		}
		f.fitText(&e, p, s.flows)
		if p.Traces {
			e.Traces = f.tracedTexts()
		}
		if len(Encoding{e}.Inputs()) > 0 {
			encoding = append(encoding, e)
		}
	}
	return encoding
}

func (f *fieldSurvey) fitNumbers(e *FieldEncoding, p Preprocessing) {
	e.Fill = f.quantile(0.5)
	e.Value = f.fitScale(p)
	if knots := f.quantiles(0, p.Ramps, max(p.Ramps, 1)); len(knots) > 2 {
		// The extremes are single flows' values, and would stretch the outer ramps flat.
		knots[0], knots[len(knots)-1] = f.quantile(0.005), f.quantile(0.995)
		e.Knots = slices.Compact(knots)
	}
	e.Exact = f.commonestNumbers(p.Exact)
	if p.Deviations {
		e.Deviation = f.fitDeviation()
	}
	if p.Baselines {
		e.Baseline = standardise(f.numbers, nil, 1/levelFloor, cmp.Or(p.Cap, absurd))
		e.Baseline.LogGain = 0
	}
}

func (f *fieldSurvey) fitScale(p Preprocessing) *Scale {
	limit := cmp.Or(p.Cap, absurd)
	switch p.Scaling {
	case Unscaled:
		return &Scale{Gain: 1, Cap: maxNumber}
	case LogScore:
		return standardise(f.numbers, nil, f.logGain(), limit)
	}
	scale := standardise(f.numbers, nil, 0, limit)
	if p.Scaling == MeanNormal {
		scale.Gain = inverse(float64(f.quantile(1)) - float64(f.quantile(0)))
	}
	if rest, _ := slices.BinarySearch(f.numbers, f.quantile(1)); f.numbers[rest-1] == f.numbers[0] {
		scale.Cap = absurd // capping would flatten a rare flag
	}
	return scale
}

// logGain makes the scale logarithmic from the field's smaller values upwards, whatever their unit.
func (f *fieldSurvey) logGain() float32 {
	first, _ := slices.BinarySearch(f.numbers, math.SmallestNonzeroFloat32)
	if positive := f.numbers[first:]; len(positive) > 0 {
		return min(max(1/positive[len(positive)/10], 1), maxLogGain)
	}
	return 1
}

// fitDeviation is linear over the field's usual deviations, and logarithmic past them.
func (f *fieldSurvey) fitDeviation() *Scale {
	var distances []float32
	var flows []float64
	var typical, moved float64
	for code, count := range f.deviations {
		if count > 0 {
			distance := deviationOctaves(int8(code))
			distances, flows = append(distances, distance), append(flows, float64(count))
			if code != 0 {
				typical += float64(count) * math.Log(float64(abs(distance)))
				moved += float64(count)
			}
		}
	}
	if moved == 0 {
		return nil
	}
	scale := standardise(distances, flows, float32(math.Exp(-typical/moved)), deviationCap)
	scale.Gain *= deviationSize
	return scale
}

func standardise(numbers []float32, weights []float64, logGain, limit float32) *Scale {
	plain := Scale{LogGain: logGain, Gain: 1, Cap: math.MaxFloat32}
	values := make([]float64, len(numbers))
	for i, x := range numbers {
		values[i] = float64(plain.curve().At(x))
	}
	mean, deviation := stat.PopMeanStdDev(values, weights)
	return &Scale{LogGain: logGain, Centre: float32(mean), Gain: inverse(deviation), Cap: limit}
}

func inverse(spread float64) float32 {
	if spread > 1e-30 {
		return float32(1 / spread)
	}
	return 1
}

// commonestNumbers returns up to limit values that many flows share, in rising order.
func (f *fieldSurvey) commonestNumbers(limit int) []float32 {
	counts := map[float32]int{}
	var common []float32
	distinct := 0
	for rest := f.numbers; len(rest) > 0 && limit > 0; distinct++ {
		n := 1
		for n < len(rest) && rest[n] == rest[0] {
			n++
		}
		if n >= minTokenFlows && float64(n) >= minExactShare*float64(len(f.numbers)) {
			common, counts[rest[0]] = append(common, rest[0]), n
		}
		rest = rest[n:]
	}
	if distinct <= 2 {
		return nil
	}
	slices.SortStableFunc(common, func(a, b float32) int { return counts[b] - counts[a] })
	return slices.Sorted(slices.Values(common[:min(len(common), limit)]))
}

func (f *fieldSurvey) fitText(e *FieldEncoding, p Preprocessing, flows int) {
	limit, v, taken := p.Tokens, f.vocabulary, map[uint64]bool{}
	if !p.Ranks {
		e.Letters = strings.Join(v.letters.commonest(limit, minLetterFlows, flows, storable, taken), "")
		e.Words = v.words.commonest(limit, minTokenFlows, flows, storable, taken)
		// Free text has more values than can be kept, and its length says something of the rest.
		if len(f.texts) > 2*defaultTokens && len(e.Words) > 0 {
			e.Length = &Scale{Gain: 1.0 / maxTokenLength, Cap: absurd}
		}
	}
	allowed := storable
	if f.trusted {
		allowed = utf8.ValidString
	}
	e.Categories = v.categories.commonest(limit, minTokenFlows, flows, allowed, taken)
	if p.Ranks && len(e.Categories) > 0 {
		ranks, counts := []float32{float32(len(e.Categories))}, []float64{float64(flows)}
		for rank, category := range e.Categories {
			count := float64(v.categories[category].flows)
			ranks, counts = append(ranks, float32(rank)), append(counts, count)
			counts[0] -= count
		}
		e.Rank = standardise(ranks, counts, 0, absurd)
	}
}
