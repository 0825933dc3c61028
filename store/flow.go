package store

import (
	"context"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store/block"
)

// Block is a batch of flows and their scores, encoded for storage.
type Block struct {
	flows         int
	labelsTrusted bool
	devices       []int32
	data, scores  []byte
	// firstEvent and lastEvent bound the flows' own times, if they have any.
	firstEvent, lastEvent *time.Time
}

// NewBlock encodes a batch, so that the work is done before any lock is taken.
func NewBlock(flows *flow.Batch, scores []block.Scores, labelsTrusted bool) Block {
	devices := make([]int32, 0, flows.Len()+8)
	var spelled []byte
	for _, role := range []flow.Role{flow.Source, flow.Destination} {
		addresses, previous := flows.WithRole(role), ""
		for row := range flows.Len() {
			if address := addresses.Text(row); address != previous && address != "" {
				spelled, previous = append(spelled[:0], address...), address
				devices = append(devices, deviceHash(spelled))
			}
		}
	}
	slices.Sort(devices)
	first, last, times := math.Inf(1), math.Inf(-1), flows.WithRole(flow.Time)
	for row := range flows.Len() {
		if at := times.Number(row); isDated(at) {
			first, last = min(first, at), max(last, at)
		}
	}
	return Block{flows.Len(), labelsTrusted, slices.Compact(devices), block.Encode(flows), block.EncodeScores(scores), EventTime(first), EventTime(last)}
}

// EventTime turns a flow's time into one that can be stored and shown. It is nil unless it falls in the years 1970 to 9998.
func EventTime(seconds float64) *time.Time {
	const year9999 = 253370764800
	if !(seconds >= 0 && seconds < year9999) {
		return nil
	}
	return new(time.UnixMicro(int64(math.Round(seconds * 1e6))))
}

func deviceHash[T string | []byte](address T) int32 {
	return int32(crc32.ChecksumIEEE([]byte(address)))
}

// Replay calls each, in order, with a gateway's batches whose sequence numbers are in [from, to).
func (s *Store) Replay(ctx context.Context, gatewayID, from, to int64, each func(flows *flow.Batch, received time.Time)) error {
	rows, _ := s.pool.Query(ctx, `
		select data, received_at from flow_blocks where gateway_id = $1 and first_sequence >= $2 and first_sequence < $3 order by first_sequence`,
		gatewayID, from, to)
	var data []byte
	var received time.Time
	_, err := pgx.ForEachRow(rows, []any{&data, &received}, func() error {
		flows, err := block.Decode(data)
		if err == nil {
			each(flows, received)
		}
		return err
	})
	return failed("replay flows", err)
}
