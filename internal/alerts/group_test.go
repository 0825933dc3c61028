package alerts_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wardwatch/wardwatch/internal/alerts"
	"github.com/wardwatch/wardwatch/store"
)

// raise groups detections in batches of a size, as ingest would, and returns the open alerts.
func raise(detections []store.Detection, size int) map[store.AlertKey]store.Alert {
	open := map[store.AlertKey]store.Alert{}
	for batch := range slices.Chunk(detections, size) {
		for _, growth := range alerts.Group(slices.Collect(maps.Values(open)), batch) {
			open[growth.AlertKey] = store.Alert{AlertKey: growth.AlertKey, Peers: growth.Peers, Flows: growth.Had() + int64(len(growth.Detections))}
		}
	}
	return open
}

func TestShapesOfAttack(t *testing.T) {
	for _, c := range []struct {
		name              string
		sources, victims  int
		batch, alertCount int
		side              store.Side
	}{
		{"one run", 1, 1, 7, 1, store.Source},
		{"a scan", 1, 500, 7, 1, store.Source},
		{"three devices taken over", 3, 1, 100, 3, store.Source},
		{"seven scanners of one subnet", 7, 20, 1000, 7, store.Source},
		{"a forged flood", 1000, 1, 100, 1, store.Victim},
		{"a forged flood, a flow at a time", 1000, 1, 1, 5, store.Victim},
	} {
		var detections []store.Detection
		for i := range 1000 {
			detections = append(detections, store.Detection{Class: "x", Source: fmt.Sprint("source", i%c.sources), Destination: fmt.Sprint("victim", i%c.victims)})
		}
		open := raise(detections, c.batch)
		_, found := open[store.AlertKey{Device: string(c.side) + "0", Class: "x", Side: c.side}]
		if len(open) != c.alertCount || !found {
			t.Errorf("%s gave %+v", c.name, open)
		}
	}
}

func TestEveryFlowIsInOneAlertOfItsClass(t *testing.T) {
	address := rapid.StringMatching("[a-h]")
	detection := rapid.Custom(func(t *rapid.T) store.Detection {
		return store.Detection{Class: rapid.StringMatching("[xy]").Draw(t, "class"), Source: address.Draw(t, "source"), Destination: address.Draw(t, "victim")}
	})
	rapid.Check(t, func(t *rapid.T) {
		detections := rapid.SliceOfN(detection, 0, 200).Draw(t, "detections")
		left := map[string]int64{}
		for _, d := range detections {
			left[d.Class]++
		}
		for _, alert := range raise(detections, rapid.IntRange(1, 50).Draw(t, "batch")) {
			left[alert.Class] -= alert.Flows
		}
		if left["x"] != 0 || left["y"] != 0 {
			t.Fatalf("flows unaccounted for: %v", left)
		}
	})
}
