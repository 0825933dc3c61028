package features

import (
	"sync"

	"github.com/wardwatch/wardwatch/flow"
)

// Frame is a batch as a context saw it: every flow's row, and the rows that its
// device sent before. It never changes, so any number of models may read it at once.
type Frame struct {
	Batch *flow.Batch
	// Streams has the batch's flows by device, in order of first appearance.
	Streams []Stream

	fields []string
	rows   []byte
	starts []int
	// streamOf indexes Streams, for each flow.
	streamOf []int32
}

// Stream is one device's share of a frame.
type Stream struct {
	// ID and Before, the number of flows that the device sent earlier, together
	// name the device's past uniquely within the process.
	ID     uint64
	Before uint64
	// Flows are indexes into the batch, in order.
	Flows []int32

	history history
}

var releasedFrames = sync.Pool{New: func() any { return new(Frame) }}

// Release lets a later frame use this one's memory. It is optional, and saves garbage collection. Nothing may still hold the frame or its rows.
func (f *Frame) Release() {
	clear(f.Streams)
	*f = Frame{Streams: f.Streams, rows: f.rows, starts: f.starts}
	releasedFrames.Put(f)
}

// Len is the number of flows.
func (f *Frame) Len() int { return len(f.starts) }

// Row returns the row of flow i.
func (f *Frame) Row(i int) Row {
	row := f.rows[f.starts[i]:]
	return row[:rowSize(row)]
}

// AppendPast appends the last n rows from before the frame, oldest first, or as many as there are.
func (s *Stream) AppendPast(rows []Row, n int) []Row {
	return s.history.appendLast(rows, n)
}

// PrefetchPast has the processor start to load what AppendPast would give.
func (s *Stream) PrefetchPast(n int) { s.history.prefetchLast(n) }

// group fills in each stream's flows.
func (f *Frame) group(streamOf []int32) {
	f.streamOf = streamOf
	counts := make([]int32, len(f.Streams))
	for _, stream := range streamOf {
		counts[stream]++
	}
	free := make([]int32, len(streamOf))
	for i, count := range counts {
		f.Streams[i].Flows, free = free[:0:count], free[count:]
	}
	for i, stream := range streamOf {
		f.Streams[stream].Flows = append(f.Streams[stream].Flows, int32(i))
	}
}
