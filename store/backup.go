package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/wardwatch/wardwatch/store/archive"
)

// Manifest is a backup's first section, in JSON. A section for each of its tables follows, in COPY's binary format.
// It holds no schema: the migrations up to Version build that.
type Manifest struct {
	TakenAt   time.Time          `json:"taken_at"`
	Version   Version            `json:"version"`
	Tables    []backedUpTable    `json:"tables"`
	Sequences []backedUpSequence `json:"sequences"`
}

type backedUpTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	// Parent and Bound are set for a partition.
	Parent string `json:"parent,omitempty"`
	Bound  string `json:"bound,omitempty"`
}

type backedUpSequence struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

func (t backedUpTable) withColumns() string {
	return quoted(t.Name) + " (" + quoted(t.Columns...) + ")"
}

// quoted gives names as a list for SQL.
func quoted(names ...string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(all, ", ")
}

// Attach connects for a backup. Unlike Open it migrates nothing, so a database can be saved before its upgrade.
func Attach(ctx context.Context, url string) (*Store, error) {
	return attach(ctx, url, "wardwatch backup", "")
}

// attach gives connections that are fit for copying. They look for tables in schema, if that is given.
func attach(ctx context.Context, url, application, schema string) (*Store, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	usual := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := usual(ctx, conn); err != nil {
			return err
		}
		settings := map[string]string{
			"application_name": application, "client_encoding": "UTF8", "DateStyle": "ISO",
			// A row that a policy hides is then an error, and not a gap.
			"row_security":      "off",
			"statement_timeout": "0", "lock_timeout": "0", "transaction_timeout": "0", "idle_in_transaction_session_timeout": "0",
		}
		if schema != "" {
			settings["search_path"] = schema
		}
		// Older servers lack some of them.
		_, err := conn.Exec(ctx, `select set_config(key, value, false) from jsonb_each_text($1) join pg_settings on name = key`, settings)
		return err
	}
	return connect(ctx, config)
}

// Backup writes the whole database as it was at one moment. Servers go on working meanwhile.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	tx, tables, err := s.steadySnapshot(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }()
	m := Manifest{TakenAt: time.Now().UTC(), Tables: tables}
	if m.Version, err = knownVersion(ctx, tx); err != nil {
		return err
	}
	// Sequences know no snapshots. Read after it, they are past every number in it.
	m.Sequences, err = many[backedUpSequence](ctx, tx, "read the sequences", `
		select sequencename as name, last_value as value from pg_sequences where schemaname = current_schema() and last_value is not null order by 1`)
	if err != nil {
		return err
	}

	out, err := archive.NewWriter(w)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(out).Encode(m), out.EndSection()); err != nil {
		return err
	}
	for _, table := range tables {
		if _, err := tx.Conn().PgConn().CopyTo(ctx, out, "copy "+table.withColumns()+" to stdout (format binary)"); err != nil {
			return fmt.Errorf("copy %s: %w", table.Name, err)
		}
		if err := out.EndSection(); err != nil {
			return err
		}
	}
	return out.Close()
}

var errTablesChanged = errors.New("tables were added or dropped just then")

// steadySnapshot begins a transaction in which every table that its snapshot sees is safe from being dropped.
func (s *Store) steadySnapshot(ctx context.Context) (pgx.Tx, []backedUpTable, error) {
	const attempts, undefinedTable, deadlock = 50, "42P01", "40P01"
	for attempt := 1; ; attempt++ {
		expected, err := tablesWithRows(ctx, s.pool)
		if err != nil {
			return nil, nil, err
		}
		if !isWardwatch(tableNames(expected)) {
			return nil, nil, errors.New("this is not a Wardwatch database: there is nothing to back up")
		}
		tx, err := s.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
		if err != nil {
			return nil, nil, failed("begin the backup", err)
		}
		tables, err := lockTables(ctx, tx, tableNames(expected))
		if err == nil {
			return tx, tables, nil
		}
		_ = tx.Rollback(ctx)
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		raced := errors.Is(err, errTablesChanged) || refused && (refusal.Code == undefinedTable || refusal.Code == deadlock)
		if !raced || attempt == attempts {
			return nil, nil, failed("lock the tables", err)
		}
	}
}

// lockTables locks first, and takes the snapshot second. It leaves partitioned parents alone:
// adding a partition would wait for such a lock, and ingest would wait behind that.
func lockTables(ctx context.Context, tx pgx.Tx, names []string) ([]backedUpTable, error) {
	if _, err := tx.Exec(ctx, "lock table "+quoted(names...)+" in access share mode", pgx.QueryExecModeSimpleProtocol); err != nil {
		return nil, err
	}
	tables, err := tablesWithRows(ctx, tx)
	if err == nil && !slices.Equal(tableNames(tables), names) {
		err = errTablesChanged
	}
	return tables, err
}

// tablesWithRows lists the plain tables and the partitions, less the unlogged ones, which any crash empties too.
func tablesWithRows(ctx context.Context, db querier) ([]backedUpTable, error) {
	return many[backedUpTable](ctx, db, "list the tables", `
		select c.relname as name, coalesce(parent.relname, '') as parent, coalesce(pg_get_expr(c.relpartbound, 0), '') as bound,
			array(select attname::text from pg_attribute
				where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = '' order by attnum) as columns
		from pg_class c join pg_namespace n on n.oid = c.relnamespace
			left join pg_inherits on inhrelid = c.oid and c.relispartition left join pg_class parent on parent.oid = inhparent
		where n.nspname = current_schema() and c.relkind = 'r' and c.relpersistence = 'p' order by c.relname`)
}

func tableNames(tables []backedUpTable) []string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	return names
}

func isWardwatch(tables []string) bool {
	return slices.Contains(tables, "goose_db_version") && slices.Contains(tables, "context_snapshots")
}
