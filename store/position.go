package store

import (
	"context"
	"time"
)

// Sender says whose batch it is.
type Sender struct {
	GatewayID int64
	// TokenID is 0 when the server itself sends it.
	TokenID int64
	// Key is the idempotency key, if any.
	Key string
}

// Position is what a server must know before it scores a gateway's next batch.
type Position struct {
	// Sequence is the number of flows that the gateway has stored.
	Sequence int64
	// ActiveModels is in order of precedence.
	ActiveModels []int64
	// ShadowID is the model that scores in shadow, or 0.
	ShadowID int64
	// SiteVersion is that of the list of subnets.
	SiteVersion int64
	// Learning is true until the gateway's learning has ended. BaselineID is the model that it then has, or 0.
	Learning   bool
	BaselineID int64
	// Stamp changes whenever any of the above does, other than Sequence.
	Stamp string
	// TokenEnded says that the sender's token is revoked or has expired.
	TokenEnded bool
	// BodyHash and Reply are those of an earlier request with the same idempotency key, or nil.
	BodyHash, Reply []byte
}

const (
	// detectorChoice has what examines the flows of a gateway g.
	detectorChoice = `array(` + activeModelIDs + `), (select coalesce(max(id), 0) from models where shadow_since is not null), (select version from site),
		g.learned_at is null, coalesce(g.baseline_id, 0)`
	tokenEnded = `coalesce((select not ` + tokenValid + ` from tokens where id = token_id), false)`
)

// Position reads a gateway's position, and looks up the sender's token and key, in one consistent view.
func (s *Store) Position(ctx context.Context, sender Sender) (p Position, err error) {
	// The offset keeps the planner from working out the choice once for each use.
	err = s.pool.QueryRow(ctx, `
		select accepted, choice.*, choice::text, `+tokenEnded+`, body_hash, reply
		from (values ($1::bigint, $2::bigint, $3::text)) sender (gateway_id, token_id, key)
			join gateways g on g.id = gateway_id left join idempotency_keys using (gateway_id, key),
			lateral (select `+detectorChoice+` offset 0) choice`, sender.GatewayID, sender.TokenID, sender.Key).
		Scan(&p.Sequence, &p.ActiveModels, &p.ShadowID, &p.SiteVersion, &p.Learning, &p.BaselineID, &p.Stamp, &p.TokenEnded, &p.BodyHash, &p.Reply)
	return p, failed("read the gateway's position", err)
}

// advanceGateways locks the gateways, and fails with ErrBehind if any batch was scored at another position than its gateway's.
// A row with no time is no sign of life.
var advanceGateways = forRows(`
	update gateways g set
		accepted = flows + case when accepted = sequence and stamp in ('', row(`+detectorChoice+`)::text) and not `+tokenEnded+` then accepted else refuse_stale_batch() end,
		last_seen_at = coalesce(at, last_seen_at), last_flow_at = coalesce(at, last_flow_at),
		newest_event_at = case when at is null then newest_event_at else newest end, learned_seconds = `+secondsLearned("at")+`
	from ($rows) delivery (gateway_id, token_id, sequence, stamp, flows, at, newest) where g.id = gateway_id`,
	"bigint bigint bigint text integer timestamptz timestamptz")

func (d *Delivery) addAdvance(rows *rowValues) {
	var at *time.Time
	if d.Block.flows > 0 && !d.Archived {
		at = &d.ReceivedAt
	}
	rows.add(d.GatewayID, d.TokenID, d.Sequence, d.AssumedStamp, d.Block.flows, at, d.NewestEventAt)
}

// ConfirmKey returns once the request that first used the sender's key is as durable as any commit.
// That its row can be read is no proof, since a commit whose wait for the standby was cut short is visible too.
func (s *Store) ConfirmKey(ctx context.Context, sender Sender) error {
	_, err := s.pool.Exec(ctx, `update idempotency_keys set created_at = created_at where gateway_id = $1 and key = $2`, sender.GatewayID, sender.Key)
	return failed("confirm the earlier request", err)
}
