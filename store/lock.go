package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Advisory locks, which order work between the servers that share a database.
const (
	// alertsLock is held by whatever opens, closes or reopens an alert: ingest inserts or updates by what it read under it.
	alertsLock = 0x77617264_0001 + iota
	talliesLock
	partitionsLock
	migrationsLock
	outboxLock
	labelsLock
	// devicesLock is taken before alertsLock.
	devicesLock
	snapshotsLock
)

// What a transaction reads after this has all that the last holder committed, since its isolation is read committed.
const takeLock = `select pg_advisory_xact_lock($1)`

// locked runs work in a transaction that holds an advisory lock.
func (s *Store) locked(ctx context.Context, key int64, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, takeLock, key); err != nil {
			return err
		}
		return work(tx)
	})
}
