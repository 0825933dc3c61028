package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Inventory is a transaction that alone may change devices. Open alerts follow its changes before ChangeInventory returns.
// Its writes are sent together, before the next read or the commit, which gives their error.
type Inventory struct {
	tx      pgx.Tx
	writes  *pgx.Batch
	recent  *recentBlocks
	changed []int64
	// merged has, for each device that was merged away, its id and its heir's.
	merged [][2]int64
	// spare has ids for new devices, of which added have been used.
	spare []int64
	added int
}

// ChangeInventory runs work in one transaction.
func (s *Store) ChangeInventory(ctx context.Context, work func(*Inventory) error) error {
	var unlinked bool
	err := s.locked(ctx, devicesLock, func(tx pgx.Tx) error {
		v := &Inventory{tx: tx, writes: &pgx.Batch{}, recent: &s.recent}
		if err := work(v); err != nil {
			return err
		}
		if err := v.flush(ctx); err != nil || len(v.changed) == 0 {
			return err
		}
		// Ingest waits for this lock, so it comes last.
		v.writes.Queue(takeLock, alertsLock)
		for _, pair := range v.merged {
			v.writes.Queue(`
				update alerts set device_ids = array_replace(device_ids, $1, $2), device_id = case when device_id = $1 then $2 else device_id end
				where device_ids @> array[$1::bigint]`, pair[0], pair[1])
		}
		queueNoteDevices(v.writes, v.changed)
		queueRelink(v.writes, &unlinked)
		return v.flush(ctx)
	})
	s.finishRelinking(ctx, unlinked)
	return failed("change devices", err)
}

// Record adds an event to the audit log, with the transaction's changes.
func (v *Inventory) Record(ctx context.Context, e Event) { queueRecord(ctx, v.writes, e) }

func (v *Inventory) flush(ctx context.Context) error {
	writes := v.writes
	if writes.Len() == 0 {
		return nil
	}
	v.writes = &pgx.Batch{}
	return v.tx.SendBatch(ctx, writes).Close()
}

func read[T any](ctx context.Context, v *Inventory, action, sql string, args ...any) ([]T, error) {
	if err := v.flush(ctx); err != nil {
		return nil, err
	}
	return many[T](ctx, v.tx, action, sql, args...)
}

// Devices lists every device, without counting its alerts.
func (v *Inventory) Devices(ctx context.Context) ([]Device, error) {
	return read[Device](ctx, v, "list devices", `select `+deviceColumns+` from devices`)
}

// Holding is the present lease of an address.
type Holding struct {
	Address  string
	DeviceID int64
	// By the sensor's clock: when the device was last heard here as itself, and when anything was.
	Heard, Busy *float64
}

// Holdings returns the present leases of some addresses or, given nil, of all.
func (v *Inventory) Holdings(ctx context.Context, addresses []string) ([]Holding, error) {
	return read[Holding](ctx, v, "read addresses", `
		select address, device_id, heard, busy from leases where until = 'infinity' and ($1::text[] is null or address = any($1))`,
		planAnew, addresses)
}

// Add adds a device that has no details yet.
func (v *Inventory) Add(ctx context.Context) (id int64, err error) {
	if len(v.spare) == 0 {
		err := v.tx.QueryRow(ctx, `select array(select nextval('devices_id_seq') from generate_series(0, $1))`, v.added/16).Scan(&v.spare)
		if err != nil {
			return 0, err
		}
	}
	id, v.spare, v.added = v.spare[0], v.spare[1:], v.added+1
	v.writes.Queue(`insert into devices (id) values ($1)`, id)
	return id, nil
}

// Confirm sets a device's details. Its address must be leased to it too.
func (v *Inventory) Confirm(id int64, d DeviceDetails, macLearned bool) {
	v.changed = append(v.changed, id)
	v.writes.Queue(`
		update devices set confirmed = true, confirmed_at = case when confirmed then confirmed_at else now() end,
			name = $2, asset_tag = $3, type = $4, maker = $5, ward = $6, owner = $7, criticality = $8,
			mac = $9, address = $10, mac_learned = $11
		where id = $1`, id, d.Name, d.AssetTag, d.Type, d.Maker, d.Ward, d.Owner, int(d.Criticality), d.MAC, d.Address, macLearned)
}

// Lease gives a device an address from a time on, and leaves what came before with whoever had it.
// won says that traffic, not a person, decided so by the device's MAC.
func (v *Inventory) Lease(id int64, address string, since time.Time, won bool) {
	v.changed = append(v.changed, id)
	v.Release(address, since)
	v.writes.Queue(`
		insert into leases (device_id, address, since, won_at)
		select $1, $2, coalesce(max(until), '-infinity'), case when $3 then now() end from leases where address = $2`, id, address, won)
}

// Release ends the present lease of an address. One in which the device was never heard leaves no trace.
func (v *Inventory) Release(address string, at time.Time) {
	v.writes.Queue(`
		delete from leases where address = $1 and until = 'infinity'
			and (since >= $2 or heard is null and (select last_seen_at is null and confirmed from devices where id = device_id))`, address, at)
	v.writes.Queue(`update leases set until = $2 where address = $1 and until = 'infinity'`, address, at)
}

// Merge gives one device's history to another, and deletes it.
func (v *Inventory) Merge(id, heir int64) {
	v.changed, v.merged = append(v.changed, heir), append(v.merged, [2]int64{id, heir})
	v.writes.Queue(`update leases set device_id = $2 where device_id = $1`, id, heir)
	v.writes.Queue(`
		insert into contacts select $2, day, address, peer, service, called, outside, flows, bytes_sent, bytes_received, first_seen_at, last_seen_at
		from contacts where device_id = $1 `+addToContacts, id, heir)
	v.writes.Queue(`
		with gone as (delete from devices where id = $1 returning first_seen_at, last_seen_at)
		update devices d set first_seen_at = least(d.first_seen_at, gone.first_seen_at), last_seen_at = greatest(d.last_seen_at, gone.last_seen_at)
		from gone where d.id = $2`, id, heir)
}

// Remove deletes a device with its addresses and peers. Its alerts stay.
func (v *Inventory) Remove(id int64) {
	v.changed = append(v.changed, id)
	v.writes.Queue(`delete from devices where id = $1`, id)
}
