// Package store keeps everything in PostgreSQL. It is the only package with SQL.
package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
)

// Store is a pool of connections to a migrated database.
type Store struct {
	pool *pgxpool.Pool
	// commits has the one connection that stores flows.
	commits *pgxpool.Pool
	sockets *sockets
	recent  recentBlocks
	// id tells this server's announcements from the others'.
	id string
	// jobs only adds jobs; RunJobs has a client of its own.
	jobs *river.Client[pgx.Tx]
	full *atomic.Bool
}

// Open connects to the database and brings its schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func connect(ctx context.Context, config *pgxpool.Config) (_ *Store, err error) {
	s := &Store{sockets: trackSockets(config), id: rand.Text(), full: noticeFullDisk(config)}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err == nil {
		if s.commits, err = pgxpool.NewWithConfig(ctx, forCommits(config)); err == nil {
			return s, nil
		}
		s.pool.Close()
	}
	return nil, fmt.Errorf("connect to the database: %w", err)
}

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	seekPrimary(config)
	config.AfterConnect = prepareSession
	// pgx's default, four on a small machine, would leave requests waiting behind pages and background work.
	config.MaxConns = max(config.MaxConns, 12)
	return config, nil
}

// Close waits for the connections in use and closes them all.
func (s *Store) Close() {
	s.commits.Close()
	s.pool.Close()
}

// Ready returns an error unless the database answers and can be written to.
func (s *Store) Ready(ctx context.Context) error {
	var readOnly bool
	if err := s.pool.QueryRow(ctx, `select current_setting('transaction_read_only')::boolean`).Scan(&readOnly); err != nil {
		return failed("reach the database", err)
	}
	if readOnly {
		return fmt.Errorf("%w: it is read-only", ErrUnavailable)
	}
	return nil
}

func (s *Store) migrate(ctx context.Context) error {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	err := s.locked(ctx, migrationsLock, func(tx pgx.Tx) error {
		// This transaction only holds the lock, for as long as the migrations take.
		if _, err := tx.Exec(ctx, `set local idle_in_transaction_session_timeout = 0`); err != nil {
			return err
		}
		if err := s.migrateToLatest(ctx); err != nil {
			return err
		}
		return s.connectJobs()
	})
	if err != nil {
		return err
	}
	return s.readyPartitions(ctx)
}
