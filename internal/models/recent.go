package models

import (
	"context"
	"slices"
	"time"

	"github.com/wardwatch/wardwatch/detector"
	"github.com/wardwatch/wardwatch/detector/features"
	"github.com/wardwatch/wardwatch/detector/metrics"
	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store"
	"github.com/wardwatch/wardwatch/store/block"
)

// recentFlows is how many of the newest flows a model is judged on, shared between the gateways that it fits.
const recentFlows = 100_000

// stretch is the newest flows of a gateway: those from a sequence number on.
type stretch struct {
	store.GatewayStatus
	from int64
}

func (s *Service) recent(ctx context.Context, model *Loaded) (stretches []stretch, err error) {
	gateways, err := s.store.GatewayPulses(ctx)
	gateways = slices.DeleteFunc(gateways, func(g store.GatewayStatus) bool { return g.Accepted == 0 || len(model.Missing(shapeOf(g))) > 0 })
	for _, gateway := range gateways {
		stretches = append(stretches, stretch{gateway, max(gateway.Accepted-int64(recentFlows/len(gateways)), 0)})
	}
	return stretches, err
}

// shapeOf returns an empty batch with the fields that a gateway last sent.
func shapeOf(gateway store.GatewayStatus) *flow.Batch {
	shape := &flow.Batch{Format: gateway.Format}
	for _, name := range gateway.Fields {
		shape.Columns = append(shape.Columns, flow.Column{Name: name, Key: flow.Key(name), Role: flow.Measurement})
	}
	return shape
}

// scoresOf returns what a model made of some flows when they came in, or nil if it did not see them.
func scoresOf(stored store.LabelledFlows, modelID int64) *block.Scores {
	if at := slices.IndexFunc(stored.Scores, func(scores block.Scores) bool { return scores.ModelID == modelID }); at >= 0 {
		return &stored.Scores[at]
	}
	return nil
}

// replayer gives models' scores of one gateway's stored flows, which must come in order.
// Where a model did not score them when they came in, it does so now, and then only the wanted rows are sure to have scores.
type replayer struct {
	devices *features.Context
	// frame is that of the batch last advanced over.
	frame *features.Frame
	// scorers are its own, since one that had met other gateways' devices would judge its cache too small to use.
	scorers map[*Loaded]*detector.Scorer
}

func everyRow(int32) bool { return true }

func (r *replayer) scores(stored store.LabelledFlows, model *Loaded, wanted func(row int32) bool) *block.Scores {
	if model == nil || len(model.Missing(stored.Flows)) > 0 {
		return nil
	}
	if scores := scoresOf(stored, model.ID); scores != nil {
		return scores
	}
	if r.devices == nil {
		r.devices, r.scorers = features.NewContext(), map[*Loaded]*detector.Scorer{}
	}
	if r.frame == nil || r.frame.Batch != stored.Flows {
		r.frame = r.devices.Advance(stored.Flows)
	}
	// Most kept flows are there only as the past of labelled ones. The context has seen them, and the model need not.
	part := *r.frame
	part.Streams = nil
	for _, stream := range r.frame.Streams {
		if slices.ContainsFunc(stream.Flows, wanted) {
			part.Streams = append(part.Streams, stream)
		}
	}
	if r.scorers[model] == nil {
		r.scorers[model] = model.NewScorer()
	}
	scores := r.scorers[model].Score(&part)
	return &block.Scores{ModelID: model.ID, Predicted: scores.Predicted, Attack: scores.Attack}
}

// alertLoad estimates the alerts a day that a model would raise on one gateway, at any threshold. It takes
// an alert to last an hour, and to be about a source or about a victim, whichever makes fewer.
type alertLoad struct {
	peaks       [2]map[addressHour]float32
	first, last time.Time
}

type addressHour struct {
	address string
	hour    int64
}

func (l *alertLoad) add(stored store.LabelledFlows, attack []float32) {
	if l.first.IsZero() {
		l.first, l.peaks = stored.ReceivedAt, [2]map[addressHour]float32{{}, {}}
	}
	l.last = stored.ReceivedAt
	for end, role := range []flow.Role{flow.Source, flow.Destination} {
		addresses := stored.Flows.WithRole(role)
		if addresses == nil {
			addresses = stored.Flows.WithRole(flow.Source)
		}
		for row, p := range attack {
			if at := (addressHour{addresses.Text(row), l.last.Sub(l.first).Nanoseconds() / int64(time.Hour)}); p > l.peaks[end][at] {
				l.peaks[end][at] = p
			}
		}
	}
}

// perDay adds, for each bin of the score histogram, the alerts a day if the threshold were at its lower edge.
func (l *alertLoad) perDay(sum *[metrics.ScoreBins]float64) {
	var inBin [2][metrics.ScoreBins]float64
	for end, peaks := range l.peaks {
		for _, p := range peaks {
			inBin[end][metrics.ScoreBin(p)]++
		}
	}
	var sources, victims float64
	for bin := metrics.ScoreBins - 1; bin >= 0; bin-- {
		sources, victims = sources+inBin[0][bin], victims+inBin[1][bin]
		sum[bin] += min(sources, victims) * 24 / max(l.last.Sub(l.first).Hours(), 1)
	}
}
