package detector

import (
	"github.com/wardwatch/wardwatch/detector/features"
	"github.com/wardwatch/wardwatch/detector/kelm"
	"github.com/wardwatch/wardwatch/detector/kernel"
	"github.com/wardwatch/wardwatch/detector/nn"
	"github.com/wardwatch/wardwatch/detector/trees"
)

// Scores has a model's verdict on each flow of a frame.
type Scores struct {
	// Predicted indexes the model's classes.
	Predicted []int
	// Attack is the probability that a flow is not normal.
	Attack []float32
	// Probabilities is flows x classes.
	Probabilities []float32
	// Anomaly, from 0 to 1, is what a baseline gives in place of those two. It is no probability.
	Anomaly []float32
}

// Scorer holds a model's buffers and its cache of projections, for one goroutine
// at a time. It may be given the frames of different contexts, and is fastest
// when it is given all of each one's.
type Scorer struct {
	model                *Model
	binding, treeBinding features.Binding
	runner               *nn.Runner
	cache                projectionCache
	census               census

	// The chunk being gathered: its rows, the flows among them, and their windows.
	start   int64
	encoded kernel.Matrix
	flows   []int32
	windows []int32

	selected, projected, summary, treeInputs, probabilities kernel.Matrix

	scratch  kelm.Scratch
	walk     trees.Scratch
	heads    []kernel.Matrix
	serials  []int64
	indexes  []int32
	pastRows []features.Row
}

// NewScorer returns a scorer for the model.
func (m *Model) NewScorer() *Scorer {
	s := &Scorer{
		model:   m,
		encoded: kernel.NewMatrix(chunkRows, m.encoder.Width()),
		heads:   make([]kernel.Matrix, len(m.parts.Heads())),
	}
	width := 0
	if network := m.parts.Network; network != nil {
		s.runner, width = network.NewRunner(), network.ProjectionWidth()
	}
	s.cache = newProjectionCache(minCacheRows, width, m.parts.Window())
	return s
}

// Score scores a frame. The result stays valid after later calls.
func (s *Scorer) Score(f *features.Frame) *Scores {
	if s.model.IsBaseline() {
		return s.scoreAnomalies(f)
	}
	p, n := &s.model.parts, f.Len()
	classes := len(p.Classes)
	floats := make([]float32, n+n*classes)
	scores := &Scores{Predicted: make([]int, n), Attack: floats[:n:n], Probabilities: floats[n:]}
	s.run(f, func() {
		s.probabilities.Resize(len(s.flows), classes)
		p.Calibration.Apply(s.probabilities, s.heads)
		for i, flow := range s.flows {
			copy(scores.Probabilities[int(flow)*classes:], s.probabilities.Row(i))
			scores.Attack[flow], scores.Predicted[flow] = Decide(s.probabilities.Row(i), p.Threshold)
		}
	})
	return scores
}

// HeadScores returns each head's scores before calibration, flows x classes.
func (s *Scorer) HeadScores(f *features.Frame) []kernel.Matrix {
	heads := make([]kernel.Matrix, len(s.heads))
	for h := range heads {
		heads[h] = kernel.NewMatrix(f.Len(), len(s.model.parts.Classes))
	}
	s.run(f, func() {
		for h, scores := range s.heads {
			for i, flow := range s.flows {
				copy(heads[h].Row(int(flow)), scores.Row(i))
			}
		}
	})
	return heads
}

// run takes the frame's flows through the heads a chunk at a time, device by device, and calls use after each chunk.
func (s *Scorer) run(f *features.Frame, use func()) {
	s.binding.Bind(s.model.encoder, f)
	s.treeBinding.Bind(s.model.treeEncoder, f)
	crowded := !s.cache.fit(s.census.add(f))
	s.beginChunk()
	for i := range f.Streams {
		stream := &f.Streams[i]
		// With too many devices to cache, each one's past is read again, from distant memory.
		if crowded && i+1 < len(f.Streams) {
			f.Streams[i+1].PrefetchPast(s.cache.depth)
		}
		for done := 0; done < len(stream.Flows); {
			if s.room() <= s.cache.depth {
				s.classify(f)
				use()
				s.beginChunk()
			}
			done += s.gather(f, stream, done)
		}
	}
	if len(s.flows) > 0 {
		s.classify(f)
		use()
	}
}

func (s *Scorer) beginChunk() {
	s.start, s.flows, s.windows = s.cache.begin(), s.flows[:0], s.windows[:0]
}

func (s *Scorer) room() int { return chunkRows - int(s.cache.next-s.start) }

// gather adds as many of a stream's flows to the chunk as fit, from the one after done, and returns how many.
func (s *Scorer) gather(f *features.Frame, stream *features.Stream, done int) int {
	depth := s.cache.depth
	slot, cached, hit := s.cache.find(stream, stream.Before+uint64(done), s.start)
	serials := s.serials[:0]
	if hit {
		serials = append(serials, cached...)
		s.cache.prefetch(cached)
	} else if depth > 0 {
		s.pastRows = stream.AppendPast(s.pastRows[:0], depth-done)
		for _, flow := range stream.Flows[max(done-depth, 0):done] {
			s.pastRows = append(s.pastRows, f.Row(int(flow)))
		}
		for range depth - len(s.pastRows) {
			serials = append(serials, nn.Pad)
		}
		for _, row := range s.pastRows {
			serials = append(serials, s.encode(row))
		}
	}

	flows := stream.Flows[done:]
	flows = flows[:min(len(flows), s.room())]
	for _, flow := range flows {
		serials = append(serials, s.encode(f.Row(int(flow))))
	}
	indexes := s.indexes[:0]
	for _, serial := range serials {
		indexes = append(indexes, s.cache.index(serial))
	}
	for i := range flows {
		s.windows = append(s.windows, indexes[i:i+depth+1]...)
	}
	s.flows = append(s.flows, flows...)

	*slot = past{stream.ID, stream.Before + uint64(done+len(flows))}
	copy(cached, serials[len(flows):])
	s.serials, s.indexes = serials, indexes
	return len(flows)
}

func (s *Scorer) encode(row features.Row) int64 {
	serial := s.cache.add()
	s.binding.Encode(s.encoded.Row(int(serial-s.start)), row)
	return serial
}

// classify fills in the heads' scores for the chunk's flows.
func (s *Scorer) classify(f *features.Frame) {
	p, n := &s.model.parts, len(s.flows)
	for h := range s.heads {
		s.heads[h].Resize(n, len(p.Classes))
	}
	heads := s.heads
	inputs := s.encoded.RowRange(0, int(s.cache.next-s.start))
	if len(p.Columns) > 0 {
		kernel.GatherColumns(&s.selected, inputs, p.Columns)
		inputs = s.selected
	}
	if p.Projection != nil {
		s.projected.Resize(inputs.Rows, p.Projection.Outputs())
		p.Projection.Predict(s.projected, inputs, &s.scratch)
		inputs = s.projected
	}
	if p.Network != nil {
		if p.KELM != nil {
			s.summary.Resize(n, p.Network.SummaryWidth())
		}
		first := int(s.cache.index(s.start))
		s.runner.Project(s.cache.rows.RowRange(first, first+inputs.Rows), inputs)
		s.runner.Classify(heads[0], s.summary, s.cache.rows, s.windows)
		heads, inputs = heads[1:], s.summary
	}
	if p.KELM != nil {
		p.KELM.Predict(heads[0], inputs, &s.scratch)
		heads = heads[1:]
	}
	if p.Trees != nil {
		s.treeInputs.Resize(n, p.Trees.Inputs)
		for i, flow := range s.flows {
			s.treeBinding.Encode(s.treeInputs.Row(i), f.Row(int(flow)))
		}
		p.Trees.Predict(heads[0].Data[:n*len(p.Classes)], s.treeInputs.Data, &s.walk)
	}
}
