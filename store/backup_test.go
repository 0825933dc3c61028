package store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/ingest"
	"github.com/wardwatch/wardwatch/internal/stats"
	"github.com/wardwatch/wardwatch/internal/testserver"
	"github.com/wardwatch/wardwatch/internal/ward"
	"github.com/wardwatch/wardwatch/store"
)

// sender is a gateway that remembers what it sent, and what it was told.
type sender struct {
	testserver.Client
	bodies       [][]byte
	replies      []ingest.Reply
	acknowledged atomic.Int64
}

const flowsPerBatch = 200

func (s *sender) post(batch int) ingest.Reply {
	return testserver.JSON[ingest.Reply](s.Post("/api/v1/flows?scores=true", s.bodies[batch], "Idempotency-Key", fmt.Sprint(batch)))
}

func TestABackupUnderLoadRestoresToTheSameCountsAndScores(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t)
	s.Admin.Activate(readFile(t, firstModel))
	senders := make([]*sender, 3)
	var sending sync.WaitGroup
	var stop atomic.Bool
	halt := func() { stop.Store(true); sending.Wait() }
	defer halt()
	for i := range senders {
		g := &sender{Client: s.Client(fmt.Sprint("ward ", i), store.Gateway, true)}
		senders[i] = g
		sending.Go(func() {
			for traffic := ward.New(ward.Config{Seed: uint64(i + 2)}); !stop.Load(); g.acknowledged.Add(1) {
				g.bodies = append(g.bodies, ward.CSV(traffic.Next(flowsPerBatch)))
				g.replies = append(g.replies, g.post(len(g.replies)))
			}
		})
	}
	acknowledged := func() (batches []int64) {
		for _, g := range senders {
			batches = append(batches, g.acknowledged.Load())
		}
		return batches
	}
	source := database{t, s.DatabaseURL}
	source.await(`select count(*) = 3 and exists (select from alerts where model_id is not null) from gateways where accepted >= 2000`)
	before, after := acknowledged(), []int64(nil)
	file := source.backUpWhile(func() {
		// Each gateway gets further batches in, which the backup must neither hold up nor see.
		after = acknowledged()
		for i := range senders {
			source.await(fmt.Sprintf(`select accepted >= %d from gateways where name = 'ward %d'`, (after[i]+3)*flowsPerBatch, i))
		}
	})
	halt()

	copied := restored(t, file)
	stored := column[int64](copied, `select accepted from gateways where name like 'ward %' order by name`)
	var total, flagged int64
	for i, g := range senders {
		// One batch may have been committed, and not yet acknowledged.
		if stored[i] < before[i]*flowsPerBatch || stored[i] > (after[i]+1)*flowsPerBatch {
			t.Fatalf("gateway %d has %d flows, and had %d to %d batches acknowledged", i, stored[i], before[i], after[i])
		}
		total += stored[i]
		alerted := column[int](copied, `select first_sequence + unnest(rows) from alert_flows join gateways on id = gateway_id where name = $1 order by 1`, fmt.Sprint("ward ", i))
		if len(alerted) > 0 && int64(slices.Max(alerted)) >= stored[i] {
			t.Errorf("gateway %d has alerts on flows that are not stored", i)
		}
		for batch, reply := range g.replies[:stored[i]/flowsPerBatch] {
			for row, score := range reply.Scores {
				if flow.IsNormal(*score.Predicted) {
					continue
				}
				if flagged++; !slices.Contains(alerted, batch*flowsPerBatch+row) {
					t.Errorf("gateway %d's flow %d was flagged, and is in no alert", i, batch*flowsPerBatch+row)
				}
			}
		}
	}
	for sql, want := range map[string]int64{
		`select sum(flows) from flow_blocks`:    total,
		`select count(*) from idempotency_keys`: total / flowsPerBatch,
		`select sum(greatest(flows, reached_flows)) from alerts left join alert_progress on alert_id = id`: copied.number(`select sum(cardinality(rows)) from alert_flows`),
	} {
		if got := copied.number(sql); got != want {
			t.Errorf("%s: got %d, want %d", sql, got, want)
		}
	}
	next := testserver.StartOn(t, copied.url)
	if got := testserver.JSON[stats.Figures](next.Admin.Get("/api/v1/stats")); got.Flows != total || got.Labelled != total || got.Flagged != flagged {
		t.Errorf("the figures have %d flows, %d labelled and %d flagged; want %d, all labelled, and %d", got.Flows, got.Labelled, got.Flagged, total, flagged)
	}
	t.Logf("batches acknowledged before %v and at the snapshot %v; restored %v flows, %d flagged", before, after, stored, flagged)

	// Each gateway, with its old token, repeats its last stored batch and goes on.
	for i, g := range senders {
		g.URL = next.URL
		for batch := int(stored[i]/flowsPerBatch) - 1; batch <= int(stored[i]/flowsPerBatch)+1; batch++ {
			if !reflect.DeepEqual(g.post(batch), g.replies[batch]) {
				t.Errorf("gateway %d's batch %d has other scores after the restore", i, batch)
			}
		}
	}
	if got, want := copied.number(`select sum(flows) from flow_blocks`), total+3*2*flowsPerBatch; got != want {
		t.Errorf("%d flows after the repeats, want %d", got, want)
	}
}

// partition is SQL that adds a partition with one block, of as many flows as its number.
func partition(number int) string {
	return fmt.Sprintf(`
		create table flow_blocks_%[1]d partition of flow_blocks for values in (%[1]d);
		insert into flow_blocks (gateway_id, first_sequence, received_at, flows, labels_trusted, devices, data, scores, part)
		values (1, 0, now(), %[1]d, false, '{}', '', '', %[1]d);`, number)
}

func TestABackupHasExactlyThePartitionsOfItsMoment(t *testing.T) {
	t.Parallel()
	source := migratedDatabase(t)
	source.exec(partition(2001) + partition(2002) + partition(2003) + `alter table flow_blocks detach partition flow_blocks_2003`)
	var changing sync.WaitGroup
	defer changing.Wait()
	change := func(statements ...string) {
		conn := source.connect()
		changing.Go(func() {
			defer conn.Close(context.Background())
			for _, sql := range statements {
				if _, err := conn.Exec(t.Context(), sql); err != nil {
					t.Error(err)
				}
			}
		})
	}

	// These commit after the backup has listed the tables, and before it has locked them.
	for _, sql := range []string{partition(2004), `drop table flow_blocks_2002`} {
		conn := source.connect()
		_, err := conn.Exec(t.Context(), `begin; lock table users;`+sql)
		source.check(err)
		changing.Go(func() {
			defer conn.Close(context.Background())
			source.await(someoneWaitsForALock)
			_, _ = conn.Exec(t.Context(), `commit`)
		})
		backup, err := store.ReadBackup(bytes.NewReader(source.backUp()))
		source.check(err)
		if tables := fmt.Sprint(backup.Tables); !strings.Contains(tables, "flow_blocks_2004") || strings.Contains(tables, "flow_blocks_2002") == strings.HasPrefix(sql, "drop") {
			t.Errorf("after %s the backup has %s", sql, tables)
		}
		changing.Wait()
	}

	file := source.backUpWhile(func() {
		source.exec(partition(2005))
		change(`alter table flow_blocks detach partition flow_blocks_2001 concurrently`, `drop table flow_blocks_2001`)
		source.await(someoneWaitsForALock)
	})
	copied := emptyDatabase(t)
	leftOut, err := copied.restoreFrom(bytes.NewReader(file))
	if source.check(err); !slices.Equal(leftOut, []string{"flow_blocks_2003"}) {
		t.Errorf("left out %v", leftOut)
	}
	if got := column[int](copied, `select flows from flow_blocks order by 1`); !slices.Equal(got, []int{2001, 2004}) {
		t.Errorf("restored the partitions %v", got)
	}
}

func TestOnlyADatabaseOfThisReleaseOrAnEarlierIsBackedUp(t *testing.T) {
	t.Parallel()
	if err := emptyDatabase(t).backUpTo(io.Discard); err == nil || !strings.Contains(err.Error(), "not a Wardwatch database") {
		t.Errorf("an empty database gave %v", err)
	}
	d := migratedDatabase(t)
	d.exec(`insert into river_migration (line, version) values ('main', 9999)`)
	_, opening := store.Open(t.Context(), d.url)
	for _, err := range []error{opening, d.backUpTo(io.Discard)} {
		if err == nil || !strings.Contains(err.Error(), "newer release") {
			t.Errorf("got %v", err)
		}
	}
}

// BenchmarkBackup copies 10 million simulated flows, in blocks of 1,000, to a file and back. Speeds are in bytes of that file.
func BenchmarkBackup(b *testing.B) {
	const sent, copies = 100, 100
	s := testserver.Start(b)
	s.Admin.Activate(readFile(b, firstModel))
	for traffic, i := ward.New(ward.Config{Seed: 2}), 0; i < sent; i++ {
		testserver.JSON[ingest.Reply](s.Admin.Post("/api/v1/flows", ward.CSV(traffic.Next(1000))))
	}
	source := restored(b, database{b, s.DatabaseURL}.backUp())
	source.exec(fmt.Sprintf(`insert into flow_blocks select b.* from generate_series(2, %d) n, flow_blocks b order by n`, copies))
	file, err := os.Create(filepath.Join(b.TempDir(), "backup"))
	source.check(err)
	defer file.Close()
	source.check(source.backUpTo(file))
	size, _ := file.Seek(0, io.SeekCurrent)
	for name, work := range map[string]func(b *testing.B) error{
		"backup": func(*testing.B) error { return source.backUpTo(io.NewOffsetWriter(file, size)) },
		"restore": func(b *testing.B) error {
			_, err := emptyDatabase(b).restoreFrom(io.NewSectionReader(file, 0, size))
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				if err := work(b); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*sent*copies*1000)/b.Elapsed().Seconds(), "flows/s")
		})
	}
}
