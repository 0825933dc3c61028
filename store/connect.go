package store

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// answerWait is how long a host has to take a connection, or to answer a check.
const answerWait = 5 * time.Second

// Under a stricter isolation, a transaction that waited for an advisory lock would read what was there before the wait.
// Stored days are those of UTC. Compiling a query takes PostgreSQL longer than running any of ours. The rest free the locks
// of a server that has vanished or hung, which would otherwise hold up the others for hours. PgBouncer would refuse these at start-up.
const sessionSettings = `set default_transaction_isolation = 'read committed'; set time zone 'UTC';
	set jit = off; set idle_in_transaction_session_timeout = '1min';
	set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 2; set tcp_keepalives_count = 5`

// seekPrimary has connections go to whichever of the URL's hosts takes writes.
func seekPrimary(config *pgxpool.Config) {
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = answerWait
	}
	if config.ConnConfig.ValidateConnect == nil {
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
}

func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	useQuickArrays(conn.TypeMap())
	_, err := conn.Exec(ctx, sessionSettings)
	return err
}

// byKey holds the planner to looking rows up by key, with plans that it makes once.
// Left alone, it plans some statements anew for each transaction, and keeps others from when their tables were empty.
const byKey = `set plan_cache_mode = force_generic_plan; set enable_seqscan = off; set enable_hashjoin = off; set enable_mergejoin = off`

// forCommits gives ingest a connection of its own, which no page can keep it waiting for.
func forCommits(usual *pgxpool.Config) *pgxpool.Config {
	config := usual.Copy()
	config.MinConns, config.MinIdleConns, config.MaxConns = 0, 0, 1
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := usual.AfterConnect(ctx, conn); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, byKey)
		return err
	}
	return config
}

// sockets knows the pool's open sockets. Closing them is the only way to end the queries that wait on a hung host.
type sockets struct {
	plainDial pgconn.DialFunc

	mu   sync.Mutex
	open map[*socket]bool
	// shunned has the addresses at which Join last found no primary. Requests do not wait on those.
	shunned []string
}

type socket struct {
	net.Conn
	owner *sockets
}

func trackSockets(config *pgxpool.Config) *sockets {
	s := &sockets{plainDial: config.ConnConfig.DialFunc, open: map[*socket]bool{}}
	config.ConnConfig.DialFunc = s.dial
	return s
}

func (s *sockets) dial(ctx context.Context, network, address string) (net.Conn, error) {
	s.mu.Lock()
	shunned := slices.Contains(s.shunned, address)
	s.mu.Unlock()
	if shunned {
		return nil, fmt.Errorf("%w: no primary answers there", ErrUnavailable)
	}
	conn, err := s.plainDial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	opened := &socket{conn, s}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[opened] = true
	return opened, nil
}

func (s *socket) Close() error {
	s.owner.mu.Lock()
	delete(s.owner.open, s)
	s.owner.mu.Unlock()
	return s.Conn.Close()
}

func (s *sockets) shun(addresses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shunned = addresses
}

func (s *sockets) all() []*socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}
