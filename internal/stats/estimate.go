package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wardwatch/wardwatch/detector/metrics"
	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store"
)

// minAnswers is the fewest spot checks, answered normal or attack, from which anything is said of the flows that were not flagged.
const minAnswers = 10

// fewOpen is the share of flows that may lack a label, and need nothing to speak for them. The intervals still allow for the worst.
const fewOpen = 0.01

// widestRecall is the widest interval for which recall is given as one figure.
const widestRecall = 0.5

// Estimate says how far the figures can be trusted when people chose which flows to label.
type Estimate struct {
	Flagged    Reviewed `json:"flagged"`
	Passed     Reviewed `json:"passed" doc:"The flows that were taken for normal."`
	Authorised int64    `json:"authorised" doc:"Flows of authorised activity, which are in no figure."`
	SpotChecks Answers  `json:"spot_checks"`
	NotKnown   string   `json:"not_known,omitempty" doc:"Why recall and the curves are not known, if they are not."`
	// An interval is nil where the labels give no figure to put it around.
	AttackPrecision   *Interval          `json:"attack_precision"`
	AttackRecall      *Interval          `json:"attack_recall"`
	FalsePositiveRate *Interval          `json:"false_positive_rate"`
	Accuracy          *Interval          `json:"accuracy"`
	Confusion         *metrics.Confusion `json:"confusion,omitempty" doc:"The labels, weighted up to all the scored flows."`
}

// Reviewed counts some flows, and those of them that have a label.
type Reviewed struct {
	Flows    int64 `json:"flows"`
	Labelled int64 `json:"labelled"`
}

func (r Reviewed) open() float64 { return float64(r.Flows - r.Labelled) }

func (r Reviewed) nearlyAll() bool { return r.open() <= fewOpen*float64(r.Flows) }

// Answers counts spot checks.
type Answers struct {
	Normal     int `json:"normal"`
	Attack     int `json:"attack"`
	CannotTell int `json:"cannot_tell"`
}

// Interval holds a true figure with at least 95% confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// estimate replaces figures of the labelled flows by figures of all the scored ones. People choose which alerts to judge, so nothing
// is assumed of the others in an interval. Only the random spot checks may speak for flows that nobody has looked at.
func (f *Figures) estimate(cells []*store.Tally, sample store.Sample, names *classNames) {
	e := &Estimate{}
	var caught, correct, missed float64
	for _, cell := range cells {
		side := &e.Flagged
		if flow.IsNormal(cell.Predicted) {
			side = &e.Passed
		}
		if isAuthorised(cell) {
			e.Authorised += cell.Flows
			continue
		}
		if side.Flows += cell.Flows; cell.Truth == "" {
			continue
		}
		side.Labelled += cell.Flows
		switch n := float64(cell.Flows); {
		case flow.IsNormal(cell.Truth):
		case side == &e.Passed:
			missed += n
		case names.index(cell.Truth) == names.index(cell.Predicted):
			caught, correct = caught+n, correct+n
		default:
			caught += n
		}
	}
	hidden := e.hiddenAttacks(sample)
	whole := newPopulation(cells, names)
	judged := whole.fillFlagged() || e.Flagged.nearlyAll()
	if e.NotKnown = e.whyNotKnown(judged, hidden); e.NotKnown == "" {
		whole.fillPassed(sample.Checks, hidden.likely)
	}

	labelled := f.Summary
	f.Estimate, f.Summary = e, metrics.Summary{}
	f.setCurves(nil)
	weighted, flagged, passed, unjudged := whole.confusion.Summary(), float64(e.Flagged.Flows), float64(e.Passed.Flows), e.Flagged.open()
	if judged {
		f.AttackPrecision, e.AttackPrecision = weighted.AttackPrecision, between(caught, flagged, caught+unjudged, flagged)
	}
	if e.NotKnown == "" {
		f.Summary = weighted
		fewest, most, alarms := missed+hidden.fewest, missed+hidden.most, float64(e.Flagged.Labelled)-caught
		e.AttackRecall = between(caught, caught+most, caught+unjudged, caught+unjudged+fewest)
		e.FalsePositiveRate = between(alarms, alarms+passed-fewest, alarms+unjudged, alarms+unjudged+passed-most)
		e.Accuracy = between(correct+passed-most, flagged+passed, correct+unjudged+passed-fewest, flagged+passed)
		// Where attacks are rare, a small sample mostly holds none, and would put recall at 100%.
		if e.AttackRecall != nil && e.AttackRecall.High-e.AttackRecall.Low > widestRecall {
			e.NotKnown = "the spot checks and verdicts are too few to place recall within 50 points"
		}
	}
	if f.Labelled = labelled.Labelled; e.NotKnown == "" {
		e.Confusion = whole.confusion
		f.setCurves(whole.bins)
		return
	}
	f.AttackRecall, f.MacroF1, f.Classes = nil, nil, labelled.Classes
	for i := range f.Classes {
		if f.Classes[i].Recall, f.Classes[i].F1 = nil, nil; flow.IsNormal(f.Classes[i].Class) {
			f.Classes[i].Precision = nil
		}
	}
}

func isAuthorised(cell *store.Tally) bool {
	return cell.Truth == store.AuthorisedClass && cell.LabelSource != string(store.FromGateway)
}

// between returns the interval from one ratio to another. An end that is 0/0 could be anything.
func between(low, lowOf, high, highOf float64) *Interval {
	if lowOf == 0 && highOf == 0 {
		return nil
	}
	interval := &Interval{High: 1}
	if lowOf > 0 {
		interval.Low = low / lowOf
	}
	if highOf > 0 {
		interval.High = high / highOf
	}
	return interval
}

func (e *Estimate) whyNotKnown(judged bool, h hidden) string {
	switch needsChecks := !e.Passed.nearlyAll(); {
	case needsChecks && e.SpotChecks.Normal+e.SpotChecks.Attack < minAnswers:
		return "verdicts cannot show what was missed, which takes at least 10 answered spot checks in this range"
	case needsChecks && h.unsampled > e.Passed.open()/2:
		return "most of the flows that did not alert came at times from which no spot check has been answered"
	case !judged:
		return "none of the flagged flows has a verdict"
	}
	return ""
}

// hidden is about the attacks among the passed flows that have no label.
type hidden struct {
	fewest, likely, most float64
	// unsampled is the unlabelled flows that no answered round was drawn from. Any of them may be an attack.
	unsampled float64
}

// hiddenAttacks estimates the share of attacks among all the passed flows that were sampled, labelled or not: labels
// that people add after a spot check has found something must not change what that check stands for.
func (e *Estimate) hiddenAttacks(sample store.Sample) hidden {
	var attack, normal, unsure, squares float64
	for _, check := range sample.Checks {
		switch {
		case check.Truth == store.AuthorisedClass:
			continue
		case check.Truth == "":
			unsure, e.SpotChecks.CannotTell = unsure+check.Weight, e.SpotChecks.CannotTell+1
		case flow.IsNormal(check.Truth):
			normal, e.SpotChecks.Normal = normal+check.Weight, e.SpotChecks.Normal+1
		default:
			attack, e.SpotChecks.Attack = attack+check.Weight, e.SpotChecks.Attack+1
		}
		squares += check.Weight * check.Weight
	}
	if attack+normal == 0 {
		return hidden{most: e.Passed.open(), unsampled: e.Passed.open()}
	}
	var covered, found, open float64
	for _, count := range sample.Covered {
		if n := float64(count.Flows); flow.IsNormal(count.Predicted) && count.Truth != store.AuthorisedClass {
			if covered += n; count.Truth == "" {
				open += n
			} else if !flow.IsNormal(count.Truth) {
				found += n
			}
		}
	}
	// The two were read a moment apart.
	open = min(open, e.Passed.open())
	unsampled := e.Passed.open() - open
	beyondFound := func(share float64) float64 { return min(max(share*covered-found, 0), open) }
	total, share := attack+normal+unsure, attack/(attack+normal)
	size := total * total / squares
	return hidden{
		fewest:    beyondFound(lowerShare(attack/total, size)),
		likely:    beyondFound(share) + share*unsampled,
		most:      beyondFound(1-lowerShare(normal/total, size)) + unsampled,
		unsampled: unsampled,
	}
}

// lowerShare is the lower end of the 95% Clopper-Pearson interval for a weighted share, at Kish's effective sample size.
func lowerShare(share, size float64) float64 {
	if share == 0 {
		return 0
	}
	return distuv.Beta{Alpha: share * size, Beta: math.Max(1-share, 0)*size + 1}.Quantile(0.025)
}
