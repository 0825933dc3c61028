package e2e_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/wardwatch/wardwatch/internal/auth"
	"github.com/wardwatch/wardwatch/internal/pgtest"
	"github.com/wardwatch/wardwatch/internal/testserver"
	"github.com/wardwatch/wardwatch/internal/ward"
)

const memoryCap = 512_000_000

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

// zstdFrame does not say how much it holds.
func zstdFrame(content []byte) []byte {
	var packed bytes.Buffer
	w, _ := zstd.NewWriter(&packed)
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

// gzipBomb unpacks to a header, and 1 GiB of a pattern.
func gzipBomb(header, pattern string) []byte {
	piece := bytes.Repeat([]byte(pattern), 2<<20/len(pattern))
	return append(gzipped([]byte(header)), bytes.Repeat(gzipped(piece), 1<<30/len(piece))...)
}

// forgedModel has a valid checksum, and one tensor of size bytes.
func forgedModel(description, shape string, size int) []byte {
	blank := strings.Repeat("0", 64)
	header := fmt.Sprintf(`{"__metadata__":{"checksum":%q,"format":"wardwatch-model","version":"1","model":%q},`+
		`"kelm.centres":{"dtype":"F32","shape":[%s],"data_offsets":[0,%d]}}`, blank, description, shape, size)
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), make([]byte, size))
	return bytes.Replace(file, []byte(blank), fmt.Appendf(nil, "%x", sha256.Sum256(file)), 1)
}

// usage returns a process's peak resident bytes, and its processor time.
func usage(t *testing.T, pid int) (peak int, cpu time.Duration) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &peak); err != nil {
		t.Fatalf("the server has died: %v", err)
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	for _, field := range strings.Fields(string(stat))[13:15] {
		ticks, _ := strconv.Atoi(field)
		cpu += time.Duration(ticks) * 10 * time.Millisecond
	}
	return peak << 10, cpu
}

// sendSlowly sends a start at once, and then a byte a second. It returns what came back before the server hung up.
func sendSlowly(address, start string) string {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err.Error()
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	go func() {
		for _, err := io.WriteString(connection, start); err == nil; _, err = io.WriteString(connection, "a") {
			time.Sleep(time.Second)
		}
	}()
	reply, err := io.ReadAll(connection)
	if os.IsTimeout(err) {
		return "nothing, for a minute"
	}
	return string(reply)
}

func TestAbuseIsRefusedQuicklyUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	// Threads' stacks count towards this cap even while untouched, so they are made small.
	server := launch(t, t.Output(), "sh", "-c", fmt.Sprintf(`ulimit -s 1024 && ulimit -d %d && exec "$@"`, memoryCap>>10), "sh",
		testserver.Binary(t), "serve", "--database-url", database, "--listen", "127.0.0.1:0")
	url := server.url()
	admin := client(t, url, "--database-url", database, "--name", "admin", "--role", "admin")
	var gateways []string
	for i := range 4 {
		body := fmt.Appendf(nil, `{"name":"ward %d","role":"gateway"}`, i)
		gateways = append(gateways, testserver.JSON[auth.NewToken](admin.Post("/api/v1/tokens", body, "Content-Type", "application/json")).Secret)
	}
	honest := func() {
		if reply := admin.Post("/api/v1/flows", ward.CSV(ward.New(ward.Config{Seed: 1}).Next(1000))); reply.Status != http.StatusOK {
			t.Errorf("an honest batch gets %d %s", reply.Status, reply.Body)
		}
	}
	honest()

	const header = "src_ip,note,class\n"
	zeros := gzipBomb("", "\x00")
	rows, long := gzipBomb(header, "10.0.0.1,1,normal\n"), gzipBomb(header, "10.0.0.1,"+strings.Repeat("a", 1e6)+",normal\n")
	endless, blank := gzipBomb(header, "a"), gzipBomb(header, "\n")
	frames := bytes.Repeat(zstdFrame(make([]byte, 32<<20)), 32)
	var columns []string
	for i := range 500 {
		columns = append(columns, fmt.Sprint("c", i))
	}
	hollow := func(columns []string, rows int) []byte {
		return []byte("name,ip," + strings.Join(columns, ",") + "\n" + strings.Repeat("a,10.0.0.1"+strings.Repeat(",", len(columns))+"\n", rows))
	}
	const flows, models, dataset, archive = "flows", "models", "trainings/dataset", "gateways/1/archive"
	attacks := []struct {
		call   string
		body   []byte
		copies int
		reason string
	}{
		{flows, rows, 40, "at most 16 MiB"},
		{flows, frames, 40, "at most 16 MiB"},
		{flows, []byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), 4, "window"},
		{flows, gzipped(hollow(columns[:320], 50_001)), 4, "cells"},
		{flows, gzipped(bytes.ReplaceAll(hollow(columns[:160], 50_001), []byte(",,"), []byte(",a,1"))), 4, "cells"},
		{flows, gzipped(zeros), 4, "compressed with gzip"},
		{flows, zstdFrame(zeros), 4, "compressed with gzip"},
		{flows, gzipped(frames), 4, "compressed with zstd"},
		{models, zeros, 2, "not a model file"},
		{models, forgedModel("{}", "1000000,1000000", 4), 20, "does not match its size"},
		{models, forgedModel(`{"network":{"kind":"bigru","inputs":8192,"hidden":1024,"window":128,"classes":1024}}`, "1", 4), 20, "the limit is"},
		{models, forgedModel(`{"encoding":[`+strings.Repeat("0,", 3e6)+"0]}", "1", 4), 4, "values"},
		{models, forgedModel("{}", "2000,8192", 2000*8192*4), 4, "memory cap leaves room"},
		{models, forgedModel("{}", "500,8192", 500*8192*4), 4, "kernel tensor"},
		{dataset, rows, 2, "of memory allowed"},
		{dataset, long, 2, "times its size"},
		{dataset, endless, 2, "times its size"},
		{dataset, gzipped(rows), 2, "compressed with gzip"},
		{dataset, frames, 2, "compressed with zstd"},
		{archive, long, 3, "after storing 0 flows"},
		{archive, blank, 1, "times its size"},
		{"imports", rows, 4, "compressed with gzip"},
		{"imports", hollow(columns, 30_000), 2, "cells"},
		{"labels/import", frames, 4, "compressed with zstd"},
	}

	var attackers sync.WaitGroup
	for range 50 {
		post := "POST /api/v1/flows HTTP/1.1\r\nHost: a\r\nContent-Length: 60000\r\nAuthorization: Bearer "
		for start, want := range map[string]string{post: "", post + "nobody\r\n\r\n": "HTTP/1.1 401", "POST /login HTTP/1.1\r\nHost: a\r\nContent-Length: 60000\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\n": "HTTP/1.1 408"} {
			attackers.Go(func() {
				if reply := sendSlowly(strings.TrimPrefix(url, "http://"), start); !strings.HasPrefix(reply, want) || strings.HasPrefix(reply, "nothing") {
					t.Errorf("a slow sender of %.20q got %.60q", start, reply)
				}
			})
		}
	}
	for _, attack := range attacks {
		for i := range attack.copies {
			token := admin.Token
			if attack.call == flows {
				token = gateways[i%len(gateways)]
			}
			attackers.Go(func() {
				// On a slow machine, some wait so long behind the others that they are told to come back.
				status, text := http.StatusTooManyRequests, ""
				for try := 0; try < 5 && status == http.StatusTooManyRequests; try++ {
					status, text = exchange(http.DefaultClient, http.MethodPost, url+"/api/v1/"+attack.call, token, bytes.NewReader(attack.body))
				}
				// A server that has refused a body hangs up, and a sender who is still writing may see only that.
				hungUp := status == 0 && (strings.Contains(text, "broken pipe") || strings.Contains(text, "reset by peer"))
				if !hungUp && (status/100 != 4 || !strings.Contains(text, attack.reason)) {
					t.Errorf("%s, wanting %q: %d %.200s", attack.call, attack.reason, status, text)
				}
			})
		}
	}
	honest()
	attackers.Wait()
	honest()

	// Unpacking any one of the bombs whole would take seconds.
	peak, cpu := usage(t, server.Process.Pid)
	t.Logf("the server peaked at %d MB, and used %v of processor time", peak/1e6, cpu)
	if peak > memoryCap || cpu > time.Minute {
		t.Error("that is too much")
	}
}
