package store

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	leaderLock = 0x77617264_1000
	checkEvery = time.Second
	// A server whose check is not answered in answerWait stops leading. PostgreSQL waits longer before it lets another.
	listen = `set idle_session_timeout = '15s'; listen wardwatch_changed`
)

// Replica is what one of the servers on a database does about the others.
type Replica struct {
	// Connected is called each time the primary has been found. Announcements may have been missed before it.
	Connected func()
	// Heard is called when another server has announced a change.
	Heard func()
	// Lead is run by one server at a time, until its context ends.
	Lead func(context.Context)
}

// Announce tells the other servers that something was committed.
func (s *Store) Announce(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `select pg_notify('wardwatch_changed', $1)`, s.id)
	return failed("announce a change", err)
}

// Join keeps a connection of its own to the primary until ctx ends. On it the server hears announcements, and holds or
// tries for the leader's lock. When that primary is gone, hung or demoted, Join drops the pool's connections to it.
func (s *Store) Join(ctx context.Context, replica Replica) {
	m := &membership{Store: s, Replica: replica}
	defer m.leading.Wait()
	defer s.sockets.shun(nil)
	for lost := false; ctx.Err() == nil; {
		conn, err := m.findPrimary(ctx)
		if err == nil {
			if lost {
				slog.Info("the database is back", "address", m.address)
			}
			lost, err = false, m.attend(ctx, conn)
		}
		if !lost && ctx.Err() == nil {
			lost = true
			slog.Warn("the database is unavailable; looking for its primary", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(checkEvery / 4):
		}
	}
}

type membership struct {
	*Store
	Replica
	// address and startedAt are those of the last primary. Behind a proxy, only the second tells one from another.
	address   string
	startedAt time.Time

	leading sync.WaitGroup
	// term makes a term as leader wait for the end of this server's last.
	term sync.Mutex
}

func (m *membership) findPrimary(ctx context.Context) (*pgx.Conn, error) {
	earlier, config := m.sockets.all(), m.pool.Config().ConnConfig
	var mu sync.Mutex // pgx also dials in the background, to cancel a query.
	tried := []string{m.address}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		mu.Lock()
		tried = append(tried, address)
		mu.Unlock()
		return m.sockets.plainDial(ctx, network, address)
	}
	conn, startedAt, err := connectAndListen(ctx, config)
	// A primary with no room for a connection, or with a new password, still serves the connections that it has.
	if refusal, is := errors.AsType[*pgconn.PgError](err); ctx.Err() != nil || is && (refusal.Code == "53300" || strings.HasPrefix(refusal.Code, "28")) {
		m.sockets.shun(nil)
		return conn, err
	}

	mu.Lock()
	others := slices.Clone(tried)
	mu.Unlock()
	replaced := err != nil || !m.startedAt.IsZero() && !m.startedAt.Equal(startedAt)
	if err == nil {
		m.address, m.startedAt = others[len(others)-1], startedAt
		others = slices.DeleteFunc(others, func(address string) bool { return address == m.address })
	}
	m.sockets.shun(others)
	if replaced {
		for _, socket := range earlier {
			_ = socket.Close()
		}
		m.pool.Reset()
		m.commits.Reset()
	}
	return conn, err
}

func connectAndListen(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, startedAt time.Time, err error) {
	if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, startedAt, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	if _, err = conn.Exec(ctx, listen); err == nil {
		err = conn.QueryRow(ctx, `select pg_postmaster_start_time()`).Scan(&startedAt)
	}
	if err != nil {
		_ = conn.Close(ctx)
		return nil, startedAt, err
	}
	return conn, startedAt, nil
}

// attend returns why the connection is of no more use.
func (m *membership) attend(ctx context.Context, conn *pgx.Conn) error {
	// Closing the socket frees the lock at once, and waits for no answer.
	defer conn.PgConn().Conn().Close()
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	m.Connected()
	for leader := false; ; {
		var readOnly, elected bool
		checking, cancel := context.WithTimeout(ctx, answerWait)
		err := conn.QueryRow(checking, `select current_setting('transaction_read_only')::boolean, case when $1 then false else pg_try_advisory_lock($2) end`,
			leader, int64(leaderLock)).Scan(&readOnly, &elected)
		cancel()
		switch {
		case err != nil:
			return err
		case readOnly:
			return pgconn.ErrReadOnlyConnection
		case elected:
			leader = true
			m.leading.Go(func() {
				m.term.Lock()
				defer m.term.Unlock()
				m.Lead(ctx)
			})
		}
		if err := m.hear(ctx, conn); err != nil {
			return err
		}
	}
}

// hear passes on announcements until the next check is due.
func (m *membership) hear(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	for waiting.Err() == nil {
		announcement, err := conn.WaitForNotification(waiting)
		if announcement != nil && announcement.Payload != m.id {
			m.Heard()
		}
		if err != nil && waiting.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}
