package store

import (
	"context"
	"time"

	"github.com/wardwatch/wardwatch/detector/drift"
)

// Drift compares a gateway's latest flows with its model's training data.
type Drift struct {
	GatewayID int64           `json:"gateway_id"`
	Gateway   string          `json:"gateway"`
	ModelID   int64           `json:"model_id"`
	CheckedAt time.Time       `json:"checked_at"`
	Flows     int             `json:"flows" doc:"How many flows were compared."`
	Since     *time.Time      `json:"since" doc:"When something was first found to have moved; null if nothing has."`
	Readings  []drift.Reading `json:"readings"`
	// Sequence is how many flows the gateway had sent.
	Sequence int64 `json:"-"`
}

const fromDrifts = ` from drift join gateways g on (g.id, g.model_id) = (gateway_id, drift.model_id)`

// Drifts lists the latest check of each gateway that is still scored by the model that it was checked against.
func (s *Store) Drifts(ctx context.Context) ([]Drift, error) {
	return many[Drift](ctx, s.pool, "list drift checks", `select drift.*, name as gateway`+fromDrifts+` order by lower(name)`)
}

// BriefDrifts is Drifts in no order, and with only the readings that have moved.
func (s *Store) BriefDrifts(ctx context.Context) ([]Drift, error) {
	return many[Drift](ctx, s.pool, "list drift checks", `
		select gateway_id, name as gateway, drift.model_id, sequence, checked_at, flows, since,
			case when since is not null then jsonb_path_query_array(readings, '$[*] ? (@.moved == true)') end as readings`+fromDrifts)
}

// RecordDrift replaces a gateway's last check. With nil readings, it keeps those of a check against the same model.
func (s *Store) RecordDrift(ctx context.Context, d Drift) error {
	return s.change(ctx, "record the drift check", `
		insert into drift values ($1, $2, $3, $4, $5, coalesce($6::jsonb, '[]'), $7)
		on conflict (gateway_id) do update set (model_id, sequence, checked_at, flows, readings, since) =
			($2, $3, $4, $5, case when $6 is null and drift.model_id = $2 then drift.readings else excluded.readings end, $7)`,
		d.GatewayID, d.ModelID, d.Sequence, d.CheckedAt, d.Flows, d.Readings, d.Since)
}
