package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/behaviour"
	"github.com/wardwatch/wardwatch/internal/site"
	"github.com/wardwatch/wardwatch/store"
)

// A snapshot is taken after enough flows that replaying them is quick, and that snapshots are a small part of what is written.
const (
	snapshotFlows        = 50_000
	snapshotBytesPerFlow = 4
	longestReplay        = 3_000_000
)

// stream is this server's memory of one gateway. Whoever holds turn owns the fields below it.
type stream struct {
	gatewayID int64
	waiting   atomic.Int32
	allowance *allowance
	turn      *semaphore.Weighted

	last lastCommit
	// memory is as it stands after the gateway's first sequence flows, or nil if it must be rebuilt.
	memory   *memory
	sequence int64
	// snapshotDue is the sequence number at which to take the next snapshot.
	snapshotDue int64
}

func (s *Service) stream(gatewayID int64) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams[gatewayID] == nil {
		s.streams[gatewayID] = &stream{gatewayID: gatewayID, allowance: newAllowance(s.options.GatewayRate), turn: semaphore.NewWeighted(1)}
		s.streams[gatewayID].scheduleSnapshot(0, 0)
	}
	return s.streams[gatewayID]
}

// take hands over the memory as it stands after the gateway's first sequence flows.
// The stream forgets it until keep, so a batch that fails to commit leaves no trace.
func (st *stream) take(ctx context.Context, db *store.Store, subnets *site.Map, sequence int64) (*memory, error) {
	past, from := st.memory, st.sequence
	st.memory = nil
	if past == nil || from > sequence {
		past, from = newMemory(), 0
	}
	if from == sequence {
		return past, nil
	}
	// Finishing even if this request gives up spares the next one from starting again.
	ctx = context.WithoutCancel(ctx)
	stored, err := db.SnapshotBetween(ctx, st.gatewayID, from, sequence)
	if err != nil {
		return nil, err
	}
	if stored != nil {
		past, from = newMemory(), stored.Sequence
		if err := past.restore(stored.Snapshot); err != nil {
			return nil, fmt.Errorf("restore the gateway's snapshot: %w", err)
		}
		st.scheduleSnapshot(from, len(stored.Snapshot))
	}
	return past, db.Replay(ctx, st.gatewayID, from, sequence, func(flows *flow.Batch, received time.Time) {
		past.devices.Advance(flows).Release()
		past.behaviours.Observe(flows, behaviour.Setting{Site: subnets, ReceivedAt: received})
	})
}

func (st *stream) keep(past *memory, sequence int64) {
	st.memory, st.sequence = past, sequence
}

// snapshotIfDue follows keep. A snapshot only shortens a later replay, so one that fails is left until the next is due.
func (st *stream) snapshotIfDue(ctx context.Context, db *store.Store) {
	if st.sequence < st.snapshotDue {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	size, err := st.memory.save(ctx, db, st.gatewayID, st.sequence)
	if err != nil {
		slog.Warn("cannot store a gateway's device context", "gateway", st.gatewayID, "error", err)
	}
	st.scheduleSnapshot(st.sequence, size)
}

// scheduleSnapshot comes early by chance, since gateways that began together would otherwise all stop for theirs at once.
func (st *stream) scheduleSnapshot(last int64, size int) {
	flows := int64(min(max(snapshotFlows, size/snapshotBytesPerFlow), longestReplay))
	st.snapshotDue = last + flows - rand.Int64N(flows/2)
}
