package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
)

// GatewayStatus is what is known about one sender of flows.
type GatewayStatus struct {
	ID             int64           `json:"id"`
	Name           string          `json:"name"`
	CreatedAt      time.Time       `json:"created_at"`
	Accepted       int64           `json:"accepted"`
	Skipped        int64           `json:"skipped" doc:"Records that are not flows."`
	Rejected       int64           `json:"rejected" doc:"Records that could not be read."`
	Refused        int64           `json:"refused" doc:"Whole requests that were turned away for their content."`
	Problems       []RecentProblem `json:"problems" doc:"The latest causes of rejections and refusals, newest first."`
	LastSeenAt     *time.Time      `json:"last_seen_at" doc:"The last batch or heartbeat."`
	LastFlowAt     *time.Time      `json:"last_flow_at"`
	NewestEventAt  *time.Time      `json:"newest_event_at" doc:"The latest time in the last batch, by the sensor's clock."`
	ClockSkew      *float64        `json:"clock_skew_seconds" doc:"How far the gateway's clock is ahead. Without heartbeats it is judged by flows' times, and includes their delay."`
	Rate           float64         `json:"flows_per_second" doc:"Over the last minute."`
	Format         flow.Format     `json:"format"`
	Fields         []string        `json:"fields" doc:"The fields of the last batch."`
	ModelID        *int64          `json:"model_id" doc:"The model that scored the last batch."`
	ModelName      *string         `json:"model_name"`
	MissingFields  []string        `json:"missing_fields" doc:"What the last batch lacked, when no active model fitted it."`
	Learning       Progress        `json:"learning"`
	SilenceSeconds int             `json:"silence_seconds" doc:"How long it may be silent before an alert; 0 is for ever."`
	Silent         bool            `json:"silent"`
	Retired        bool            `json:"retired" doc:"Whether all its tokens are revoked."`
	HeartbeatAt    *time.Time      `json:"heartbeat_at"`
	SpooledBytes   int64           `json:"spooled_bytes"`
	DroppedFlows   int64           `json:"dropped_flows" doc:"Flows that the forwarder dropped because its spool was full."`
	DroppedAt      *time.Time      `json:"dropped_at"`
	Exporters      []Exporter      `json:"exporters"`
}

// RecentProblem is an example of something that a gateway sent and that could not be used.
type RecentProblem struct {
	flow.Problem
	At time.Time `json:"at"`
}

// Exporter is a NetFlow or IPFIX source behind a forwarder.
type Exporter struct {
	Address    string    `json:"address"`
	LastSeenAt time.Time `json:"last_seen_at"`
	Silent     bool      `json:"silent"`
}

// RecentProblems is how many example problems a gateway keeps.
const RecentProblems = 10

// withProblems is the SQL for a gateway's problems with those of a parameter put first.
func withProblems(parameter string) string {
	return `jsonb_path_query_array(` + parameter + `::jsonb || problems, '$[0 to 9]')`
}

const gatewayStatuses = gatewayColumns + `, coalesce(recent.flows, 0) / 60.0::float8 as rate` + fromGateways + `
	left join (select gateway_id, sum(flows) as flows from counted_flows where at > now() - interval '1 minute' group by 1) recent on gateway_id = g.id`

const fromGateways = ` from gateways g left join models m on m.id = model_id`

const gatewayColumns = `
	select g.id, g.name, created_at, accepted, skipped, rejected, refused, problems, last_seen_at, last_flow_at, newest_event_at,
		-- Times in 1970 have no date, or count from a capture's start: they say nothing of a clock.
		coalesce(clock_skew, case when newest_event_at >= '1971-01-01' then extract(epoch from newest_event_at - last_flow_at) end) as clock_skew,
		format, fields, model_id, m.name as model_name, missing_fields, silence_seconds,
		json_build_object('state', ` + learningState + `, 'percent', ` + learningPercent + `) as learning,
		coalesce(now() - last_seen_at > nullif(silence_seconds, 0) * interval '1 second', false) as silent,
		not exists (select from tokens where tokens.name = g.name and role in ('gateway', 'admin') and (` + tokenValid + ` or ` + tokenWanted + `)) as retired,
		heartbeat_at, spooled_bytes, dropped_flows, dropped_at,
		coalesce((
			select json_agg(json_build_object('address', address, 'last_seen_at', e.last_seen_at,
				'silent', silence_seconds > 0 and heartbeat_at - e.last_seen_at > silence_seconds * interval '1 second') order by address)
			from exporters e where gateway_id = g.id), '[]') as exporters`

// Gateways lists all gateways by name.
func (s *Store) Gateways(ctx context.Context) ([]GatewayStatus, error) {
	return many[GatewayStatus](ctx, s.pool, "list gateways", gatewayStatuses+` order by lower(g.name)`)
}

// GatewayPulses is Gateways without Rate. It reads no tallies, so it is the one to use unless the rates are shown.
func (s *Store) GatewayPulses(ctx context.Context) ([]GatewayStatus, error) {
	return many[GatewayStatus](ctx, s.pool, "list gateways", gatewayColumns+fromGateways+` order by lower(g.name)`)
}

// Gateway describes one gateway.
func (s *Store) Gateway(ctx context.Context, id int64) (GatewayStatus, error) {
	return one[GatewayStatus](ctx, s.pool, "find the gateway", gatewayStatuses+` where g.id = $1`, id)
}

// GatewayID returns the id of the gateway with a name, listing it if it is new.
func (s *Store) GatewayID(ctx context.Context, name string) (id int64, err error) {
	err = s.pool.QueryRow(ctx,
		`insert into gateways (name) values ($1) on conflict (name) do update set refused = gateways.refused returning id`, name).Scan(&id)
	return id, failed("find the gateway", err)
}

// SetGatewaySilence sets how many seconds a gateway may be silent.
func (s *Store) SetGatewaySilence(ctx context.Context, id int64, seconds int) error {
	return s.audited(ctx, "gateway.change", `
		update gateways set silence_seconds = $2 where id = $1
		returning `+named("gateway")+` as target,
			format('seconds of silence allowed: %s to %s', (select silence_seconds from gateways where id = $1), silence_seconds) as detail`, id, seconds)
}

// RecordRefusal notes that a whole request was turned away.
func (s *Store) RecordRefusal(ctx context.Context, id int64, problem RecentProblem) error {
	return s.change(ctx, "record the refusal",
		`update gateways set refused = refused + 1, problems = `+withProblems("$2")+` where id = $1`, id, []RecentProblem{problem})
}

// Heartbeat is a forwarder's report, with its times on the server's clock.
type Heartbeat struct {
	At           time.Time
	ClockSkew    time.Duration
	SpooledBytes int64
	DroppedFlows int64
	Exporters    []Exporter
}

// RecordHeartbeat stores a forwarder's report. Exporters that it leaves out stay, since it may have restarted.
func (s *Store) RecordHeartbeat(ctx context.Context, id int64, beat Heartbeat) error {
	var batch pgx.Batch
	batch.Queue(`
		update gateways set last_seen_at = $2, heartbeat_at = $2, clock_skew = $3, spooled_bytes = $4, dropped_flows = $5::bigint,
			dropped_at = case when $5::bigint = 0 then null when $5 <> dropped_flows then $2 else dropped_at end
		where id = $1`, id, beat.At, beat.ClockSkew.Seconds(), beat.SpooledBytes, beat.DroppedFlows)
	for _, exporter := range beat.Exporters {
		batch.Queue(`
			insert into exporters values ($1, $2, $3)
			on conflict (gateway_id, address) do update set last_seen_at = greatest(exporters.last_seen_at, $3)`,
			id, exporter.Address, exporter.LastSeenAt)
	}
	return failed("record the heartbeat", s.pool.SendBatch(ctx, &batch).Close())
}
