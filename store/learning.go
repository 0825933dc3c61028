package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// BaselineSettings apply to every gateway's baseline.
type BaselineSettings struct {
	LearningDays      float64 `json:"learning_days" doc:"How many days of traffic a gateway learns from before its baseline raises alerts."`
	FalseAlertsPerDay float64 `json:"false_alerts_per_day" doc:"The budget for the whole site, which its gateways share."`
}

// BaselineSettings returns the site's settings.
func (s *Store) BaselineSettings(ctx context.Context) (BaselineSettings, error) {
	return one[BaselineSettings](ctx, s.pool, "read the baseline settings", `select * from baseline_settings`)
}

// SetBaselineSettings stores the settings. A new budget has every baseline refitted.
func (s *Store) SetBaselineSettings(ctx context.Context, settings BaselineSettings) error {
	var batch pgx.Batch
	batch.Queue(`update gateways set refit_at = now() where id in (`+lockedGateways+`) and $1 <> (select false_alerts_per_day from baseline_settings)`,
		settings.FalseAlertsPerDay)
	batch.Queue(`update baseline_settings set learning_days = $1, false_alerts_per_day = $2`, settings.LearningDays, settings.FalseAlertsPerDay)
	queueRecord(ctx, &batch, Event{
		"settings.change", "baselines", Facts("learning days", Fact(settings.LearningDays), "false alerts a day", Fact(settings.FalseAlertsPerDay)),
	})
	return failed("store the baseline settings", s.pool.SendBatch(ctx, &batch).Close())
}

// lockedGateways locks in the order that ingest does, so that the two cannot deadlock.
const lockedGateways = `select id from gateways order by id for no key update`

// Progress is a gateway's learning in short.
type Progress struct {
	State   string `json:"state" enum:"learning,fitting,watching,waiting" doc:"waiting: learning has ended, and no baseline could be fitted yet."`
	Percent int    `json:"percent" doc:"How much of the learning period is done."`
}

// Learning is how far one gateway's baseline has come.
type Learning struct {
	GatewayID int64  `json:"gateway_id"`
	Gateway   string `json:"gateway"`
	Progress
	Hours      float64    `json:"hours" doc:"The hours of live and archived traffic that count towards it."`
	Flows      int64      `json:"flows"`
	LearnedAt  *time.Time `json:"learned_at" doc:"When learning ended."`
	BaselineID *int64     `json:"model_id" doc:"The model that the server fitted for this gateway."`
	FittedAt   *time.Time `json:"fitted_at" doc:"When the latest fit began."`
	Problem    string     `json:"problem" doc:"Why the latest fit gave no model, or one that flags nothing."`
	KeptHours  *float64   `json:"kept_hours" doc:"Null unless retention has left less than the learning period to fit on: how many hours it has left."`
}

// The states of Progress.
const (
	StillLearning = "learning"
	Fitting       = "fitting"
	Watching      = "watching"
	Waiting       = "waiting"
)

const (
	learnedHours = `(learned_seconds / 3600 + cardinality(archived_hours))`
	learnedShare = learnedHours + ` / (select 24 * learning_days from baseline_settings)`
	refitAsked   = `(fitted_at is null or coalesce(refit_at > fitted_at, false))`
	// archiveAtRest keeps the rest of a long archive from being left out.
	archiveAtRest = `coalesce(archived_at < now() - interval '20 seconds', true)`

	keptHours = `(
		select extract(epoch from kept)::float8 / 3600 from retention, baseline_settings, greatest(now() - deleted_to, '0') kept
		where deleted_to is not null and kept < learning_days * interval '1 day' and accepted > 0
			and not exists (select from flow_blocks where gateway_id = gateways.id and first_sequence = 0))`

	learningPercent = `case when learned_at is null then least(floor(100 * ` + learnedShare + `), 99) else 100 end::integer`
	learningState   = `case when learned_at is null then 'learning' when baseline_id is not null then 'watching'
		when ` + refitAsked + ` then 'fitting' else 'waiting' end`
	learnings = `
		select id as gateway_id, name as gateway, accepted as flows, learned_at, baseline_id, fitted_at, fit_problem as problem,
			` + learnedHours + ` as hours, ` + learningPercent + ` as percent, ` + learningState + ` as state, ` + keptHours + ` as kept_hours
		from gateways`
)

// secondsLearned is the SQL for a gateway's live learning after a batch that came at a parameter's time. It goes by the
// server's clock, since a gateway's may be wrong, and counts a silence of any length as an hour at most.
func secondsLearned(parameter string) string {
	return `learned_seconds + least(greatest(extract(epoch from ` + parameter + ` - last_flow_at), 0), 3600)`
}

// queueArchived counts archived flows towards learning. An hour counts once, however many logs cover it.
func (d *Delivery) queueArchived(batch *pgx.Batch) {
	batch.Queue(`
		update gateways set archived_at = $2, archived_hours = case when learned_at is null
			then array(select distinct unnest(archived_hours || $3::integer[]) limit 1000) else archived_hours end
		where id = $1`, d.GatewayID, d.ReceivedAt, d.Hours)
}

// Learnings lists every gateway by name.
func (s *Store) Learnings(ctx context.Context) ([]Learning, error) {
	return many[Learning](ctx, s.pool, "list the baselines", learnings+` order by lower(name)`)
}

// Learning describes one gateway.
func (s *Store) Learning(ctx context.Context, gatewayID int64) (Learning, error) {
	return one[Learning](ctx, s.pool, "find the gateway", learnings+` where id = $1`, gatewayID)
}

// EndLearning ends a gateway's learning now, unless it has ended, and asks for a fit.
func (s *Store) EndLearning(ctx context.Context, gatewayID int64) error {
	return s.audited(ctx, "baseline.request_fit", `
		update gateways set learned_at = coalesce(learned_at, now()), refit_at = now() where id = $1
		returning `+named("gateway")+` as target, case when learned_at = now() then 'learning: ended early' else '' end as detail`, gatewayID)
}

// EndFullLearnings ends the learning of the gateways that have seen enough, and returns how many there were.
func (s *Store) EndFullLearnings(ctx context.Context) (int64, error) {
	return s.auditedRows(ctx, "baseline.end_learning", `
		update gateways set learned_at = now() where id in (
			select id from gateways where learned_at is null and `+learnedShare+` >= 1 and `+archiveAtRest+` order by id for no key update)
		returning `+named("gateway")+` as target`)
}
