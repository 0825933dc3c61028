package storage_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wardwatch/wardwatch/internal/app"
	"github.com/wardwatch/wardwatch/internal/postgres"
	"github.com/wardwatch/wardwatch/internal/storage"
	"github.com/wardwatch/wardwatch/internal/testserver"
	"github.com/wardwatch/wardwatch/store"
)

const mebibyte = 1 << 20

// smallDisk is a site whose PostgreSQL has a filesystem of 400 MiB to itself. Flows are refused below 64 free, and it is nearly full below 128.
// A smaller one would stay nearly full with only the ballast and the log segments that a test leaves.
type smallDisk struct {
	*site
	cluster *postgres.Cluster
	dir     string
}

func onSmallDisk(t *testing.T, embedded bool) smallDisk {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=400m,mode=700"); err != nil {
		t.Skipf("cannot mount a small filesystem: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	cluster, err := postgres.Start(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })
	d := smallDisk{cluster: cluster, dir: dir, site: newSite(t, testserver.StartOn(t, cluster.URL(), func(services *app.Services) {
		if embedded {
			services.Storage.Disk = cluster.Space
		}
	}))}
	d.send()
	d.until("room is held back", d.hasBallast)
	return d
}

func (d smallDisk) hasBallast() bool {
	info, err := os.Stat(filepath.Join(d.dir, "postgres", "ballast"))
	return err == nil && info.Size() == 48*mebibyte
}

// leave has another program's file take all but so many bytes.
func (d smallDisk) leave(free int64) {
	d.t.Helper()
	file, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_WRONLY|os.O_CREATE, 0o600)
	d.check(err)
	defer file.Close()
	// PostgreSQL may take some room between the measuring and the taking.
	d.until("the disk is filled", func() bool {
		info, err := file.Stat()
		d.check(err)
		space, err := d.cluster.Space()
		d.check(err)
		size := max(info.Size()+space.Free-free, 1)
		if size <= info.Size() {
			return file.Truncate(size) == nil
		}
		return unix.Fallocate(int(file.Fd()), 0, 0, size) == nil
	})
}

// fill takes every byte, and then those that were held back too.
func (d smallDisk) fill() {
	d.leave(0)
	d.until("the room held back is given up", func() bool { return !d.hasBallast() })
	d.leave(0)
}

func (d smallDisk) untilAlerts(classes ...string) {
	d.t.Helper()
	d.until("the open alerts are "+strings.Join(classes, " and "), func() bool {
		reply := d.Admin.Get("/api/v1/alerts?q=disk&status=open")
		if reply.Status != http.StatusOK {
			return false
		}
		var open []string
		for _, alert := range testserver.JSON[struct{ Items []store.Alert }](reply).Items {
			open = append(open, alert.Class)
		}
		return slices.Equal(open, classes)
	})
}

func (d smallDisk) sendUntilRefused() {
	d.t.Helper()
	var reply testserver.Response
	d.until("flows are refused", func() bool { reply = d.try(); return reply.Status != http.StatusOK })
	for _, reply := range []testserver.Response{reply, d.Admin.Get("/readyz")} {
		if reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" || !strings.Contains(string(reply.Body), "disk is full") {
			d.t.Fatalf("got %d %v %s", reply.Status, reply.Header, reply.Body)
		}
	}
}

func (d smallDisk) recovers() {
	d.t.Helper()
	d.check(os.Remove(filepath.Join(d.dir, "filler")))
	d.until("it is ready", func() bool { return d.Admin.Get("/readyz").Status == http.StatusOK })
	d.until("flows are taken", func() bool { return d.try().Status == http.StatusOK })
	d.untilAlerts()
	if stored := d.stored(); stored != d.acknowledged {
		d.t.Errorf("%d flows were acknowledged, and %d are stored", d.acknowledged, stored)
	}
}

func TestAFillingDiskAlertsThenRefusesFlowsThenRecovers(t *testing.T) {
	t.Parallel()
	d := onSmallDisk(t, true)
	const password = "a long enough password"
	_, err := d.Auth.CreateUser(t.Context(), "ann", store.Admin, password)
	d.check(err)

	d.leave(100 * mebibyte)
	d.untilAlerts(storage.NearlyFullClass)
	d.send()
	// The flows themselves take the last of the room.
	d.leave(64*mebibyte + 100_000)
	d.sendUntilRefused()
	d.untilAlerts(storage.FullClass, storage.NearlyFullClass)

	form := url.Values{"name": {"ann"}, "password": {password}}.Encode()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL+"/login", strings.NewReader(form))
	d.check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	signedIn, err := http.DefaultTransport.RoundTrip(request)
	d.check(err)
	defer signedIn.Body.Close()
	if signedIn.StatusCode != http.StatusSeeOther {
		t.Errorf("signing in gave %d", signedIn.StatusCode)
	}
	for path, words := range map[string]string{
		"/": "disk is full", "/storage": "disk is full", "/alerts": "Disk full", "/alerts/1": "Free some room", "/healthz": "ok", "/metrics": "wardwatch_disk_state 2",
	} {
		if page := d.Admin.Get(path); page.Status != http.StatusOK || !strings.Contains(string(page.Body), words) {
			t.Errorf("%s gave %d, without %q", path, page.Status, words)
		}
	}
	d.recovers()
}

func TestPostgreSQLComesBackFromAPanicOnAFullDisk(t *testing.T) {
	t.Parallel()
	d := onSmallDisk(t, true)
	conn := connect(t, d.cluster.URL())
	d.fill()
	// A log segment that cannot be made is fatal to PostgreSQL.
	var err error
	for try := 0; err == nil && try < 10; try++ {
		_, err = conn.Exec(t.Context(), `select pg_switch_wal(), pg_logical_emit_message(true, 'test', repeat('x', 100000))`)
	}
	if !conn.IsClosed() {
		t.Fatalf("PostgreSQL lives on, and gave %v", err)
	}
	d.until("the gate has shut", d.Store.IsFull)
	if err := d.Ready(t.Context()); err == nil || d.try().Status != http.StatusServiceUnavailable {
		t.Errorf("it takes flows, or says that it is ready: %v", err)
	}
	d.recovers()
}

func TestAnExternalDatabasesFullDiskIsKnownByItsErrors(t *testing.T) {
	t.Parallel()
	d := onSmallDisk(t, false)
	other := testserver.StartOn(t, d.DatabaseURL)
	// An external database has no ballast, whose release would end the trouble for a moment. With so little room, none is made again.
	d.leave(64 * mebibyte)
	d.check(os.Remove(filepath.Join(d.dir, "postgres", "ballast")))
	d.leave(0)
	d.sendUntilRefused()
	// This is room for an alert, and not for flows.
	d.leave(8 * mebibyte)
	d.untilAlerts(storage.FullClass)
	// A server that has met no error must not close the other's alert.
	_ = other.Storage.WatchDisk(t.Context(), time.Now().Add(time.Minute))
	if other.Storage.DiskState() != storage.Full {
		t.Error("the other server takes the disk to have room")
	}
	d.recovers()
}
