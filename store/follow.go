package store

import (
	"context"

	"github.com/wardwatch/wardwatch/store/block"
)

const unfollowed = `(
	select id, coalesce(sequence, 0) as start, accepted from gateways left join followed on gateway_id = id where accepted > coalesce(sequence, 0)) g`

// Unfollowed reports whether any gateway has flows that Follow has not given yet.
func (s *Store) Unfollowed(ctx context.Context) (behind bool, err error) {
	err = s.pool.QueryRow(ctx, `select exists (select from `+unfollowed+`)`).Scan(&behind)
	return behind, failed("look for new flows", err)
}

// FollowedAtOnce is the most blocks of a gateway that Follow reads. If it gives fewer flows than this, it has caught up.
const FollowedAtOnce = 1000

// Follow calls each with the next blocks, of about so many flows in all, and returns how many flows it gave.
// Each gateway's come in order, and once only if the transaction commits. A batch is valid only during its call.
func (v *Inventory) Follow(ctx context.Context, flows int, each func(StoredFlows)) (given int, err error) {
	gateways, err := read[struct{ ID, Start, Accepted int64 }](ctx, v, "look for new flows", `select * from `+unfollowed)
	if err != nil {
		return 0, err
	}
	reached := map[int64]int64{}
	give := func(stored StoredFlows) {
		given, reached[stored.GatewayID] = given+stored.Flows.Len(), stored.Sequence+int64(stored.Flows.Len())
		each(stored)
	}
	var decoder block.Decoder
	var missed, starts []int64
	for _, g := range gateways {
		for next := g.Start; next < g.Accepted && given < flows; next = reached[g.ID] {
			b, found := v.recent.take(g.ID, next)
			if !found {
				missed, starts = append(missed, g.ID), append(starts, next)
				break
			}
			if err := b.unpack(&decoder, give); err != nil {
				return 0, err
			}
		}
	}
	if len(missed) > 0 {
		rows, _ := v.tx.Query(ctx, `
			select `+storedColumns+` from (
				select b.*, sum(flows) over (order by first_sequence - start, id) - flows as before from unnest($1::bigint[], $2::bigint[]) g (id, start),
					lateral (select * from flow_blocks where gateway_id = id and first_sequence >= start order by first_sequence limit $4) b
			) next where before < $3 order by before`, missed, starts, flows, FollowedAtOnce)
		if err := eachStored(rows, &decoder, give); err != nil {
			return 0, err
		}
	}
	for gateway, sequence := range reached {
		v.writes.Queue(`insert into followed values ($1, $2) on conflict (gateway_id) do update set sequence = $2`, gateway, sequence)
	}
	return given, nil
}
