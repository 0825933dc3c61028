package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/alerts"
	"github.com/wardwatch/wardwatch/store"
	"github.com/wardwatch/wardwatch/store/block"
)

// bareGateway commits deliveries with no server, so nothing is rolled up or followed unless a test does it.
type bareGateway struct {
	database
	db       *store.Store
	sequence int64
}

func newBareGateway(t *testing.T) *bareGateway {
	g := &bareGateway{database: migratedDatabase(t)}
	g.db = g.anotherServer()
	g.number(`insert into gateways (name) values ('icu') returning id`)
	return g
}

func (g *bareGateway) anotherServer() *store.Store {
	db := must(store.Open(g.t.Context(), g.url))
	g.t.Cleanup(db.Close)
	return db
}

// send commits n flows, whose own times are their sequence numbers, after fill has added to their delivery.
func (g *bareGateway) send(db *store.Store, n int, at time.Time, fill func(*store.Delivery, *flow.Batch)) {
	g.t.Helper()
	flows := &flow.Batch{Lines: make([]int, n), Columns: []flow.Column{{Name: "ts", Key: "ts", Role: flow.Time}}}
	for row := range n {
		flows.Columns[0].Numbers = append(flows.Columns[0].Numbers, float64(g.sequence)+float64(row))
	}
	d := &store.Delivery{Sender: store.Sender{GatewayID: 1}, Sequence: g.sequence, ReceivedAt: at, Block: store.NewBlock(flows, nil, false)}
	fill(d, flows)
	if err := db.Commit(g.t.Context(), []*store.Delivery{d}, alerts.Group); err != nil {
		g.t.Fatal(err)
	}
	g.sequence += int64(n)
}

func TestABusyAlertIsExactAfterEveryBatch(t *testing.T) {
	t.Parallel()
	g, random, at := newBareGateway(t), rand.New(rand.NewPCG(1, 2)), time.Now().Truncate(time.Second)
	var peak float32
	var peers []string
	var spared int
	for range 60 {
		at = at.Add(time.Duration(random.IntN(400)) * time.Millisecond)
		attack, victim := random.Float32(), fmt.Sprint("10.0.1.", random.IntN(12))
		if peak = max(peak, attack); !slices.Contains(peers, victim) {
			peers = append(peers, victim)
		}
		g.send(g.db, 60, at, func(d *store.Delivery, flows *flow.Batch) {
			origin := d.Origin(nil, flows)
			for row := range flows.Len() {
				d.Detections = append(d.Detections, store.Detection{Origin: origin, Row: row, Class: "scan", Source: "10.0.0.1", Destination: victim, Attack: attack})
			}
		})
		a, suspect := must(g.db.Alert(t.Context(), 1)), must(g.db.Suspicions(t.Context(), at.Truncate(time.Second)))
		if a.Flows != g.sequence || !a.LastSeenAt.Equal(at) || a.FirstEventAt.Unix() != 0 || a.LastEventAt.Unix() != g.sequence-1 ||
			*a.Peak != peak || !slices.Equal(a.Peers, peers) || len(suspect) != 1 || !suspect[0].LastSeenAt.Equal(at) {
			t.Fatalf("after %d flows at %v, the alert is %+v", g.sequence, at, a)
		}
		if g.number(`select flows from alerts`) < g.sequence {
			spared++
		}
	}
	if recorded := g.number(`select sum(cardinality(rows)) from alert_flows where alert_id = 1`); recorded != g.sequence || spared < 20 {
		t.Errorf("%d of %d flows are recorded, and %d batches spared the alert's row", recorded, g.sequence, spared)
	}
}

func TestCountsAreTheSameBeforeAndAfterTheyAreMerged(t *testing.T) {
	t.Parallel()
	g, ctx, random, start := newBareGateway(t), t.Context(), rand.New(rand.NewPCG(3, 4)), time.Now().Truncate(time.Minute)
	const step, device = 2 * time.Second, "10.0.0.1"
	want := map[string]float64{}
	for batch := range 40 {
		at := start.Add(time.Duration(batch) * 230 * time.Millisecond)
		g.send(g.db, 2, at, func(d *store.Delivery, _ *flow.Batch) {
			var tallies []*store.Tally
			for model := range int64(2) {
				bin, peak, address := int16(random.IntN(3)), random.Float32(), fmt.Sprint("10.0.0.", 1+min(random.IntN(4), 1))
				tally := store.NewTally(store.TallyKey{ModelID: model + 1, Truth: "scan", Predicted: "normal", LabelSource: "gateway"})
				tally.AddFlows(1, []float32{peak})
				tally.AddBin(bin, 1)
				tally.AddDevice(address, 1, []float32{peak})
				if tallies = append(tallies, tally); model == 0 && batch >= 9 {
					want[fmt.Sprint("bin ", bin)]++
					for _, of := range slices.DeleteFunc([]string{"", address}, func(of string) bool { return of != "" && of != device }) {
						key := fmt.Sprint(of, " at ", at.Truncate(step).Unix())
						want[key], want[key+" peak"] = want[key]+1, max(want[key+" peak"], float64(peak))
					}
				}
			}
			d.Tallies = store.PackTallies(tallies)
		})
	}
	f := store.TallyFilter{From: start.Add(step), To: start.Add(time.Minute), ModelID: 1}
	for _, merged := range []time.Duration{0, 5 * time.Second, time.Minute} {
		if err := g.db.RollUp(ctx, start.Add(merged)); err != nil {
			t.Fatal(err)
		}
		got := map[string]float64{}
		for _, cell := range must(g.db.Cells(ctx, f)) {
			for i, bin := range cell.Bins {
				got[fmt.Sprint("bin ", bin)] += float64(cell.BinFlows[i])
			}
		}
		for _, of := range []string{"", device} {
			for _, s := range must(g.db.Steps(ctx, f, step, of, 1)) {
				key := fmt.Sprint(of, " at ", s.At.Unix())
				got[key], got[key+" peak"] = got[key]+float64(s.Flows), max(got[key+" peak"], float64(s.Peaks[0]))
			}
		}
		busiest, counted := must(g.db.BusiestDevices(ctx, 5)), g.number(`select sum(flows) from counted_flows`)
		if !maps.Equal(got, want) || !slices.Equal(busiest, []string{"10.0.0.2", device}) || counted != g.sequence {
			t.Errorf("with %v merged there are %d flows of %v, counted as\n%v; want\n%v", merged, counted, busiest, got, want)
		}
	}
	if left := g.number(`select count(*) from fresh_tallies`); left != 0 {
		t.Errorf("%d requests' tallies were never merged", left)
	}
}

func TestEachFlowIsFollowedOnceWhicheverServerTookIt(t *testing.T) {
	t.Parallel()
	g, random, errUndone := newBareGateway(t), rand.New(rand.NewPCG(5, 6)), errors.New("the pass failed")
	servers := []*store.Store{g.db, g.db, g.db, g.anotherServer()}
	var followed []float64
	follow := func(db *store.Store, outcome error) {
		var heard []float64
		err := db.ChangeInventory(t.Context(), func(v *store.Inventory) error {
			_, err := v.Follow(t.Context(), 1+random.IntN(40), func(stored store.StoredFlows) { heard = append(heard, stored.Flows.Columns[0].Numbers...) })
			return errors.Join(err, outcome)
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
		if err == nil {
			followed = append(followed, heard...)
		}
	}
	for range 150 {
		switch db := servers[random.IntN(len(servers))]; random.IntN(8) {
		case 0:
			follow(db, errUndone)
		case 1, 2:
			follow(db, nil)
		default:
			g.send(db, 1+random.IntN(9), time.Now(), func(*store.Delivery, *flow.Batch) {})
		}
	}
	for must(g.db.Unfollowed(t.Context())) {
		follow(g.db, nil)
	}
	if int64(len(followed)) != g.sequence || !slices.IsSorted(followed) || len(slices.Compact(followed)) != int(g.sequence) {
		t.Errorf("of %d flows, these were followed: %v", g.sequence, followed)
	}
}

func TestABatchScoredBeforeAChangeIsRefusedWhole(t *testing.T) {
	t.Parallel()
	g, ctx := newBareGateway(t), t.Context()
	g.exec(`insert into tokens (name, role, labels, hash, family) values ('icu', 'gateway', false, 'x', 1)`)
	sender := store.Sender{GatewayID: 1, TokenID: 1, Key: "first"}
	commit := func(at store.Position) error {
		return g.db.Commit(ctx, []*store.Delivery{{
			Sender: sender, Sequence: at.Sequence, AssumedStamp: at.Stamp, ReceivedAt: time.Now(), BodyHash: []byte{1}, Reply: []byte{1},
			Block: store.NewBlock(&flow.Batch{Lines: []int{1}}, nil, false),
		}}, alerts.Group)
	}
	for _, change := range []string{
		`update gateways set accepted = accepted + 1`,
		`update site set version = version + 1`,
		`update gateways set learned_at = now()`,
		`insert into models (name, file, info, uploaded_by, activated_at) values ('live', '', '{}', '', now())`,
		`insert into models (name, file, info, uploaded_by, shadow_since) values ('shadow', '', '{}', '', now())`,
		`update gateways set baseline_id = 1`,
		`update tokens set revoked_at = now()`,
	} {
		before := must(g.db.Position(ctx, sender))
		g.exec(change)
		if err := commit(before); !errors.Is(err, store.ErrBehind) {
			t.Errorf("after %s: %v", change, err)
		}
	}
	g.exec(`update tokens set revoked_at = null`)
	g.check(commit(must(g.db.Position(ctx, sender))))
	if err := commit(must(g.db.Position(ctx, sender))); !errors.Is(err, store.ErrDuplicate) {
		t.Errorf("a key's second use gave %v", err)
	}
	if blocks, accepted := g.number(`select count(*) from flow_blocks`), g.number(`select accepted from gateways`); blocks != 1 || accepted != 2 {
		t.Errorf("%d blocks are stored, and the gateway is at %d", blocks, accepted)
	}
}

func TestOnlyALaterSnapshotOfStoredFlowsReplacesOne(t *testing.T) {
	t.Parallel()
	g := newBareGateway(t)
	g.exec(`update gateways set accepted = 30`)
	for _, step := range []struct{ saved, kept int64 }{{10, 10}, {20, 20}, {15, 20}, {31, 20}, {30, 30}} {
		// It is longer than one of COPY's messages.
		pieces := func(sequence int64) block.Pieces {
			return block.Pieces{{1}, {}, bytes.Repeat([]byte{byte(sequence)}, 200_000)}
		}
		g.check(g.db.SaveSnapshot(t.Context(), 1, step.saved, pieces(step.saved)))
		if got := must(g.db.SnapshotBetween(t.Context(), 1, 0, 99)); got.Sequence != step.kept || !bytes.Equal(got.Snapshot, bytes.Join(pieces(step.kept), nil)) {
			t.Errorf("after saving %d, there are %d bytes at %d", step.saved, len(got.Snapshot), got.Sequence)
		}
	}
}
