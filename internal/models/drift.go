package models

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wardwatch/wardwatch/detector/drift"
	"github.com/wardwatch/wardwatch/internal/words"
	"github.com/wardwatch/wardwatch/store"
)

// DriftClass is the class of the alert that a gateway's traffic has moved away from its model's training data.
const DriftClass = "Drift"

const (
	// A gateway is checked once it has sent driftFlows new flows, on its share of the site's newest driftWindow, or on driftSample if that is more.
	driftFlows  = 2000
	driftWindow = 50_000
	driftSample = 10_000
	// Checks read about driftRate flows a second in all, so a lone busy gateway is checked about once a minute.
	driftRate = 1000
)

// Drifts lists the latest check of each gateway whose model has scored enough of its flows.
func (s *Service) Drifts(ctx context.Context) ([]store.Drift, error) {
	checks, err := s.store.Drifts(ctx)
	return slices.DeleteFunc(checks, func(check store.Drift) bool { return check.Flows == 0 }), err
}

// WatchDrift checks the gateways that are due, and keeps one alert open for each whose traffic has moved.
func (s *Service) WatchDrift(ctx context.Context) error {
	gateways, err := s.store.GatewayPulses(ctx)
	if err != nil {
		return err
	}
	checks, err := s.store.BriefDrifts(ctx)
	if err != nil {
		return err
	}
	gateways = slices.DeleteFunc(gateways, func(g store.GatewayStatus) bool { return g.ModelID == nil || g.Retired })
	var faults []store.SensorFault
	// Gateways that fall due together are spread over several calls.
	var read int64
	for _, gateway := range gateways {
		check := store.Drift{GatewayID: gateway.ID, ModelID: *gateway.ModelID}
		if at := slices.IndexFunc(checks, func(d store.Drift) bool { return d.GatewayID == gateway.ID }); at >= 0 {
			check = checks[at]
		}
		unchecked, rest := gateway.Accepted-check.Sequence, time.Duration(check.Flows*len(gateways))*time.Second/driftRate
		if unchecked >= driftFlows && time.Since(check.CheckedAt) > rest && read < driftSample {
			window := min(unchecked, int64(max(driftWindow/len(gateways), driftSample)))
			if check, err = s.checkDrift(ctx, check, gateway.Accepted-window, gateway.Accepted); err != nil {
				return err
			}
			read += window
		}
		if check.Since != nil {
			faults = append(faults, store.SensorFault{GatewayID: gateway.ID, Device: gateway.Name, Class: DriftClass, Since: *check.Since, Detail: whatMoved(check)})
		}
	}
	return s.store.SetSensorFaults(ctx, []string{DriftClass}, faults)
}

// checkDrift judges the two halves of the new flows apart. A field has moved if it has in both, and is back once it is in the later.
func (s *Service) checkDrift(ctx context.Context, last store.Drift, from, to int64) (store.Drift, error) {
	model, err := s.get(ctx, last.ModelID)
	if err != nil {
		return last, err
	}
	stride, halves, seen := 1+(to-from)/driftSample, [2]*drift.Sample{drift.NewSample(model.Model), drift.NewSample(model.Model)}, [2]int64{}
	err = s.store.EachScored(ctx, last.GatewayID, from, to, func(stored store.LabelledFlows) error {
		scores := scoresOf(stored, model.ID)
		var rows [2][]int
		for row, sequence := range stored.Sequences {
			if half := 2 * (sequence - from) / (to - from); scores != nil && sequence >= from && sequence < to {
				if seen[half]++; sequence%stride == 0 {
					rows[half] = append(rows[half], row)
				}
			}
		}
		for half, sample := range halves {
			if len(rows[half]) > 0 {
				sample.Add(stored.Flows, scores.Attack, rows[half])
			}
		}
		return nil
	})
	if err != nil {
		return last, err
	}
	check := last
	check.Sequence, check.CheckedAt = to, time.Now()
	defer s.live.Changed()
	// Just after a model goes live, most of the new flows were scored by the one before.
	if min(seen[0], seen[1]) < driftFlows/4 {
		unjudged := check
		unjudged.Readings = nil
		return check, s.store.RecordDrift(ctx, unjudged)
	}
	earlier := halves[0].Readings()
	check.Flows, check.Readings, check.Since = int(seen[0]+seen[1]), halves[1].Readings(), nil
	for i := range check.Readings {
		reading := &check.Readings[i]
		if reading.Moved = reading.Moved && earlier[i].Moved; reading.Moved {
			check.Since = cmp.Or(last.Since, &check.CheckedAt)
		}
	}
	return check, s.store.RecordDrift(ctx, check)
}

func whatMoved(check store.Drift) string {
	var moved []string
	for _, reading := range check.Readings {
		if reading.Moved {
			moved = append(moved, fmt.Sprintf("%s (now %s; in training %s)", reading.Field, reading.Now, reading.Trained))
		}
	}
	return fmt.Sprintf("This gateway's flows differ from those that model #%d was trained on, in %s.", check.ModelID, words.Some(moved, shownFields))
}
