package store

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// siteTallies has the same sums as tallies, in far fewer rows, with every gateway as 0. Rows of span 0, such as labels' corrections, are not merged yet.
const siteTallies = `(
	select at, 0::bigint as gateway_id, model_id, truth, predicted, label_source, flows, bins, bin_flows, peaks from site_tallies
	union all
	select at, 0, model_id, truth, predicted, label_source, flows, bins, bin_flows, peaks from tallies where span = 0) tallies`

var insertSiteTallies = forRows(`insert into site_tallies $rows`, "timestamptz integer bigint text text text bigint smallint[] bigint[] real[]")

// queueSiteTallies does to site_tallies what a merge into these cells does to tallies.
func queueSiteTallies(batch *pgx.Batch, cells map[TallyKey]*Tally, start time.Time, span time.Duration) {
	sums := map[TallyKey]*Tally{}
	for key, cell := range cells {
		key.GatewayID = 0
		cellOf(sums, key).addCounts(cell)
	}
	var rows rowValues
	for key, sum := range sums {
		rows.add(start, int(span.Seconds()), key.ModelID, key.Truth, key.Predicted, key.LabelSource, sum.Flows,
			orEmpty(sum.Bins), orEmpty(sum.BinFlows), orEmpty(sum.Peaks))
	}
	batch.Queue(`delete from site_tallies where at >= $1 and at < $2 and span < $3`, start, start.Add(span), int(span.Seconds()))
	insertSiteTallies.queue(batch, rows)
}
