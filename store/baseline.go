package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/detector"
)

// StaleBaselines returns the gateways that are due a fit. While a gateway has seen little, each doubling of its flows is worth one.
func (s *Store) StaleBaselines(ctx context.Context) (ids []int64, err error) {
	err = s.pool.QueryRow(ctx, `
		select array(select id from gateways where learned_at is not null and (`+refitAsked+`
			or fitted_site <> (select version from site)
			or exists (select from acceptances where learn_until between fitted_at and now())
			or accepted > fitted_flows and (
				fitted_at < now() - interval '1 day'
				or archived_at > fitted_at and `+archiveAtRest+`
				or accepted >= 2 * fitted_flows and (baseline_id is null or fitted_at < now() - interval '1 hour')))
		order by fitted_at nulls first)`).Scan(&ids)
	return ids, failed("find the baselines to fit", err)
}

// FitPlan is what a gateway's fit starts from.
type FitPlan struct {
	GatewayID int64
	Gateway   string
	StartedAt time.Time
	// From and To are the sequence numbers of the flows that are recent enough to learn from, and Since is when the first came.
	From, To int64
	Since    time.Time
	// AlertsPerDay is the gateway's share of the site's budget.
	AlertsPerDay float64
	// Excused has the sequence numbers at which the latest of the baseline's alerts that proved harmless began.
	Excused []int64
}

// PlanFit plans a fit on the flows that came within memory of the gateway's last.
func (s *Store) PlanFit(ctx context.Context, gatewayID int64, memory time.Duration) (FitPlan, error) {
	return one[FitPlan](ctx, s.pool, "plan the fit", `
		select id as gateway_id, name as gateway, now() as started_at, accepted as "to", since,
			coalesce((select min(first_sequence) from flow_blocks where gateway_id = g.id and received_at >= since), accepted) as "from",
			(select false_alerts_per_day from baseline_settings) / (
				select count(*) from gateways where id = g.id or greatest(last_flow_at, archived_at) > now() - interval '7 days') as alerts_per_day,
			array(
				select first from alerts a, lateral (select min(sequences[1]) as first from alert_evidence where alert_id = a.id and gateway_id = g.id) e
				where a.gateway_id = g.id and class = $3 and last_seen_at >= since and not (`+underSuspicion+`) and first is not null
				order by a.id desc limit 50) as excused
		from gateways g, lateral (select coalesce(greatest(last_flow_at, archived_at), now()) - $2::interval as since) recent
		where id = $1`, gatewayID, memory, detector.AnomalyClass)
}

// underSuspicion holds for the alerts whose flows must not be learned as normal: those still open, and those confirmed.
const underSuspicion = `(closed_at is null or verdict = 'true_attack')`

// Suspicions returns the open and confirmed alerts that were active since a time, whichever gateway raised them.
func (s *Store) Suspicions(ctx context.Context, since time.Time) ([]Alert, error) {
	return many[Alert](ctx, s.pool, "list the open and confirmed alerts", `
		select device, side, peers, model_id, first_seen_at, `+alertLastSeen+` from `+withProgress+`
		where `+underSuspicion+` and side <> 'sensor' and last_seen_at >= $1`, since)
}

// Fit is the outcome of a plan: a model file, unless there was a problem that prevented one.
type Fit struct {
	FitPlan
	SiteVersion int64
	File        []byte
	Info        detector.Info
	Problem     string
}

// RecordFit makes a fit's model its gateway's baseline; without one, the gateway keeps what it has.
// Of its older baselines, only those that alerts name stay, and the last, which a batch in hand may be about to name.
func (s *Store) RecordFit(ctx context.Context, fit Fit) error {
	return failed("store the baseline", pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if fit.File != nil {
			if err := replaceBaseline(ctx, tx, fit); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `update gateways set fitted_at = $2, fitted_flows = $3, fitted_site = $4, fit_problem = $5 where id = $1`,
			fit.GatewayID, fit.StartedAt, fit.To, fit.SiteVersion, fit.Problem)
		return err
	}))
}

func replaceBaseline(ctx context.Context, tx pgx.Tx, fit Fit) error {
	var id int64
	var first bool
	err := tx.QueryRow(ctx, `
		with forgotten as (
			delete from models m where learned_from = $1 and activated_at is null
				and id <> (select baseline_id from gateways where id = $1) and not exists (select from alerts where model_id = m.id)),
		made as (insert into models (name, uploaded_by, file, info, baseline, learned_from) values ($2, '', $3, $4, true, $1) returning id)
		update gateways set baseline_id = (select id from made) where id = $1
		returning baseline_id, (select baseline_id is null from gateways where id = $1)`,
		fit.GatewayID, Text("Baseline of "+fit.Gateway), fit.File, fit.Info).Scan(&id, &first)
	if err != nil {
		return err
	}
	event := Event{"baseline.refit", Named("gateway", fit.GatewayID, fit.Gateway), Facts("model", Fact(id), "flows", Fact(fit.To-fit.From))}
	if first {
		event.Action = "baseline.activate"
	}
	return record(ctx, tx, event)
}
