package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// A merged tally's devices are kept in device_tallies: summed over gateways, and split by a hash of
// their addresses. One device's series then reads a small part of each span, however many devices there are.
const shards = 256

func shardOf(address string) int16 { return int16(deviceHash(address) & (shards - 1)) }

type shardKey struct {
	shard     int16
	modelID   int64
	predicted string
}

type shardedTallies map[shardKey]*Tally

func (s shardedTallies) add(t *Tally) {
	for i, device := range t.Devices {
		key := shardKey{shardOf(device), t.ModelID, t.Predicted}
		if s[key] == nil {
			s[key] = &Tally{}
		}
		s[key].addDeviceOf(t, i)
	}
}

var insertDeviceTallies = forRows(`insert into device_tallies $rows`, "smallint timestamptz integer bigint text text[] bigint[] real[]")

// shardDevices takes the devices out of one span's cells, and merges them with those of the shorter spans within it.
func shardDevices(ctx context.Context, tx pgx.Tx, batch *pgx.Batch, cells map[TallyKey]*Tally, start time.Time, span time.Duration) error {
	sharded := shardedTallies{}
	for _, cell := range cells {
		cell.keepBusiestDevices()
		sharded.add(cell)
		cell.Devices, cell.DeviceFlows, cell.DevicePeaks = nil, nil, nil
	}
	rows, _ := tx.Query(ctx, `
		delete from device_tallies where at >= $1 and at < $2 and span < $3 returning model_id, predicted, devices, device_flows, device_peaks`,
		start, start.Add(span), int(span.Seconds()))
	var t Tally
	_, err := pgx.ForEachRow(rows, []any{&t.ModelID, &t.Predicted, &t.Devices, &t.DeviceFlows, &t.DevicePeaks}, func() error {
		sharded.add(&t)
		return nil
	})
	var merged rowValues
	for key, shard := range sharded {
		merged.add(key.shard, start, int(span.Seconds()), key.modelID, key.predicted, shard.Devices, shard.DeviceFlows, orEmpty(shard.DevicePeaks))
	}
	insertDeviceTallies.queue(batch, merged)
	return err
}
