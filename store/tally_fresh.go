package store

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/store/block"
)

// FreshTallies is one request's tallies, packed into a row of fresh_tallies. RollUp soon merges them into the others.
type FreshTallies struct {
	flows int64
	// The devices are apart, since most readers do not want them.
	counts, devices []byte
}

var packedTallies = sync.Pool{New: func() any { return new(Tally) }}

// NewTally returns an empty tally, in memory that PackTallies has finished with if there is any.
func NewTally(key TallyKey) *Tally {
	t := packedTallies.Get().(*Tally)
	clear(t.deviceAt)
	*t = Tally{
		TallyKey: key, Bins: t.Bins[:0], BinFlows: t.BinFlows[:0],
		Devices: t.Devices[:0], DeviceFlows: t.DeviceFlows[:0], DevicePeaks: t.DevicePeaks[:0], deviceAt: t.deviceAt,
	}
	return t
}

// PackTallies takes tallies of one gateway and time, which must not be used again.
func PackTallies(tallies []*Tally) (fresh FreshTallies) {
	counts, devices := make([]block.Counts, len(tallies)), make([]block.DeviceCounts, len(tallies))
	for i, t := range tallies {
		t.keepBusiestDevices()
		fresh.flows += t.Flows
		counts[i] = block.Counts{
			ModelID: t.ModelID, Truth: t.Truth, Predicted: t.Predicted, LabelSource: t.LabelSource, Flows: t.Flows, Bins: t.Bins, BinFlows: t.BinFlows, Peaks: t.Peaks,
		}
		devices[i] = block.DeviceCounts{Devices: t.Devices, Flows: t.DeviceFlows, Peaks: t.DevicePeaks}
	}
	fresh.counts, fresh.devices = block.EncodeCounts(counts), block.EncodeDeviceCounts(devices)
	for _, t := range tallies {
		// Clearing a large map for each later request would cost more than it saves.
		if len(t.Devices) <= 1024 {
			packedTallies.Put(t)
		}
	}
	return fresh
}

var insertFreshTallies = forRows(`insert into fresh_tallies $rows`, "timestamptz bigint bigint bytea bytea")

// The columns that eachFresh reads.
const (
	freshCounts  = `at, gateway_id, counts, null::bytea`
	freshDevices = `at, gateway_id, counts, devices`
)

// eachFresh calls each with the tallies in some rows of fresh_tallies. A tally is valid only during its call.
func eachFresh(rows pgx.Rows, each func(*Tally)) error {
	var t Tally
	var packedCounts, packedDevices []byte
	var counts []block.Counts
	var devices []block.DeviceCounts
	_, err := pgx.ForEachRow(rows, []any{&t.At, &t.GatewayID, &packedCounts, &packedDevices}, func() (err error) {
		if counts, err = block.DecodeCounts(counts, packedCounts); err == nil && packedDevices != nil {
			devices, err = block.DecodeDeviceCounts(devices, packedDevices, counts)
		}
		if err != nil {
			return err
		}
		for i, c := range counts {
			t.ModelID, t.Truth, t.Predicted, t.LabelSource = c.ModelID, c.Truth, c.Predicted, c.LabelSource
			t.Flows, t.Bins, t.BinFlows, t.Peaks = c.Flows, c.Bins, c.BinFlows, c.Peaks
			if packedDevices != nil {
				t.Devices, t.DeviceFlows, t.DevicePeaks = devices[i].Devices, devices[i].Flows, devices[i].Peaks
			}
			each(&t)
		}
		return nil
	})
	return err
}

// readTallies calls merged to read the other tables, and then fresh with each chosen tally of fresh_tallies.
// Both see one snapshot, so a roll-up between them neither hides a flow nor counts it twice.
func (s *Store) readTallies(ctx context.Context, f TallyFilter, columns string, merged func(pgx.Tx) error, fresh func(*Tally)) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if err := merged(tx); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `select `+columns+` from fresh_tallies where at >= $1 and at < $2 and $3::bigint in (0, gateway_id)`, planAnew, f.From, f.To, f.GatewayID)
		return eachFresh(rows, func(t *Tally) {
			if f.ModelID == 0 || f.ModelID == t.ModelID {
				fresh(t)
			}
		})
	})
}

// takeFresh deletes the fresh tallies of a span, and calls each with them.
func takeFresh(ctx context.Context, tx pgx.Tx, start time.Time, span time.Duration, each func(*Tally)) error {
	rows, _ := tx.Query(ctx, `delete from fresh_tallies where at >= $1 and at < $2 returning `+freshDevices, planAnew, start, start.Add(span))
	return eachFresh(rows, each)
}
