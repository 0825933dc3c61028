package store

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
)

// Origin is the scored batch that a detection came from.
type Origin struct {
	GatewayID int64
	// ModelID is nil for what no model found.
	ModelID    *int64
	Sequence   int64
	ReceivedAt time.Time
	// Archived marks flows from old logs, loaded to learn from.
	Archived bool
	Flows    *flow.Batch
	// Excerpt packs what the model saw of a flow. It is nil for a detector that gives no probability.
	Excerpt func(row int) []byte
	// Explain, if set, gives a detection's Detail. That is costly, and an alert needs it only for a flow that it keeps a copy of.
	Explain func(row int) string
}

// Detection is one flow that was taken for an attack.
type Detection struct {
	Origin              *Origin
	Row                 int
	Class               string
	Source, Destination string
	// Attack is the flow's attack probability, or 0 from a detector that gives none.
	Attack float32
	// Side, if set, says which end the alert is about; otherwise grouping decides.
	Side Side
	// Detail says what was unusual. An alert shows the latest that it was given.
	Detail string
}

// AlertGrowth adds detections to the open alert with a key, opening it if there is none.
type AlertGrowth struct {
	AlertKey
	// Was is what queueOpenAlerts read of the alert, or nil if there is none.
	Was *Alert
	// Peers is its whole list after.
	Peers      []string
	Detections []Detection
	// Impact is how much harm the class can do, from 0 to 1.
	Impact float32
}

// Had is the number of flows that the alert had before.
func (g *AlertGrowth) Had() int64 {
	if g.Was == nil {
		return 0
	}
	return g.Was.Flows
}

// peakBefore is 0 unless a model has given one of the alert's flows a probability.
func (g *AlertGrowth) peakBefore() float32 {
	if g.Was == nil || g.Was.Peak == nil {
		return 0
	}
	return *g.Was.Peak
}

// queueOpenAlerts locks alerts against other writers, and reads the suppressions and the open alerts at either end of any detection.
func queueOpenAlerts(batch *pgx.Batch, detections []Detection, open *[]Alert, suppressions *[]Suppression) {
	addresses := make(map[string]bool, min(len(detections), 1024))
	for _, detection := range detections {
		addresses[detection.Source], addresses[detection.Destination] = true, true
	}
	batch.Queue(takeLock, alertsLock)
	batch.Queue(`select id, class, source, destination from suppressions where expires_at > now() union all ` + acceptedScopes + ` order by id`).Query(into(suppressions))
	batch.Queue(`
		select id, device, class, side, peers, `+alertFlows+`, peak, last_seen_at, archived
		from `+withProgress+` where closed_at is null and (device = any($1) or peers[1] = any($1))`,
		slices.Collect(maps.Keys(addresses))).Query(func(rows pgx.Rows) (err error) {
		*open, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (a Alert, err error) {
			err = row.Scan(&a.ID, &a.Device, &a.Class, (*string)(&a.Side), &a.Peers, &a.Flows, &a.Peak, &a.LastSeenAt, &a.Archived)
			return a, err
		})
		return err
	})
}

// growthRow has the types of the rows that open and grow alerts.
const (
	growthRow = "text text text text[] bigint real bigint bigint timestamptz timestamptz timestamptz text real boolean"
	growths   = `($rows) g (device, class, side, peers, flows, peak, gateway_id, model_id, at, first_event_at, last_event_at, detail, impact, archived)`
	// ofOpenAlert joins rows that name a key to the alert.
	ofOpenAlert = ` join alerts using (device, class, side) where closed_at is null`
)

// An insert that falls back on an update would run the costly triggers of both.
var (
	openAlerts = forRows(`
		insert into alerts (device, class, side, peers, flows, peak, gateway_id, model_id, first_seen_at, last_seen_at, first_event_at, last_event_at, detail, impact, archived)
		select device, class, side, peers, flows, nullif(peak, 0), gateway_id, model_id, at, at, first_event_at, last_event_at, detail, impact, archived
		from `+growths, growthRow)
	growAlerts = forRows(`
		update alerts a set peers = g.peers, flows = g.flows, peak = greatest(a.peak, nullif(g.peak, 0)), last_seen_at = greatest(last_seen_at, at),
			detail = coalesce(nullif(g.detail, ''), a.detail), archived = a.archived and g.archived,
			first_event_at = least(a.first_event_at, g.first_event_at), last_event_at = greatest(a.last_event_at, g.last_event_at)
		from `+growths+` where (a.device, a.class, a.side) = (g.device, g.class, g.side) and closed_at is null`, growthRow)
	noteProgress = forRows(`
		insert into alert_progress as p $rows on conflict (alert_id) do update set reached_flows = excluded.reached_flows,
			latest_seen_at = greatest(p.latest_seen_at, excluded.latest_seen_at),
			earliest_event_at = least(p.earliest_event_at, excluded.earliest_event_at), latest_event_at = greatest(p.latest_event_at, excluded.latest_event_at)`,
		"bigint bigint timestamptz timestamptz timestamptz")
	insertAlertFlows = forRows(`insert into alert_flows $rows`, "bigint bigint bigint timestamptz integer[]")
	insertFirstFlows = forRows(`
		insert into alert_flows select id, f.gateway_id, sequence, at, places from ($rows) f (device, class, side, gateway_id, sequence, at, places)`+ofOpenAlert,
		"text text text bigint bigint timestamptz integer[]")
	insertEvidence = forRows(`
		insert into alert_evidence select id, e.gateway_id, at, sequences, attack, data
		from ($rows) e (device, class, side, gateway_id, at, sequences, attack, data)`+ofOpenAlert,
		"text text text bigint timestamptz bigint[] real[] bytea")
)

func queueGrowths(batch *pgx.Batch, growths []AlertGrowth) {
	var opened, grown, progressed, firstFlows, flows, evidence rowValues
	for i := range growths {
		g := &growths[i]
		switch gain := g.sumUp(); {
		case g.Was == nil:
			g.addTo(&opened, gain)
		case g.onlyProgresses(gain):
			progressed.add(g.Was.ID, gain.flows, gain.at, gain.firstEvent, gain.lastEvent)
		default:
			g.addTo(&grown, gain)
		}
		for origin, rows := range byOrigin(g.Detections) {
			if g.Was == nil {
				firstFlows.add(g.Device, g.Class, g.Side, origin.GatewayID, origin.Sequence, origin.ReceivedAt, rows)
			} else {
				flows.add(g.Was.ID, origin.GatewayID, origin.Sequence, origin.ReceivedAt, rows)
			}
		}
		g.addEvidence(&evidence)
	}
	openAlerts.queue(batch, opened)
	growAlerts.queue(batch, grown)
	noteProgress.queue(batch, progressed)
	insertFirstFlows.queue(batch, firstFlows)
	insertAlertFlows.queue(batch, flows)
	insertEvidence.queue(batch, evidence)
	for _, g := range growths {
		g.queueUnlistedVictims(batch)
		g.queueExcerpts(batch)
	}
}

// alertGain sums up a growth's detections. flows counts the earlier ones too.
type alertGain struct {
	flows                 int64
	peak                  float32
	at                    time.Time
	firstEvent, lastEvent *time.Time
	detail                string
	archived              bool
}

func (g *AlertGrowth) sumUp() alertGain {
	first := g.Detections[0]
	gain := alertGain{flows: g.Had() + int64(len(g.Detections)), at: first.Origin.ReceivedAt, archived: true}
	earliest, latest := math.Inf(1), math.Inf(-1)
	for _, detection := range g.Detections {
		gain.peak, gain.detail = max(gain.peak, detection.Attack), cmp.Or(detection.Detail, gain.detail)
		gain.archived = gain.archived && detection.Origin.Archived
		if at := detection.Origin.Flows.WithRole(flow.Time).Number(detection.Row); !math.IsNaN(at) {
			earliest, latest = min(earliest, at), max(latest, at)
		}
	}
	if gain.detail == "" && first.Origin.Explain != nil && g.Had() < EvidenceFlows {
		gain.detail = first.Origin.Explain(first.Row)
	}
	gain.firstEvent, gain.lastEvent = EventTime(earliest), EventTime(latest)
	return gain
}

// onlyProgresses reports whether alert_progress can hold all that changes, and the alert's own row stays right to the second.
func (g *AlertGrowth) onlyProgresses(gain alertGain) bool {
	return g.Had() >= EvidenceFlows && gain.at.Unix() <= g.Was.LastSeenAt.Unix() &&
		len(g.Peers) == len(g.Was.Peers) && gain.peak <= g.peakBefore() && gain.detail == "" && (gain.archived || !g.Was.Archived)
}

func (g *AlertGrowth) addTo(rows *rowValues, gain alertGain) {
	origin := g.Detections[0].Origin
	rows.add(g.Device, g.Class, g.Side, orEmpty(g.Peers), gain.flows, gain.peak, origin.GatewayID, origin.ModelID, gain.at,
		gain.firstEvent, gain.lastEvent, gain.detail, g.Impact, gain.archived)
}

// byOrigin gives each run of detections from one batch, as their rows in it.
func byOrigin(detections []Detection) iter.Seq2[*Origin, []int32] {
	return func(yield func(*Origin, []int32) bool) {
		for rest := detections; len(rest) > 0; {
			origin, rows := rest[0].Origin, make([]int32, 0, min(len(rest), 16))
			for ; len(rest) > 0 && rest[0].Origin == origin; rest = rest[1:] {
				rows = append(rows, int32(rest[0].Row))
			}
			if !yield(origin, rows) {
				return
			}
		}
	}
}
