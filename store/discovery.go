package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Identity is what discovery knows of a device.
type Identity struct {
	ID                      int64
	Confirmed, MACLearned   bool
	MAC, Address            string
	FirstSeenAt, LastSeenAt *time.Time
}

// Identities returns the devices that have one of the ids or MACs.
func (v *Inventory) Identities(ctx context.Context, ids []int64, macs []string) ([]Identity, error) {
	return read[Identity](ctx, v, "read devices", `
		select id, confirmed, mac_learned, mac, address, first_seen_at, last_seen_at from devices
		where id = any($1) or mac <> '' and mac = any($2)`, planAnew, ids, macs)
}

// Track is where a MAC has been. Its times are seconds by the sensor's clock.
type Track struct {
	MAC string
	// It has had Address from Since to Heard, and had Previous before.
	Address, Previous string
	Since, Heard      float64
	// Moves has the times of its latest changes of address.
	Moves       []float64
	SharedUntil *time.Time
}

// Tracks returns those of some MACs.
func (v *Inventory) Tracks(ctx context.Context, macs []string) ([]Track, error) {
	return read[Track](ctx, v, "read MACs", `select mac, address, since, heard, previous, moves, shared_until from macs where mac = any($1)`, planAnew, macs)
}

// Disown undoes what a MAC has lately won, now that it is known to be shared, and forgets it where it was only learned.
func (v *Inventory) Disown(mac string, within time.Duration) {
	v.writes.Queue(`
			delete from contacts c using devices d, leases l
			where d.mac = $1 and d.mac <> '' and l.device_id = d.id and won_at > now() - $2::interval and (c.device_id, c.address) = (d.id, l.address)`, mac, within)
	v.writes.Queue(`
			with lost as (
				delete from leases l using devices d
				where d.mac = $1 and d.mac <> '' and l.device_id = d.id and won_at > now() - $2::interval and until = 'infinity' returning l.address, since)
			update leases l set until = 'infinity' from lost where (l.address, l.until) = (lost.address, lost.since)`, mac, within)
	v.writes.Queue(`
			update devices d set mac = case when mac_learned then '' else mac end, mac_learned = false, address = coalesce((
				select address from leases where device_id = d.id order by address = d.address desc, until desc, heard desc nulls last limit 1), '')
			where mac = $1 and mac <> '' returning id`, mac).Query(func(rows pgx.Rows) error {
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		v.changed = append(v.changed, ids...)
		return err
	})
	v.writes.Queue(`delete from devices where not confirmed and address = ''`)
}

// Stranger is an address whose traffic could have been forged.
type Stranger struct {
	Address, Peer string
	// First is when it was first heard, by the sensor's clock.
	First float64
	Flows int64
}

// Strangers forgets those noted longer ago than keep, and returns the rest.
func (v *Inventory) Strangers(ctx context.Context, keep time.Duration) ([]Stranger, error) {
	v.writes.Queue(`delete from strangers where noted_at < now() - $1::interval`, keep)
	return read[Stranger](ctx, v, "read strangers", `select address, peer, first, flows from strangers`)
}

// Findings is what discovery has changed.
type Findings struct {
	Identities []*Identity
	Holdings   []*Holding
	Tracks     []*Track
	Strangers  []*Stranger
}

// Save stores findings. Devices and leases must be there already.
func (v *Inventory) Save(f Findings) {
	if len(f.Identities) > 0 {
		const identities = ` from json_to_recordset($1)
				f("ID" bigint, "MAC" text, "MACLearned" boolean, "Address" text, "FirstSeenAt" timestamptz, "LastSeenAt" timestamptz) where id = "ID"`
		v.writes.Queue(`update devices set address = "Address"`+identities+` and address <> "Address"`, f.Identities)
		v.writes.Queue(`update devices set mac = "MAC", mac_learned = "MACLearned",
				first_seen_at = least(first_seen_at, "FirstSeenAt"), last_seen_at = greatest(last_seen_at, "LastSeenAt")`+identities, f.Identities)
	}
	if len(f.Holdings) > 0 {
		v.writes.Queue(`
				update leases set heard = "Heard", busy = "Busy" from json_to_recordset($1) f("Address" text, "Heard" float8, "Busy" float8)
				where address = "Address" and until = 'infinity'`, f.Holdings)
	}
	if len(f.Tracks) > 0 {
		v.writes.Queue(`
				insert into macs select "MAC", "Address", "Since", "Heard", "Previous", coalesce("Moves", '{}'), "SharedUntil" from json_to_recordset($1)
					f("MAC" text, "Address" text, "Since" float8, "Heard" float8, "Previous" text, "Moves" float8[], "SharedUntil" timestamptz)
				on conflict (mac) do update set (address, since, heard, previous, moves, shared_until) =
					(excluded.address, excluded.since, excluded.heard, excluded.previous, excluded.moves, excluded.shared_until)`, f.Tracks)
	}
	if len(f.Strangers) > 0 {
		v.writes.Queue(`
				insert into strangers select * from json_to_recordset($1) f("Address" text, "Peer" text, "First" float8, "Flows" bigint)
				on conflict (address) do update set first = excluded.first, flows = excluded.flows`, f.Strangers)
	}
}
