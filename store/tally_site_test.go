package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/internal/ward"
	"github.com/wardwatch/wardwatch/store"
)

// siteDifferences lists the counts, bins and peaks in which site_tallies is not the sum of the merged tallies.
// It is one statement, since a server may be merging meanwhile.
const siteDifferences = `
	with cells as (
		select 1 as sign, (at, span, model_id, truth, predicted, label_source)::text as cell, flows, bins, bin_flows, peaks from tallies where span > 0
		union all
		select -1, (at, span, model_id, truth, predicted, label_source)::text, flows, bins, bin_flows, peaks from site_tallies)
	select cell || ' flows' from cells group by cell having sum(sign * flows) <> 0
	union all
	select cell || ' bin ' || bin from cells, unnest(bins, bin_flows) b (bin, n) group by cell, bin having sum(sign * n) <> 0
	union all
	select cell || ' peak ' || class from cells, unnest(peaks) with ordinality p (peak, class) group by cell, class
	having max(peak) filter (where sign = 1) is distinct from max(peak) filter (where sign = -1)`

func checkSiteTallies(t *testing.T, db *pgx.Conn, after string) {
	t.Helper()
	rows, _ := db.Query(t.Context(), siteDifferences)
	if differences := must(pgx.CollectRows(rows, pgx.RowTo[string])); len(differences) > 0 {
		t.Fatalf("after %s, site_tallies differs in %q", after, differences)
	}
}

// dropFlows deletes every stored flow as retention does, unless the server's own work is in the way.
func (b *labelBench) dropFlows() {
	ctx := b.t.Context()
	err := b.Store.Trim(ctx, func(trimmer store.Trimmer) error {
		err := trimmer.Cut(ctx)
		for _, p := range must(b.Store.Partitions(ctx)) {
			if err == nil && p.State != store.PartitionOpen {
				_, err = trimmer.Drop(ctx, p, "for a test")
			}
		}
		return err
	})
	if !errors.Is(err, store.ErrHeld) {
		b.ok(err)
	}
}

func TestSiteTalliesEqualTheMergedTalliesAfterAnyChanges(t *testing.T) {
	t.Parallel()
	b, ctx, random := newLabelBench(t), t.Context(), rand.New(rand.NewPCG(3, 4))
	other, otherWard := b.Client("theatres", store.Gateway, true), ward.New(ward.Config{Seed: 3})
	b.send(2400)
	ages := []time.Duration{time.Second, 3 * time.Second, 7 * time.Minute, 30 * time.Minute, 50 * time.Hour, 402 * 24 * time.Hour}
	const steps = 60
	for step := range steps {
		kind := random.IntN(6)
		switch {
		case step%25 == 24:
			b.dropFlows()
		case kind == 0:
			b.send(1 + random.IntN(200))
		case kind == 1:
			if reply := other.Post("/api/v1/flows", ward.CSV(otherWard.Next(1+random.IntN(200)))); reply.Status != 200 {
				t.Fatalf("%d: %s", reply.Status, reply.Body)
			}
		case kind == 2:
			must(b.Store.AddLabels(ctx, []store.LabelDraft{{Range: b.randomRange(random), Class: []string{"normal", "scan"}[random.IntN(2)]}}, "ana"))
		case kind == 3:
			must(b.Store.Act(ctx, store.AlertFilter{}, store.Action{
				Kind: []store.ActionKind{store.Close, store.Judge}[random.IntN(2)], Verdict: []store.Verdict{store.TrueAttack, store.FalsePositive}[random.IntN(2)],
			}, "ana"))
		default:
			// The longer spans come later, or the first of them would leave the others nothing to merge.
			b.ok(b.Store.RollUp(ctx, time.Now().Add(ages[random.IntN(1+step*len(ages)/steps)])))
		}
		b.ok(b.Store.SettleLabels(ctx))
		checkSiteTallies(t, b.db, fmt.Sprintf("step %d, of kind %d", step, kind))
	}

	// The second backup is from before there were site_tallies.
	for _, backup := range [][]byte{database{t, b.DatabaseURL}.backUp(), readFile(t, "testdata/schema-0019.backup")} {
		d := restored(t, backup)
		conn, db := d.connect(), must(store.Open(ctx, d.url))
		checkSiteTallies(t, conn, "a restore")
		b.ok(db.RollUp(ctx, time.Now().AddDate(5, 0, 0)))
		checkSiteTallies(t, conn, "a restore and a merge")
		if d.number(`select count(*) from site_tallies`) == 0 {
			t.Error("there was nothing to compare")
		}
		db.Close()
		b.ok(conn.Close(ctx))
	}
}

func TestCountsOfOneSecondAreMergedAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	d, ctx := restored(t, readFile(t, "testdata/schema-0025.backup")), t.Context()
	const merged = `select coalesce(sum(flows), 0)::bigint from site_tallies`
	mergeAll := func() int64 {
		db := must(store.Open(ctx, d.url))
		defer db.Close()
		d.check(db.RollUp(ctx, time.Now().AddDate(5, 0, 0)))
		return d.number(merged)
	}
	want := mergeAll()
	d.exec(`update tallies set span = 1; update site_tallies set span = 1`)
	d.exec(string(readFile(t, "../migrations/0026_no_second_tallies.sql")))
	if got, left := mergeAll(), d.number(`select count(*) from tallies where span < 2`); want == 0 || got != want || left > 0 {
		t.Errorf("%d flows are counted, want %d; %d rows are unmerged", got, want, left)
	}
}
