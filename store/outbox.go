package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// outboxPage is how many changes one transaction shares out, which bounds the memory that a storm takes.
const outboxPage = 5000

// AlertChange is a row of the outbox, with all that a notification may say of its alert.
// It has no detail, note or evidence, since those can hold patient data.
type AlertChange struct {
	AlertID  int64
	At       time.Time
	Event    string
	Score    int
	Severity Severity
	// Previous is the severity before an escalation.
	Previous Severity
	// Reach is the severity that a channel must take to hear of the change.
	Reach   Severity
	Verdict Verdict
	AlertKey
	// Peer is the other end, if there is only one.
	Peer        string
	Flows       int64
	Gateway     string
	FirstSeenAt time.Time
	// Concerned is the address of the device that the rest describe, or empty.
	Concerned                  string
	DeviceID                   int64
	Name, AssetTag, Type, Ward string
	Criticality                Criticality
}

// Share is a channel's part in emptying the outbox.
type Share struct {
	ID          int64
	MinSeverity Severity
	PerMinute   int
	// MinuteEndsAt and Minute are the rate limit's state, and nil between minutes.
	MinuteEndsAt *time.Time
	Minute       json.RawMessage
	// Messages join the channel's queue.
	Messages []json.RawMessage `db:"-"`
}

// ShareOut takes the oldest changes from the outbox, has share fill in each channel's Share, and stores those, all or nothing.
// share is also given a time before which no change is left. ShareOut reports whether there was anything to do.
func (s *Store) ShareOut(ctx context.Context, share func(s *Share, changes []AlertChange, upTo time.Time) error) (worked bool, err error) {
	var upTo time.Time
	err = s.pool.QueryRow(ctx,
		`select exists (select from alert_changes) or exists (select from channels where not paused and minute_ends_at <= now()), now()`).Scan(&worked, &upTo)
	if err != nil || !worked {
		return false, failed("look in the outbox", err)
	}
	return true, failed("share out notifications", s.locked(ctx, outboxLock, func(tx pgx.Tx) error {
		changes, err := takeChanges(ctx, tx)
		if err != nil {
			return err
		}
		if len(changes) == outboxPage {
			upTo = changes[outboxPage-1].At
		}
		shares, err := many[Share](ctx, tx, "read the channels",
			`select id, min_severity::text, per_minute, minute_ends_at, minute from channels where not paused order by id for key share`)
		if err != nil {
			return err
		}
		var batch pgx.Batch
		for _, channel := range shares {
			if err := share(&channel, changes, upTo); err != nil {
				return err
			}
			batch.Queue(`update channels set minute_ends_at = $2, minute = $3 where id = $1`, channel.ID, channel.MinuteEndsAt, channel.Minute)
			batch.Queue(`insert into notifications (channel_id, message) select $1, unnest($2::jsonb[])`, channel.ID, channel.Messages)
		}
		return tx.SendBatch(ctx, &batch).Close()
	}))
}

func takeChanges(ctx context.Context, tx pgx.Tx) ([]AlertChange, error) {
	return many[AlertChange](ctx, tx, "empty the outbox", `
		with taken as (delete from alert_changes where id = any(array(select id from alert_changes order by id limit $1)) returning *)
		select taken.alert_id, at, event, taken.score, severity(taken.score), coalesce(previous::text, '') as previous, reach::text, taken.verdict,
			device, class, side, case when cardinality(peers) = 1 then peers[1] else '' end as peer, `+alertFlows+`, a.first_seen_at,
			`+alertGateway+`, concerned, a.ward, a.criticality, coalesce(d.id, 0) as device_id,
			coalesce(d.name, '') as name, coalesce(d.asset_tag, '') as asset_tag, coalesce(d.type, '') as type
		from taken left join alert_progress using (alert_id) join alerts a on a.id = alert_id left join devices d on d.id = a.device_id
		order by taken.id`, planAnew, outboxPage)
}
