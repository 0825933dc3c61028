package store

import (
	"context"
	"time"
)

// Retention limits the stored flows. Whichever limit is reached first holds.
type Retention struct {
	Days      int     `json:"days" doc:"Flows received longer ago are deleted."`
	Gigabytes float64 `json:"gigabytes" doc:"The most that flows may take on disk, with their scores and indexes. A gigabyte is 10^9 bytes."`
	DropEarly bool    `json:"drop_early" required:"false" doc:"Delete the oldest flows, within the limits too, when the embedded database's disk is nearly full."`
}

// Bytes is the size limit.
func (r Retention) Bytes() int64 { return int64(r.Gigabytes * 1e9) }

// Age is the age limit.
func (r Retention) Age() time.Duration { return time.Duration(r.Days) * 24 * time.Hour }

// Retention returns the limits.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	return one[Retention](ctx, s.pool, "read the retention limits", `select days, gigabytes, drop_early from retention`)
}

// SetRetention stores the limits.
func (s *Store) SetRetention(ctx context.Context, r Retention) error {
	const words = `format('%s days, %s GB%s', days, gigabytes, case when drop_early then ', dropping early' end)`
	return s.audited(ctx, "retention.change", `
		with old as (select `+words+` as words from retention)
		update retention set days = $1, gigabytes = $2, drop_early = $3 from old
		returning 'retention' as target, old.words || ' to ' || `+words+` as detail`, r.Days, r.Gigabytes, r.DropEarly)
}

// DeletedTo returns when the newest flow that retention has deleted was received, or nil if it has deleted none.
func (s *Store) DeletedTo(ctx context.Context) (to *time.Time, err error) {
	err = s.pool.QueryRow(ctx, `select deleted_to from retention`).Scan(&to)
	return to, failed("read how far retention has come", err)
}

// firstKept is the sequence number of the gateway g's first flow that is still stored.
const firstKept = `coalesce((select min(first_sequence) from flow_blocks where gateway_id = g.id), accepted)`

// FirstKept returns how many of a gateway's flows retention has deleted, which are always its first.
func (s *Store) FirstKept(ctx context.Context, gatewayID int64) (sequence int64, err error) {
	err = s.pool.QueryRow(ctx, `select `+firstKept+` from gateways g where id = $1`, gatewayID).Scan(&sequence)
	return sequence, failed("find the gateway's oldest flow", err)
}

// Needing lists the gateways whose device context could not be rebuilt without a partition's flows.
func (s *Store) Needing(ctx context.Context, p Partition) ([]GatewayFlows, error) {
	return many[GatewayFlows](ctx, s.pool, "look for old snapshots", `
		select id, name, accepted from gateways g left join context_snapshots c on c.gateway_id = id
		where (select max(first_sequence) from flow_blocks where part = $1 and gateway_id = g.id) >= coalesce(sequence, 0)`, planAnew, p.Number)
}

// Intake is how many flows are stored, and how fast they have lately come.
type Intake struct {
	Stored int64
	// Recent counts those received since the time that was asked for, and Began is when the very first was.
	Recent int64
	Began  *time.Time
}

// Intake counts flows without reading any.
func (s *Store) Intake(ctx context.Context, since time.Time) (Intake, error) {
	return one[Intake](ctx, s.pool, "measure the rate of flows", `
		select (select coalesce(sum(accepted - `+firstKept+`), 0)::bigint from gateways g) as stored,
			(select coalesce(sum(flows), 0)::bigint from counted_flows where at >= $1) as recent, (select min(at) from counted_flows) as began`, planAnew, since)
}

// Usage is the space that some tables take, with their indexes.
type Usage struct {
	Kind  string `json:"kind" enum:"flows,daily_totals,device_charts,counts,retry_keys,alerts,labels,models,audit_log,other"`
	Bytes int64  `json:"bytes"`
}

// Usage lists the kinds of data, the largest first. The empty partition that is kept ready is not counted as flows, nor against their limit.
func (s *Store) Usage(ctx context.Context) ([]Usage, error) {
	return many[Usage](ctx, s.pool, "measure the tables", `
		select coalesce(sum(pg_total_relation_size(oid)), 0)::bigint as bytes, case
			when relname ~ '^flow_blocks' and relname <> (select 'flow_blocks_' || open_part + 1 from retention) then 'flows' when relname = 'contacts' then 'daily_totals' when relname = 'device_tallies' then 'device_charts'
			when relname in ('tallies', 'site_tallies', 'fresh_tallies') then 'counts' when relname = 'idempotency_keys' then 'retry_keys' when relname ~ '^alert' then 'alerts'
			when relname ~ '^(label|kept_flows|spot_check)' then 'labels' when relname ~ '^(models|training)' then 'models'
			when relname = 'audit_log' then 'audit_log' else 'other' end as kind
		from pg_class where relkind = 'r' and relnamespace = (select relnamespace from pg_class where oid = 'flow_blocks'::regclass)
		group by kind order by bytes desc, kind`)
}

// TotalsDays is how many days before today still have their daily totals.
const TotalsDays = 366

// Forget deletes the rows that have had their time, from the tables that no other work trims.
func (s *Store) Forget(ctx context.Context, now time.Time, limits Retention) error {
	year := now.UTC().AddDate(0, 0, -TotalsDays)
	for _, old := range []struct {
		table, condition string
		before           time.Time
	}{
		{"contacts", `day < $1::date`, year},
		{"device_tallies", `at < $1`, now.Add(-limits.Age())},
		{"imports", `applied_at is null and uploaded_at < $1`, now.AddDate(0, 0, -1)},
		{"imports", `applied_at < $1`, year},
		{"exporters", `last_seen_at < $1`, year},
		// Forged MACs would otherwise pile up.
		{"macs", `noted_at < $1 and coalesce(shared_until < $1, true) and not exists (select from devices d where d.mac = macs.mac and d.mac <> '')`, now.AddDate(0, 0, -30)},
	} {
		// Short transactions that wait for no row keep a long backlog out of everything else's way.
		const atOnce = 10_000
		for deleted := int64(atOnce); deleted == atOnce; {
			result, err := s.pool.Exec(ctx, `delete from `+old.table+` where ctid = any(array(
				select ctid from `+old.table+` where `+old.condition+` limit $2 for update skip locked))`, planAnew, old.before, atOnce)
			if err != nil {
				return failed("forget old "+old.table, err)
			}
			deleted = result.RowsAffected()
		}
	}
	// On a busy site a week of keys would outgrow the flows. Those of a gateway's last hour of sending stay, since it may yet retry one.
	_, err := s.pool.Exec(ctx, `
		delete from idempotency_keys k using retention, (select gateway_id, max(created_at) as latest from idempotency_keys group by 1) g
		where k.gateway_id = g.gateway_id and created_at <= deleted_to and created_at < latest - interval '1 hour'`)
	return failed("forget the keys of deleted flows", err)
}
