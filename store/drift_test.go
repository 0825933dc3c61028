package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wardwatch/wardwatch/detector/drift"
	"github.com/wardwatch/wardwatch/store"
)

func TestADriftCheckThatJudgedNothingKeepsTheReadings(t *testing.T) {
	t.Parallel()
	b, ctx, now := newLabelBench(t), t.Context(), time.Now()
	// Too few for the server to make a check of its own.
	b.send(10)
	gateway := database{t, b.DatabaseURL}.number(`select id from gateways where name = 'ward'`)
	expect := func(when string, all, brief []drift.Reading) {
		t.Helper()
		if got := must(b.Store.Drifts(ctx)); len(got) != 1 || !slices.Equal(got[0].Readings, all) {
			t.Errorf("%s: got %+v, want readings %+v", when, got, all)
		}
		if got := must(b.Store.BriefDrifts(ctx)); len(got) != 1 || !slices.Equal(got[0].Readings, brief) {
			t.Errorf("%s, in brief: got %+v, want readings %+v", when, got, brief)
		}
	}
	readings := []drift.Reading{{Field: "bytes", Distance: 0.75, Moved: true}, {Field: "port", Distance: 0.25}}
	unjudged := store.Drift{GatewayID: gateway, ModelID: b.flows[0].model, CheckedAt: now, Since: &now}
	judged := unjudged
	judged.Readings = readings

	b.ok(b.Store.RecordDrift(ctx, unjudged))
	expect("at first", nil, nil)
	b.ok(b.Store.RecordDrift(ctx, judged))
	expect("once judged", readings, readings[:1])
	b.ok(b.Store.RecordDrift(ctx, unjudged))
	expect("with nothing judged since", readings, readings[:1])
	judged.Readings = readings[1:]
	b.ok(b.Store.RecordDrift(ctx, judged))
	expect("judged again", readings[1:], nil)
}
