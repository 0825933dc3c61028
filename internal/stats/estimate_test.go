package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wardwatch/wardwatch/internal/labels"
	"github.com/wardwatch/wardwatch/store"
)

// run is consecutive flows of one kind. A flagged one is an alert.
type run struct {
	end                       int64
	attack, flagged, labelled bool
}

// week is simulated traffic with known truth. Attacks come in bursts of very unequal lengths, which are caught or missed whole.
type week struct {
	runs []run
	// rounds has the index of each round's first run, and then the number of runs.
	rounds []int
}

// habits describe a site.
type habits struct {
	name string
	// burst is the median length of an attack, among quiet spells of about 2,000 flows.
	burst, caught float64
	// judgeTrue and judgeFalse are the chances that an alert gets a verdict.
	judgeTrue, judgeFalse float64
	// checks are drawn in each of 28 rounds. Attacks are the harder to tell.
	checks           int
	answered, unsure float64
}

func newWeek(random *rand.Rand, h habits) (w week) {
	var end int64
	add := func(median float64, r run) {
		end += 1 + int64(median*math.Exp(random.NormFloat64()))
		r.end = end
		w.runs = append(w.runs, r)
	}
	for round := range 28 {
		w.rounds = append(w.rounds, len(w.runs))
		// Days are busier than nights.
		for range 2 + 3*(round%2) {
			add(2000, run{})
			if caught := random.Float64() < h.caught; random.IntN(2) == 0 {
				add(h.burst, run{attack: true, flagged: caught, labelled: caught && random.Float64() < h.judgeTrue})
			} else {
				add(20, run{flagged: true, labelled: random.Float64() < h.judgeFalse})
			}
		}
	}
	w.rounds = append(w.rounds, len(w.runs))
	return w
}

func (w week) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return w.runs[i-1].end
}

func class(attack bool) string { return map[bool]string{true: "attack", false: "normal"}[attack] }

// review draws and answers spot checks. An analyst who finds an attack labels its whole burst.
func (w week) review(random *rand.Rand, h habits) (cells []*store.Tally, sample store.Sample) {
	covered := make([]bool, len(w.runs))
	for round, first := range w.rounds[:len(w.rounds)-1] {
		end := w.rounds[round+1]
		drawn, weight, _ := labels.Sample(random, []store.Span{{First: w.start(first), End: w.start(end)}}, h.checks,
			func(_ int64, sequences []int64) (passed []*run, _ error) {
				for _, sequence := range sequences {
					if r := &w.runs[slices.IndexFunc(w.runs, func(r run) bool { return r.end > sequence })]; !r.flagged {
						passed = append(passed, r)
					}
				}
				return passed, nil
			})
		answered := slices.DeleteFunc(slices.Clone(drawn), func(*run) bool { return random.Float64() >= h.answered })
		for _, r := range answered {
			check := store.SampledFlow{ModelID: 1, Weight: weight * float64(len(drawn)) / float64(len(answered))}
			if unsure := random.Float64(); r.attack && unsure >= 10*h.unsure || !r.attack && unsure >= h.unsure {
				check.Truth, r.labelled = class(r.attack), r.attack
			}
			sample.Checks = append(sample.Checks, check)
		}
		for i := first; i < end; i++ {
			covered[i] = len(answered) > 0
		}
	}
	byKey := map[store.TallyKey]*store.Tally{}
	for i, r := range w.runs {
		key := store.TallyKey{ModelID: 1, Predicted: class(r.flagged)}
		if r.labelled {
			key.Truth, key.LabelSource = class(r.attack), "verdict"
		}
		if byKey[key] == nil {
			byKey[key] = &store.Tally{TallyKey: key}
			cells = append(cells, byKey[key])
		}
		if byKey[key].Flows += r.end - w.start(i); covered[i] {
			sample.Covered = append(sample.Covered, store.Count{Truth: key.Truth, Predicted: key.Predicted, Flows: r.end - w.start(i)})
		}
	}
	return cells, sample
}

func (w week) truth() (precision, recall float64) {
	var caught, flagged, attacks float64
	for i, r := range w.runs {
		n := float64(r.end - w.start(i))
		if r.attack && r.flagged {
			caught += n
		}
		if r.attack {
			attacks += n
		}
		if r.flagged {
			flagged += n
		}
	}
	return caught / flagged, caught / attacks
}

func TestIntervalsHoldTheTruthInSimulatedWeeks(t *testing.T) {
	const weeks = 200
	for _, site := range []struct {
		habits
		// widest bounds the mean width of recall's interval, since 0 to 1 would always hold the truth.
		widest float64
	}{
		{habits{"every alert judged, 500 checks", 500, 0.6, 1, 1, 18, 1, 0}, 0.2},
		{habits{"every alert judged, 140 checks", 500, 0.6, 1, 1, 5, 1, 0}, 0.4},
		{habits{"rare attacks", 20, 0.6, 1, 1, 5, 1, 0}, 0.95},
		{habits{"mostly true alerts judged", 500, 0.8, 0.9, 0.3, 18, 1, 0}, 0.25},
		{habits{"checks skipped and unsure", 500, 0.6, 0.9, 0.9, 18, 0.6, 0.03}, 0.45},
	} {
		var heldPrecision, heldRecall, precisionWidth, recallWidth, given float64
		for seed := range uint64(weeks) {
			random := rand.New(rand.NewPCG(seed, 7))
			w := newWeek(random, site.habits)
			f := scope{}.figures(w.review(random, site.habits))
			precision, recall := w.truth()
			if f.Estimate.AttackRecall == nil {
				t.Fatalf("%s, seed %d: recall has no interval: %s", site.name, seed, f.Estimate.NotKnown)
			}
			heldPrecision, precisionWidth = heldPrecision+f.Estimate.AttackPrecision.holds(precision), precisionWidth+f.Estimate.AttackPrecision.width()
			heldRecall, recallWidth = heldRecall+f.Estimate.AttackRecall.holds(recall), recallWidth+f.Estimate.AttackRecall.width()
			if f.AttackRecall != nil {
				given++
			}
		}
		t.Logf("%s: precision held in %.1f%% (width %.2f), recall in %.1f%% (width %.2f, one figure in %.0f%%)",
			site.name, 100*heldPrecision/weeks, precisionWidth/weeks, 100*heldRecall/weeks, recallWidth/weeks, 100*given/weeks)
		if heldPrecision < 0.9*weeks || heldRecall < 0.9*weeks || recallWidth/weeks > site.widest {
			t.Errorf("%s: the intervals miss too often, or are too wide", site.name)
		}
	}
}

func (i Interval) width() float64 { return i.High - i.Low }

func (i Interval) holds(x float64) float64 {
	if i.Low-1e-12 <= x && x <= i.High+1e-12 {
		return 1
	}
	return 0
}

func TestEqualWeightsGiveTheClopperPearsonInterval(t *testing.T) {
	// scipy.stats.binomtest(3, 100).proportion_ci()
	if low, high := lowerShare(0.03, 100), 1-lowerShare(0.97, 100); math.Abs(low-0.006229972) > 1e-7 || math.Abs(high-0.085176053) > 1e-7 {
		t.Errorf("3 of 100 gives %v to %v", low, high)
	}
}

func TestOneAnswerDoesNotHideTheFiguresOfLabelledTraffic(t *testing.T) {
	figures := func(unlabelled int64) Figures {
		cell := func(truth, predicted string, source store.LabelSource, flows int64) *store.Tally {
			return &store.Tally{TallyKey: store.TallyKey{ModelID: 1, Truth: truth, Predicted: predicted, LabelSource: string(source)}, Flows: flows}
		}
		return scope{}.figures([]*store.Tally{
			cell("normal", "normal", store.FromGateway, 8899), cell("attack", "normal", store.FromGateway, 100), cell("attack", "attack", store.FromGateway, 1000),
			cell("normal", "normal", store.FromSpotCheck, 1), cell("", "normal", "", unlabelled), cell("", "attack", "", 2),
		}, store.Sample{Checks: []store.SampledFlow{{ModelID: 1, Weight: 9000, Truth: "normal"}}})
	}
	f := figures(48)
	// Of 10,050 flows, 9,900 are known to be right and 100 to be wrong.
	if got, want := f.Estimate.Accuracy, (Interval{9900.0 / 10050, 9950.0 / 10050}); got == nil || *got != want || want.holds(*f.Accuracy) == 0 {
		t.Errorf("accuracy is within %v, want %v (%s)", got, want, f.Estimate.NotKnown)
	}
	if f = figures(500); f.Accuracy != nil || f.Estimate.NotKnown == "" {
		t.Errorf("with 5%% of the flows unlabelled, one answer gives an accuracy of %v", f.Accuracy)
	}
}
