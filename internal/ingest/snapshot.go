package ingest

import (
	"context"

	"github.com/wardwatch/wardwatch/store"
)

// Snapshot stores a gateway's device context as it stands after its first sequence flows, so that those are no longer needed to rebuild it.
// It works on a memory of its own, and so keeps no request waiting.
func (s *Service) Snapshot(ctx context.Context, gatewayID, sequence int64) error {
	subnets, err := s.site.Map(ctx)
	if err != nil {
		return err
	}
	// With a snapshot from later still, this replays for nothing and saves nothing.
	past, err := (&stream{gatewayID: gatewayID}).take(ctx, s.store, subnets, sequence)
	if err != nil {
		return err
	}
	_, err = past.save(ctx, s.store, gatewayID, sequence)
	return err
}

// save stores the memory as a gateway's snapshot, and returns its size.
func (m *memory) save(ctx context.Context, db *store.Store, gatewayID, sequence int64) (size int, err error) {
	snapshot, err := m.snapshot()
	if err != nil {
		return 0, err
	}
	return snapshot.Len(), db.SaveSnapshot(ctx, gatewayID, sequence, snapshot)
}
