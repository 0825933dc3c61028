package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
)

// Delivery is everything that one request leaves in the database.
type Delivery struct {
	Sender
	// Sequence is the position that the batch was scored at. AssumedStamp is that position's, if it was remembered and not read.
	Sequence     int64
	AssumedStamp string
	ReceivedAt   time.Time
	Block        Block
	Tallies      FreshTallies

	// Archived marks flows from old logs, and Hours has the hours since 1970 that they fall in.
	Archived bool
	Hours    []int32

	BodyHash, Reply []byte

	// Layout is nil when it is known to be that of the gateway's last batch.
	Layout *Layout

	NewestEventAt     *time.Time
	Skipped, Rejected int
	Problems          []RecentProblem

	// Detections are the flows that go into alerts.
	Detections []Detection
	// InternetScans go into the daily summary instead.
	InternetScans []InternetScan
}

// Layout is what a gateway's flows hold, and the model that they went to.
type Layout struct {
	Format          flow.Format
	Fields, Missing []string
	// ModelID is 0 when none fitted.
	ModelID int64
}

// Origin describes the delivery's flows, for the detections of a model or, with nil, of a rule.
func (d *Delivery) Origin(modelID *int64, flows *flow.Batch) *Origin {
	return &Origin{GatewayID: d.GatewayID, ModelID: modelID, Sequence: d.Sequence, ReceivedAt: d.ReceivedAt, Archived: d.Archived, Flows: flows}
}

// Grouper turns detections into changes to alerts, given the open alerts that they might join.
type Grouper func(open []Alert, detections []Detection) []AlertGrowth

// Commit stores deliveries from distinct gateways in one transaction. It gives ErrBehind if any was scored at a position
// that is not its gateway's, as when another server took a batch meanwhile, and ErrDuplicate if any has a key that was used.
func (s *Store) Commit(ctx context.Context, deliveries []*Delivery, group Grouper) error {
	conn, err := s.commits.Acquire(ctx)
	if err != nil {
		return failed("store flows", err)
	}
	defer conn.Release()
	if err := commit(ctx, conn.Conn(), deliveries, group); err != nil {
		// If this fails too, the pool discards the connection, which rolls the transaction back.
		_, _ = conn.Exec(ctx, `rollback`)
		return failed("store flows", err)
	}
	for _, d := range deliveries {
		if d.Block.flows > 0 {
			// PostgreSQL keeps microseconds.
			s.recent.add(packedBlock{FlowPlace{d.ReceivedAt.Truncate(time.Microsecond), d.GatewayID, d.Sequence}, d.Archived, d.Block.data, d.Block.scores})
		}
	}
	return nil
}

// commit takes one round trip, or two if there are alerts to read.
func commit(ctx context.Context, conn *pgx.Conn, deliveries []*Delivery, group Grouper) error {
	// Every server locks gateways in this order.
	slices.SortFunc(deliveries, func(a, b *Delivery) int { return cmp.Compare(a.GatewayID, b.GatewayID) })
	var rows deliveryRows
	var detections []Detection
	for _, d := range deliveries {
		d.addAdvance(&rows.gateways)
		detections = append(detections, d.Detections...)
	}
	batch := &pgx.Batch{}
	batch.Queue(`begin`)
	advanceGateways.queue(batch, rows.gateways)
	for _, d := range deliveries {
		d.queue(batch, &rows)
	}
	insertKeys.queue(batch, rows.keys)
	insertBlocks.queue(batch, rows.blocks)
	insertFreshTallies.queue(batch, rows.tallies)

	if len(detections) > 0 {
		var open []Alert
		var suppressions []Suppression
		queueOpenAlerts(batch, detections, &open, &suppressions)
		if err := conn.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		batch = &pgx.Batch{}
		queueGrowths(batch, group(open, suppress(batch, suppressions, detections)))
	}
	batch.Queue(`commit`)
	return conn.SendBatch(ctx, batch).Close()
}

// deliveryRows gathers the rows that nearly every delivery has.
type deliveryRows struct{ gateways, keys, blocks, tallies rowValues }

var (
	insertKeys   = forRows(`insert into idempotency_keys $rows`, "bigint text bytea bytea timestamptz")
	insertBlocks = forRows(`insert into flow_blocks $rows`, "bigint bigint timestamptz integer boolean integer[] bytea bytea boolean timestamptz timestamptz")
)

func (d *Delivery) queue(batch *pgx.Batch, rows *deliveryRows) {
	if d.Key != "" {
		rows.keys.add(d.GatewayID, d.Key, d.BodyHash, d.Reply, d.ReceivedAt)
	}
	if d.Block.flows == 0 || d.Skipped+d.Rejected > 0 {
		batch.Queue(`
			update gateways set last_seen_at = case when $6 then last_seen_at else $2 end,
				skipped = skipped + $3, rejected = rejected + $4, problems = `+withProblems("$5")+`
			where id = $1`, d.GatewayID, d.ReceivedAt, d.Skipped, d.Rejected, d.Problems, d.Archived)
	}
	if d.Block.flows == 0 {
		return
	}
	if d.Archived {
		d.queueArchived(batch)
	}
	if l := d.Layout; l != nil && !d.Archived {
		batch.Queue(`update gateways set format = $2, fields = $3, model_id = nullif($4::bigint, 0), missing_fields = $5 where id = $1`,
			d.GatewayID, l.Format, l.Fields, l.ModelID, orEmpty(l.Missing))
	}
	rows.blocks.add(d.GatewayID, d.Sequence, d.ReceivedAt, d.Block.flows, d.Block.labelsTrusted, d.Block.devices, d.Block.data, d.Block.scores,
		d.Archived, d.Block.firstEvent, d.Block.lastEvent)
	if t := d.Tallies; t.flows > 0 {
		rows.tallies.add(d.ReceivedAt, d.GatewayID, t.flows, t.counts, t.devices)
	}
	d.queueInternetScans(batch)
}

// ForgetOldKeys drops the idempotency keys that a gateway used more than keep before its latest flows.
// Counting from those, not from now, lets a gateway that was cut off for months still retry safely.
func (s *Store) ForgetOldKeys(ctx context.Context, keep time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		delete from idempotency_keys k using gateways g where g.id = k.gateway_id and k.created_at < g.last_flow_at - $1::interval`, keep)
	return failed("forget old idempotency keys", err)
}
