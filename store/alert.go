package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Side says what an alert's device is to the alert.
type Side string

// A sensor is a gateway, or an exporter behind one, that has gone quiet.
const (
	Source Side = "source"
	Victim Side = "victim"
	Sensor Side = "sensor"
)

// Severity is a band of alerts' scores.
type Severity string

// Severities lists them from the lowest.
var Severities = []Severity{"low", "medium", "high", "critical"}

// Verdict is what an analyst decided an alert was. It is empty until then.
type Verdict string

// The verdicts.
const (
	TrueAttack    Verdict = "true_attack"
	FalsePositive Verdict = "false_positive"
	Authorised    Verdict = "authorised"
)

// AlertKey identifies an open alert, across all gateways.
type AlertKey struct {
	Device string `json:"device" doc:"An address, or the gateway's name for flows that have none."`
	Class  string `json:"class"`
	Side   Side   `json:"side" enum:"source,victim,sensor"`
}

// Alert is a run of attack flows on one device, or a silent sensor.
type Alert struct {
	ID int64 `json:"id"`
	AlertKey
	Peers          []string   `json:"peers" doc:"The first addresses at the other end."`
	Concerns       *Concerned `json:"concerns" doc:"The most critical device at either end; null when neither is on the site."`
	Flows          int64      `json:"flows"`
	Peak           *float32   `json:"p_attack" doc:"The highest attack probability among its flows."`
	Detail         string     `json:"detail" doc:"What happened in words, where the class does not say it."`
	GatewayID      int64      `json:"gateway_id" doc:"0 for an alert about the server's disk."`
	Gateway        string     `json:"gateway"`
	ModelID        *int64     `json:"model_id"`
	FirstSeenAt    time.Time  `json:"first_seen_at" doc:"By the server's clock."`
	LastSeenAt     time.Time  `json:"last_seen_at"`
	FirstEventAt   *time.Time `json:"first_event_at" doc:"By the sensor's clock."`
	LastEventAt    *time.Time `json:"last_event_at"`
	Archived       bool       `json:"archived" doc:"Whether all its flows came from archived logs."`
	ClosedAt       *time.Time `json:"closed_at"`
	ClosedBy       string     `json:"closed_by" doc:"Empty if it closed by itself."`
	Verdict        Verdict    `json:"verdict"`
	VerdictClass   string     `json:"verdict_class" doc:"The class of a true attack."`
	AcknowledgedAt *time.Time `json:"acknowledged_at"`
	Assignee       string     `json:"assignee"`
	Severity       Severity   `json:"severity" enum:"low,medium,high,critical"`
	Score          int        `json:"score" doc:"From 0 to 100: confidence, the class's impact and the device's criticality together."`
	Version        int64      `json:"version" doc:"Rises when someone changes the alert."`
}

// An alert's own row may be up to a second behind in these columns. See alert_progress.
const (
	withProgress  = `alerts left join alert_progress on alert_id = alerts.id`
	alertFlows    = `greatest(flows, reached_flows) as flows`
	alertLastSeen = `greatest(last_seen_at, latest_seen_at) as last_seen_at`
)

const selectAlerts = `
	select id, device, class, side, peers, ` + alertFlows + `, peak, detail, coalesce(gateway_id, 0) as gateway_id, model_id, first_seen_at, ` + alertLastSeen + `,
		least(first_event_at, earliest_event_at) as first_event_at, greatest(last_event_at, latest_event_at) as last_event_at,
		archived, closed_at, closed_by, verdict, verdict_class, acknowledged_at, assignee,
		score, severity(score), version, ` + alertGateway + `, ` + selectConcerned + `
	from ` + withProgress

// AlertPlace is where an alert stands in the queue, which runs from the highest score and then the highest id.
type AlertPlace struct {
	Score int
	ID    int64
}

// Alerts lists up to limit alerts after a place, most severe first or, with byAge, newest first.
func (s *Store) Alerts(ctx context.Context, f AlertFilter, byAge bool, after AlertPlace, limit int) ([]Alert, error) {
	where, args := f.sql(pgx.NamedArgs{"score": after.Score, "id": after.ID, "limit": limit})
	list := func(from, score, id string) ([]Alert, error) {
		later, order := ` (`+score+`, id) < (@score, @id)`, ` order by `+score+` desc, id desc`
		if byAge {
			later, order = ` `+id+` < @id`, ` order by `+id+` desc`
		}
		from = strings.ReplaceAll(from, "{next}", later+order)
		return many[Alert](ctx, s.pool, "list alerts",
			selectAlerts+` where id = any(array(select id from `+from+where+` and`+later+order+` limit @limit))`+order, planAnew, args)
	}
	if f.Search == "" && (!byAge || cmp.Or(f.Ward, f.Class, f.Assignee, string(f.Verdict), string(f.Severity)) == "") {
		return list(`alerts`, `score`, `id`)
	}
	// The index that gives the order lacks this filter's columns. If many alerts match, the next few thousand fill the page.
	if page, err := list(`(select * from alerts where {next} limit 4000) alerts`, `score`, `id`); err != nil || len(page) == limit {
		return page, err
	}
	// If few do, reading the whole table is several times quicker than following the index, which adding 0 keeps the planner from.
	return list(`alerts`, `score + 0`, `id + 0`)
}

// LatestAlerts lists the open alerts that were active most recently.
func (s *Store) LatestAlerts(ctx context.Context, limit int) ([]Alert, error) {
	return many[Alert](ctx, s.pool, "list the latest alerts",
		selectAlerts+` where closed_at is null order by active_minute desc, last_seen_at desc, id desc limit $1`, limit)
}

// CountAlerts counts the alerts that match.
func (s *Store) CountAlerts(ctx context.Context, f AlertFilter) (n int64, err error) {
	where, args := f.sql(pgx.NamedArgs{})
	err = s.pool.QueryRow(ctx, `select count(*) from alerts`+where, planAnew, args).Scan(&n)
	return n, failed("count alerts", err)
}

// AlertsVersion returns a number that no alert's version exceeds yet, and that every later change will.
// Versions commit in order, under a lock. Their sequence would not do, since it counts an action that has yet to commit.
func (s *Store) AlertsVersion(ctx context.Context) (version int64, err error) {
	err = s.pool.QueryRow(ctx, `select coalesce(max(version), 0) from alerts`).Scan(&version)
	return version, failed("read the alerts' version", err)
}

// Alert returns one alert.
func (s *Store) Alert(ctx context.Context, id int64) (Alert, error) {
	return one[Alert](ctx, s.pool, "find the alert", selectAlerts+` where id = $1`, id)
}
