package store_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wardwatch/wardwatch/detector"
	"github.com/wardwatch/wardwatch/detector/features"
	"github.com/wardwatch/wardwatch/internal/app"
	"github.com/wardwatch/wardwatch/internal/auth"
	"github.com/wardwatch/wardwatch/internal/ingest"
	"github.com/wardwatch/wardwatch/internal/stats"
	"github.com/wardwatch/wardwatch/internal/testserver"
	"github.com/wardwatch/wardwatch/store"
	"github.com/wardwatch/wardwatch/store/block"
)

// A fixture is a backup of simulated traffic, beside a record of what the release that wrote it saw in it.
// Every later release must see the same, so none is ever written again. TestWriteFixture adds one.
type record struct {
	// Facts are lines that must all stay true.
	Facts []string `json:"facts"`
	// Next is a batch that follows the stored ones, and Scores is what each gateway got for it with no restore.
	Next   string                    `json:"next"`
	Scores map[string][]ingest.Score `json:"scores"`
	// Token is a viewer's.
	Token string `json:"token"`
}

const fixtureUser, fixturePassword = "analyst", "a fixture's password"

func fixtures(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/schema-*.backup")
	if len(paths) == 0 {
		t.Fatal("there is no fixture")
	}
	return paths
}

func newestFixture(t testing.TB) string {
	paths := fixtures(t)
	return paths[len(paths)-1]
}

func TestEveryReleasesBackupOpensWhole(t *testing.T) {
	t.Parallel()
	for _, path := range fixtures(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			d := restored(t, readFile(t, path))
			var want record
			d.check(json.Unmarshal(readFile(t, strings.TrimSuffix(path, "backup")+"json"), &want))

			// No chore runs yet, since retention would take flows this old.
			db, err := store.Open(t.Context(), d.url)
			d.check(err)
			defer db.Close()
			known := facts(d, app.New(db, app.Config{}))
			for _, fact := range want.Facts {
				if !slices.Contains(known, fact) {
					t.Errorf("no longer true: %s", fact)
				}
			}
			checkScores(d, db, want)

			s := testserver.StartOn(t, d.url)
			_, err = s.Auth.SignIn(t.Context(), auth.Client{}, fixtureUser, fixturePassword)
			d.check(err)
			viewer := testserver.Client{T: t, URL: s.URL, Token: want.Token}
			for _, call := range column[string](d, `
				select unnest('{dashboard,flows,devices,labels,labels/totals,suppressions,spot-checks,site,baselines,acceptances,trainings,drift}'::text[])
				union all select 'alerts/' || id from alerts union all select 'alerts/' || alert_id || '/why' from alert_excerpts where not strongest
				union all select 'models/' || id from models union all select 'gateways/' || id from gateways`) {
				if reply := viewer.Get("/api/v1/" + call); reply.Status != http.StatusOK {
					t.Errorf("%s: %d %s", call, reply.Status, reply.Body)
				}
			}
		})
	}
}

// facts counts every table's rows, decodes everything that has a format of its own, and works out the figures.
func facts(d database, services *app.Services) (lines []string) {
	for _, count := range d.eachTable(`count(*)`) {
		// Migrations add to their own lists, and may fill or drop a table that was empty.
		if !strings.HasSuffix(count, " 0") && !strings.HasPrefix(count, "goose_") && !strings.HasPrefix(count, "river_migration") {
			lines = append(lines, "rows in "+count)
		}
	}
	digest := func(what, sql string, describe func(w io.Writer, stored []byte) error) {
		sum, all := sha256.New(), column[[]byte](d, sql)
		for _, stored := range all {
			d.check(describe(sum, stored))
		}
		lines = append(lines, fmt.Sprintf("%d %s: %x", len(all), what, sum.Sum(nil)[:12]))
	}
	digest("blocks of flows", `select data from flow_blocks order by gateway_id, first_sequence`, describeFlows)
	digest("blocks of scores", `select scores from flow_blocks order by gateway_id, first_sequence`, describeScores)
	digest("blocks of evidence", `select data from alert_evidence order by alert_id, gateway_id, sequences`, describeFlows)
	digest("blocks of kept flows", `select data from kept_flows order by gateway_id, first_sequence`, describeFlows)
	digest("spot checks", `select data from spot_checks order by id`, describeFlows)
	digest("excerpts", `select data from alert_excerpts order by alert_id, strongest`, describeExcerpt)
	digest("models", `select file from models order by id`, describeModel)

	figures, err := services.Stats.Figures(d.t.Context(), stats.Query{})
	d.check(err)
	lines = append(lines, fmt.Sprintf("%d flows, %d scored, %d flagged, labels %v, confusion %v %v, AUC %.4f",
		figures.Flows, figures.Scored, figures.Flagged, figures.LabelSources, figures.Confusion.Classes, figures.Confusion.Counts, *figures.AUC))
	return append(lines, column[string](d, `select format('alert %s: %s, %s %s, %s flows, verdict %L', id, class, side, device, flows, verdict) from alerts order by id`)...)
}

func describeFlows(w io.Writer, stored []byte) error {
	flows, err := block.Decode(stored)
	if err != nil {
		return err
	}
	for i := range flows.Columns {
		c := &flows.Columns[i]
		fmt.Fprintln(w, flows.Format, c.Name, c.Key, c.Role)
		for row := range flows.Len() {
			fmt.Fprintln(w, c.Number(row), c.Text(row))
		}
	}
	return nil
}

func describeScores(w io.Writer, stored []byte) error {
	models, err := block.DecodeScores(stored)
	for _, scores := range models {
		fmt.Fprintln(w, scores.ModelID, scores.Shadow, scores.Predicted, scores.Attack)
	}
	return err
}

func describeExcerpt(_ io.Writer, stored []byte) error {
	raw, err := block.Decompress(stored)
	if err == nil {
		_, err = features.ReadExcerpt(raw)
	}
	return err
}

// describeModel relies on Load, which checks a model's known answers.
func describeModel(w io.Writer, stored []byte) error {
	_, _ = w.Write(stored)
	_, err := detector.Load(stored)
	return err
}

// checkScores sends the next batch as each gateway.
func checkScores(d database, db *store.Store, want record) {
	for gateway, scores := range want.Scores {
		sameScores(d.t, gateway, ingestAlone(d, db, gateway, want.Next).Scores, scores)
	}
}

// ingestAlone sends a batch to services that run no chore.
func ingestAlone(d database, db *store.Store, gateway, flows string) (reply ingest.Reply) {
	services := app.New(db, app.Config{})
	ctx, stop := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { services.Ingest.Run(ctx) })
	text, err := services.Ingest.Ingest(ctx, ingest.Request{Gateway: gateway, Body: strings.NewReader(flows), Scores: true})
	d.check(err)
	d.check(json.Unmarshal(text, &reply))
	return reply
}

// sameScores allows for the rounding of another processor.
func sameScores(t testing.TB, gateway string, got, want []ingest.Score) {
	t.Helper()
	near := func(a, b *float32) bool {
		return (a == nil) == (b == nil) && (a == nil || math.Abs(float64(*a-*b)) < 1e-4)
	}
	if len(got) != len(want) {
		t.Fatalf("%s has %d scores, want %d", gateway, len(got), len(want))
	}
	for i := range want {
		if *got[i].Predicted != *want[i].Predicted || !near(got[i].Attack, want[i].Attack) || !near(got[i].Anomaly, want[i].Anomaly) {
			pair, _ := json.Marshal([]ingest.Score{got[i], want[i]})
			t.Fatalf("%s, flow %d: got and want %s", gateway, i, pair)
		}
	}
}
