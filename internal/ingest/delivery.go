package ingest

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wardwatch/wardwatch/detector"
	"github.com/wardwatch/wardwatch/detector/metrics"
	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store"
	"github.com/wardwatch/wardwatch/store/block"
)

// delivery turns a result into what is stored.
func (r *result) delivery(sender store.Sender, sequence int64, request Request) *store.Delivery {
	d := &store.Delivery{
		Sender: sender, Sequence: sequence, ReceivedAt: time.Now(), NewestEventAt: newestEvent(r.flows),
		Skipped:  r.flows.Skipped + int(request.Unread.Skipped),
		Rejected: len(r.flows.Rejected) + int(request.Unread.Rejected),
		Problems: []store.RecentProblem{},
	}
	if request.Archived {
		d.Archived, d.Hours = true, eventHours(r.flows)
	}
	for _, p := range slices.Concat(request.Unread.Errors, r.flows.Rejected) {
		p.Field, p.Cause = store.Text(p.Field), store.Text(p.Cause)
		// One example of each kind tells more than ten of the first.
		known := slices.ContainsFunc(d.Problems, func(q store.RecentProblem) bool { return q.Field == p.Field && q.Cause == p.Cause })
		if !known && len(d.Problems) < store.RecentProblems {
			d.Problems = append(d.Problems, store.RecentProblem{Problem: p, At: d.ReceivedAt})
		}
	}

	var scores []block.Scores
	if r.model != nil {
		scores = []block.Scores{{ModelID: r.model.ID, Predicted: r.scores.Predicted, Attack: r.scores.Attack}}
		d.Detections = r.detections(d, request.Gateway)
	}
	d.Detections = append(d.Detections, r.anomalyDetections(d, request.Gateway)...)
	d.Block = store.NewBlock(r.flows, append(scores, r.shadow...), request.Labels)
	d.Tallies = store.PackTallies(r.tallies(d, request))
	return d
}

func newestEvent(flows *flow.Batch) *time.Time {
	newest, times := math.Inf(-1), flows.WithRole(flow.Time)
	for row := range flows.Len() {
		if at := times.Number(row); at > newest {
			newest = at
		}
	}
	return store.EventTime(newest)
}

// ends returns a function that gives a flow's addresses. Flows with no source stand for their gateway.
func (r *result) ends(gateway string) func(row int) (source, destination string) {
	sources, destinations := r.flows.WithRole(flow.Source), r.flows.WithRole(flow.Destination)
	return func(row int) (string, string) { return cmp.Or(sources.Text(row), gateway), destinations.Text(row) }
}

func (r *result) detections(d *store.Delivery, gateway string) (detections []store.Detection) {
	origin := d.Origin(&r.model.ID, r.flows)
	origin.Excerpt = detector.Excerpter(r.frame, r.scores)
	info, ends := r.model.Info(), r.ends(gateway)
	for row, class := range r.scores.Predicted {
		if class != info.Normal {
			source, destination := ends(row)
			detections = append(detections, store.Detection{
				Origin: origin, Row: row, Class: info.Classes[class], Source: source, Destination: destination, Attack: r.scores.Attack[row],
			})
		}
	}
	return detections
}

// tallies counts the flows by true and predicted class.
func (r *result) tallies(d *store.Delivery, request Request) (tallies []*store.Tally) {
	var labels *flow.Column
	var classes []string
	if r.model != nil {
		classes = r.model.Info().Classes
		if request.Labels {
			labels = r.flows.WithRole(flow.Class)
		}
	}
	type cell struct{ label, predicted string }
	cells, ends := map[cell]*store.Tally{}, r.ends(request.Gateway)
	for row := range r.flows.Len() {
		at := cell{label: labels.Text(row)}
		var probabilities []float32
		if r.model != nil {
			at.predicted, probabilities = classes[r.scores.Predicted[row]], r.scores.Probabilities[row*len(classes):][:len(classes)]
		}
		tally := cells[at]
		if tally == nil {
			tally = store.NewTally(r.tallyKey(d, at.label, at.predicted))
			cells[at], tallies = tally, append(tallies, tally)
		}
		tally.AddFlows(1, probabilities)
		if r.model != nil {
			tally.AddBin(int16(metrics.ScoreBin(r.scores.Attack[row])), 1)
		}
		source, destination := ends(row)
		if r.site.IsDevice(source) {
			tally.AddDevice(source, 1, probabilities)
		}
		if destination != source && r.site.IsDevice(destination) {
			tally.AddDevice(destination, 1, probabilities)
		}
	}
	return tallies
}

func (r *result) tallyKey(d *store.Delivery, label, predicted string) store.TallyKey {
	key := store.TallyKey{At: d.ReceivedAt, GatewayID: d.GatewayID, Predicted: predicted}
	if r.model != nil {
		key.ModelID = r.model.ID
	}
	if label != "" {
		key.Truth, key.LabelSource = r.model.Class(label), string(store.FromGateway)
	}
	return key
}
