package store_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/wardwatch/wardwatch/internal/app"
	"github.com/wardwatch/wardwatch/internal/auth"
	"github.com/wardwatch/wardwatch/internal/ingest"
	"github.com/wardwatch/wardwatch/internal/pgtest"
	"github.com/wardwatch/wardwatch/internal/testserver"
	"github.com/wardwatch/wardwatch/internal/ward"
	"github.com/wardwatch/wardwatch/store"
)

var writeFixture = flag.Bool("write-fixture", false, "add a fixture for the present schema to testdata")

// TestWriteFixture is run once for each release: go test ./store -run TestWriteFixture -write-fixture
func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("it only runs with -write-fixture")
	}
	version, err := store.LatestVersion()
	d := database{t, pgtest.URL(t)}
	d.check(err)
	path := fmt.Sprintf("testdata/schema-%04d", version.Schema)
	if _, err := os.Stat(path + ".backup"); err == nil {
		t.Fatalf("%s.backup exists, and must stay as it is once released", path)
	}

	var want record
	var tokens map[string]string
	if !t.Run("use a server", func(t *testing.T) { tokens, want.Next = useEverything(t, testserver.StartOn(t, d.url)) }) {
		return
	}
	// As retention would, so that the quiet ward's context rests on its snapshot alone.
	d.exec(`delete from flow_blocks b using context_snapshots s where s.gateway_id = b.gateway_id and b.first_sequence < s.sequence`)
	db, err := store.Open(t.Context(), d.url)
	d.check(err)
	// With no chore running, this batch's counts stay as they were packed.
	ingestAlone(d, db, "late ward", want.Next)
	want.Facts, want.Token = facts(d, app.New(db, app.Config{})), tokens["viewer"]
	db.Close()
	file := d.backUp()

	s := testserver.StartOn(t, d.url)
	want.Scores = map[string][]ingest.Score{}
	for _, name := range []string{"busy ward", "quiet ward"} {
		gateway := testserver.Client{T: t, URL: s.URL, Token: tokens[name]}
		want.Scores[name] = testserver.JSON[ingest.Reply](gateway.Post("/api/v1/flows?scores=true", []byte(want.Next))).Scores
	}
	text, err := json.MarshalIndent(want, "", "")
	d.check(err)
	d.check(os.MkdirAll("testdata", 0o755))
	d.check(os.WriteFile(path+".json", append(text, '\n'), 0o644))
	d.check(os.WriteFile(path+".backup", file, 0o644))
	t.Logf("wrote %s.backup, of %d bytes; its tables hold %v", path, len(file), d.eachTable(`count(*)`))
}

// useEverything leaves rows in as many tables as it can. It returns some tokens, and the busy ward's next flows.
func useEverything(t *testing.T, s *testserver.Server) (tokens map[string]string, next string) {
	d := database{t, s.DatabaseURL}
	call := func(method, path, body string, args ...any) {
		t.Helper()
		if reply := s.Admin.Do(method, "/api/v1"+path, fmt.Appendf(nil, body, args...)); reply.Status >= 300 {
			t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
		}
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	busy, quiet := s.Client("busy ward", store.Gateway, true), s.Client("quiet ward", store.Gateway, false)
	traffic, calm := ward.New(ward.Config{Seed: 2, AttackEvery: 12 * time.Second}), ward.New(ward.Config{Seed: 3, Quiet: true})
	sent := 0
	send := func(gateway testserver.Client, from *ward.Ward, batches, size int) {
		for range batches {
			sent++
			testserver.JSON[ingest.Reply](gateway.Post("/api/v1/flows", ward.CSV(from.Next(size)), "Idempotency-Key", fmt.Sprint(sent)))
		}
	}

	call("POST", "/users", `{"name":%q,"role":"analyst","password":%q}`, fixtureUser, fixturePassword)
	_, err := s.Auth.SignIn(t.Context(), auth.Client{}, fixtureUser, fixturePassword)
	d.check(err)
	call("PUT", "/site", `{"subnets":[{"prefix":"10.20.0.0/16","zone":"medical","ward":"Simulated"}]}`)
	call("POST", "/site/peers", `{"address":"203.0.113.9","verdict":"approved"}`)
	call("POST", "/imports", "%s", traffic.Inventory())
	call("POST", "/imports/1/apply", `{}`)
	call("POST", "/channels", `{"name":"SOAR","kind":"webhook","url":%q,"min_severity":"low"}`, receiver.URL)
	send(quiet, calm, 5, 10_000)
	call("PUT", "/spot-checks/settings", `{"per_day":5}`)
	d.await(`select exists (select from context_snapshots)`)
	s.Admin.Activate(readFile(t, firstModel))
	send(quiet, calm, 1, 100)
	send(busy, traffic, 8, 500)
	call("POST", "/heartbeat", `{"sent_at":%[1]q,"exporters":[{"address":"10.20.0.1","last_seen":%[1]q}]}`, time.Now().Format(time.RFC3339))

	alerts := column[int64](d, `select id from alerts order by model_id is null, flows desc`)
	call("POST", fmt.Sprint("/alerts/", alerts[0], "/actions"), `{"action":"close","verdict":"true_attack","note":"Simulated."}`)
	call("POST", fmt.Sprint("/alerts/", alerts[1], "/actions"), `{"action":"close","verdict":"false_positive"}`)
	call("POST", fmt.Sprint("/alerts/", alerts[2], "/actions"), `{"action":"assign","assignee":%q}`, fixtureUser)
	call("POST", "/suppressions", `{"class":"scan","source":"10.20.9.9","reason":"The vulnerability scanner"}`)
	call("POST", "/acceptances", `{"target":"10.20.9.0/24"}`)
	id := d.number(`select id from gateways where name = 'busy ward'`)
	call("POST", "/labels", `{"gateway_id":%d,"first_sequence":0,"last_sequence":49,"class":"normal"}`, id)
	call("POST", "/spot-checks/draw", `{"count":3}`)
	call("PUT", "/spot-checks/1/answer", `{"answer":"normal"}`)
	call("POST", fmt.Sprint("/gateways/", id, "/baseline"), "")
	call("POST", "/trainings", `{}`)
	d.await(`select exists (select from gateways where baseline_id is not null) and exists (select from trainings where ended_at is not null)`)
	call("POST", fmt.Sprint("/models/", d.number(`select model_id from trainings`), "/shadow"), "")
	send(busy, traffic, 2, 500)

	d.await(`select not exists (select from stale_labels) and not exists (select from stale_blocks) and not exists (select from unkept_blocks)
		and exists (select from notifications where state = 'sent') and exists (select from drift) and exists (select from contacts)
		and not exists (select from gateways left join followed on gateway_id = id where accepted > coalesce(sequence, 0))`)
	// Whoever restores this must send nothing anywhere.
	call("PUT", "/channels/1", `{"name":"SOAR","paused":true}`)
	return map[string]string{"busy ward": busy.Token, "quiet ward": quiet.Token, "viewer": s.Client("viewer", store.Viewer, false).Token},
		string(ward.CSV(traffic.Next(60)))
}
