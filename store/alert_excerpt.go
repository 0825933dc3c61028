package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/store/block"
)

// Excerpt is what a model saw of one of an alert's flows, kept so that its score can be explained at any later time.
type Excerpt struct {
	ModelID, GatewayID, Sequence int64
	Source                       string
	Data                         []byte
}

// queueExcerpts keeps two for each alert: of the first flow that a model flagged, whose past shows
// what was usual, and of the strongest in the evidence. Most requests therefore add none.
func (g *AlertGrowth) queueExcerpts(batch *pgx.Batch) {
	keep := func(d Detection, strongest bool) {
		batch.Queue(`
			insert into alert_excerpts select id, $4, $5, $6, $7, $8, $9 from alerts where (device, class, side) = ($1, $2, $3) and closed_at is null
			on conflict (alert_id, strongest) do update set (model_id, gateway_id, sequence, source, data) = ($5, $6, $7, $8, $9)`,
			g.Device, g.Class, g.Side, strongest, d.Origin.ModelID, d.Origin.GatewayID, d.Origin.Sequence+int64(d.Row), d.Source,
			block.Compress(d.Origin.Excerpt(d.Row)))
	}
	peak := g.peakBefore()
	if peak == 0 {
		first := slices.IndexFunc(g.Detections, func(d Detection) bool { return d.Origin.Excerpt != nil })
		if first < 0 {
			return
		}
		keep(g.Detections[first], false)
		peak = g.Detections[first].Attack
	}
	evidence := g.evidence()
	if len(evidence) == 0 {
		return
	}
	if d := slices.MaxFunc(evidence, func(a, b Detection) int { return cmp.Compare(a.Attack, b.Attack) }); d.Attack > peak && d.Origin.Excerpt != nil {
		keep(d, true)
	}
}

// Excerpts returns those of an alert: none, or that of its first flow and then perhaps that of a stronger one.
func (s *Store) Excerpts(ctx context.Context, alertID int64) ([]Excerpt, error) {
	excerpts, err := many[Excerpt](ctx, s.pool, "read what the model saw",
		`select model_id, gateway_id, sequence, source, data from alert_excerpts where alert_id = $1 order by strongest`, alertID)
	for i := 0; i < len(excerpts) && err == nil; i++ {
		excerpts[i].Data, err = block.Decompress(excerpts[i].Data)
	}
	return excerpts, err
}
