// Package discovery finds devices, and what they talk to, in the flows that have been stored.
// It keeps nothing in memory between passes, so any server on the database may do the next.
package discovery

import (
	"context"
	"time"

	"github.com/wardwatch/wardwatch/internal/live"
	"github.com/wardwatch/wardwatch/internal/site"
	"github.com/wardwatch/wardwatch/store"
)

const (
	// A pass reads flows in steps, until it has passFlows of them or holds passEntries in memory.
	stepFlows   = 100_000
	passFlows   = 5_000_000
	passEntries = 200_000
	// After a pass it rests restFactor times as long as it took to write. That costs much the same however many flows were read.
	restFactor  = 30
	longestRest = time.Minute
)

// Service follows the stored flows.
type Service struct {
	store *store.Store
	site  *site.Service
	live  *live.Hub
}

// New returns a service that tells the hub of its findings.
func New(db *store.Store, subnets *site.Service, hub *live.Hub) *Service {
	return &Service{store: db, site: subnets, live: hub}
}

// Follow catches up and then rests, so that a large site takes a small share of the database's time.
func (s *Service) Follow(ctx context.Context) error {
	writing, err := s.catchUp(ctx)
	select {
	case <-ctx.Done():
	case <-time.After(min(restFactor*writing, longestRest)):
	}
	return err
}

// CatchUp reads the flows that have been stored since the last time.
func (s *Service) CatchUp(ctx context.Context) error {
	_, err := s.catchUp(ctx)
	return err
}

func (s *Service) catchUp(ctx context.Context) (writing time.Duration, err error) {
	for behind, err := s.store.Unfollowed(ctx); behind || err != nil; {
		if err != nil {
			return 0, err
		}
		var heard *traffic
		if heard, err = s.newTraffic(ctx); err != nil {
			return 0, err
		}
		var read time.Time
		if err := s.store.ChangeInventory(ctx, func(inventory *store.Inventory) (err error) {
			if behind, err = heard.read(ctx, inventory); err != nil {
				return err
			}
			read = time.Now()
			return identify(ctx, inventory, heard)
		}); err != nil {
			return 0, err
		}
		writing = time.Since(read)
		s.live.Changed()
	}
	return writing, nil
}

func (s *Service) newTraffic(ctx context.Context) (*traffic, error) {
	subnets, err := s.site.Map(ctx)
	if err != nil {
		return nil, err
	}
	models, err := s.store.Models(ctx)
	t := &traffic{
		subnets: subnets, normal: map[int64]int{}, sightings: map[host]*sighting{}, halves: map[[2]string]*sighting{},
		routers: map[string]bool{}, calls: map[callKey]*call{},
	}
	for _, model := range models {
		t.normal[model.ID] = model.Info.Normal
	}
	return t, err
}

// read takes in the flows of one pass, and reports whether it had to leave some.
func (t *traffic) read(ctx context.Context, inventory *store.Inventory) (more bool, err error) {
	for flows := 0; flows < passFlows && len(t.sightings)+len(t.calls) < passEntries; {
		given, err := inventory.Follow(ctx, stepFlows, t.add)
		if given < store.FollowedAtOnce || err != nil {
			return false, err
		}
		flows += given
	}
	return true, nil
}
