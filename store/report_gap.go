package store

import (
	"context"
	"time"
)

// Gap is a time in which no flow of a gateway was stored.
type Gap struct {
	Gateway string    `json:"gateway"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

// Service of a gateway runs from its first token until the last is revoked. A token that merely expired leaves a gap.
const inService = `
	select id, name, tstzrange(created_at, greatest(created_at, coalesce((
		select case when not bool_or(` + tokenValid + `) and (array_agg(revoked_at order by id desc))[1] is not null then max(revoked_at) end
		from tokens where tokens.name = gateways.name and role in ('gateway', 'admin')), now()))) as service
	from gateways`

// Gaps gives the longest first. Counts end up by the hour, so a gap is made of the hours of the UTC clock that have none:
// it is then the same whenever it is asked for. One of less than an hour in all is left out, and the rest are cut to the period.
func (p Past) Gaps(ctx context.Context, each func(Gap) error) error {
	return stream(ctx, p, `
		with hours as (
			select distinct gateway_id, date_bin('1 hour', at, 'epoch') as hour, greatest(span, 3600) as seconds from counted_flows
			where at >= @from::timestamptz - interval '26 hours' and at < @to::timestamptz + interval '2 hours' and flows > 0),
		covered as (select gateway_id as id, range_agg(tstzrange(hour, hour + seconds * interval '1 second')) as covered from hours group by 1)
		select name as gateway, lower(cut) as "from", upper(cut) as "to"
		from (`+inService+`) g left join covered using (id),
			unnest(multirange(service * tstzrange(@from::timestamptz - interval '2 hours', @to::timestamptz + interval '2 hours')) - coalesce(covered, '{}')) gap,
			lateral (select gap * tstzrange(@from, @to) as cut) c
		where upper(gap) - lower(gap) >= interval '1 hour' and not isempty(cut) order by upper(cut) - lower(cut) desc, lower(cut), name`, each)
}

// Watch is how long a gateway was in service in a period.
type Watch struct {
	Gateway string  `json:"gateway"`
	Seconds float64 `json:"seconds_in_service"`
}

// Watches lists the gateways that were in service at some time in the period, by name.
func (p Past) Watches(ctx context.Context) ([]Watch, error) {
	return many[Watch](ctx, p.tx, "list the gateways in service", `
		select name as gateway, extract(epoch from upper(cut) - lower(cut))::float8 as seconds
		from (`+inService+`) g, lateral (select service * tstzrange(@from, @to) as cut) c where not isempty(cut) order by lower(name)`, p.args)
}

// Silence is an alert about a gateway, sensor or exporter that had gone quiet.
type Silence struct {
	AlertID  int64      `json:"alert_id"`
	Device   string     `json:"sensor"`
	Class    string     `json:"class"`
	Since    time.Time  `json:"since" doc:"When it was last heard."`
	ClosedAt *time.Time `json:"closed_at" doc:"Null if the alert was open at the period's end."`
	ClosedBy string     `json:"closed_by" doc:"Empty if it closed by itself. If a person closed it, the silence may have gone on."`
}

// Silences gives those of some classes that touch the period, oldest first.
func (p Past) Silences(ctx context.Context, classes []string, each func(Silence) error) error {
	p.args["classes"] = classes
	return stream(ctx, p, `
		select id as alert_id, device, class, since, closed_at, closed_by from (`+alertsAtEnd+`) a, coalesce(last_event_at, first_seen_at) since
		where side = 'sensor' and class = any(@classes) and since < @to and coalesce(closed_at > @from, true) order by since, id`, each)
}
