package store

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/store/block"
)

// Snapshot is a gateway's device context after its first Sequence flows.
type Snapshot struct {
	Sequence int64
	Snapshot []byte
}

// SnapshotBetween returns the gateway's snapshot if it is later than from and no later than to, or else nil.
func (s *Store) SnapshotBetween(ctx context.Context, gatewayID, from, to int64) (*Snapshot, error) {
	found, err := one[Snapshot](ctx, s.pool, "read the device context",
		`select sequence, snapshot from context_snapshots where gateway_id = $1 and sequence > $2 and sequence <= $3`, gatewayID, from, to)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &found, err
}

// SaveSnapshot stores a gateway's device context after its first sequence flows, unless a later one is there.
func (s *Store) SaveSnapshot(ctx context.Context, gatewayID, sequence int64, snapshot block.Pieces) error {
	return failed("store the device context", s.locked(ctx, snapshotsLock, func(tx pgx.Tx) error {
		var wanted bool
		err := tx.QueryRow(ctx, `
			select accepted >= $2 and not exists (select from context_snapshots where gateway_id = $1 and sequence >= $2) from gateways where id = $1`,
			gatewayID, sequence).Scan(&wanted)
		if wanted {
			_, err = tx.Exec(ctx, `delete from context_snapshots where gateway_id = $1`, gatewayID)
		}
		if err != nil || !wanted {
			return err
		}
		_, err = tx.Conn().PgConn().CopyFrom(ctx, snapshotRow(gatewayID, sequence, snapshot), `copy context_snapshots from stdin (format binary)`)
		return err
	}))
}

// snapshotRow is a stream in COPY's binary format. As a query's argument, tens of megabytes would be copied three times over.
func snapshotRow(gatewayID, sequence int64, snapshot block.Pieces) *net.Buffers {
	const signature, noFlags, noExtension, threeFields, end = "PGCOPY\n\xff\r\n\x00", "\x00\x00\x00\x00", "\x00\x00\x00\x00", "\x00\x03", "\xff\xff"
	order, head := binary.BigEndian, []byte(signature+noFlags+noExtension+threeFields)
	for _, number := range []int64{gatewayID, sequence} {
		head = order.AppendUint64(order.AppendUint32(head, 8), uint64(number))
	}
	return new(slices.Concat(net.Buffers{order.AppendUint32(head, uint32(snapshot.Len()))}, net.Buffers(snapshot), net.Buffers{[]byte(end)}))
}
