package features

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wardwatch/wardwatch/flow"
)

func read(t rapid.TB, text string) *flow.Batch {
	t.Helper()
	r, err := flow.NewReader(strings.NewReader(text), flow.Options{})
	if err != nil {
		t.Fatal(err)
	}
	b, err := r.Read(math.MaxInt)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func snapshotOf(t rapid.TB, c *Context) []byte {
	t.Helper()
	var snapshot bytes.Buffer
	if err := c.Save(&snapshot); err != nil || snapshot.Len() != c.SavedSize() {
		t.Fatalf("%d bytes were saved, of %d: %v", snapshot.Len(), c.SavedSize(), err)
	}
	return snapshot.Bytes()
}

func restore(c *Context, snapshot []byte) error {
	return c.Restore(bytes.NewReader(snapshot), len(snapshot))
}

// tinyContext holds a handful of devices in each tier.
func tinyContext() *Context {
	c := NewContext()
	c.establishedLimit, c.probationLimit = 4000, 1500
	return c
}

func rowsOf(f *Frame) (rows []string) {
	for i := range f.Len() {
		rows = append(rows, string(f.Row(i)))
	}
	return rows
}

// Each JSON request has only the keys that its flows use, in the order that they use them.
func TestStateDependsOnlyOnTheFlows(t *testing.T) {
	record := rapid.Custom(func(t *rapid.T) string {
		cells := []string{fmt.Sprintf(`"src_addr":"10.0.0.%d"`, rapid.IntRange(0, 15).Draw(t, "device"))}
		for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.ID).Draw(t, "keys") {
			cells = append(cells, fmt.Sprintf("%q:%s", key, rapid.SampledFrom([]string{"0", "7", "-1e40", "0.003", `"tcp"`, `"M"`, "null"}).Draw(t, "cell")))
		}
		return "{" + strings.Join(cells, ",") + "}\n"
	})
	rapid.Check(t, func(t *rapid.T) {
		requests := rapid.SliceOfN(rapid.SliceOfN(record, 1, 30), 1, 12).Draw(t, "requests")
		whole, cut := tinyContext(), tinyContext()
		want := rowsOf(whole.Advance(read(t, strings.Join(slices.Concat(requests...), ""))))
		var frames []*Frame
		for _, request := range requests {
			frames = append(frames, cut.Advance(read(t, strings.Join(request, ""))))
			if rapid.Bool().Draw(t, "restart") {
				snapshot := snapshotOf(t, cut)
				cut = NewContext()
				if err := restore(cut, snapshot); err != nil {
					t.Fatal(err)
				}
				cut.establishedLimit, cut.probationLimit = whole.establishedLimit, whole.probationLimit
			}
		}
		var got []string
		for _, frame := range frames {
			got = append(got, rowsOf(frame)...)
		}
		if !slices.Equal(got, want) || !bytes.Equal(snapshotOf(t, cut), snapshotOf(t, whole)) {
			t.Fatal("the rows or the state differ")
		}
	})
}

// flowsFrom has one flow from each address in turn, for some rounds.
func flowsFrom(t *testing.T, prefix string, devices, rounds int) *flow.Batch {
	t.Helper()
	var text strings.Builder
	text.WriteString("src_addr,bytes\n")
	for i := range devices * rounds {
		fmt.Fprintf(&text, "%s%d,%d\n", prefix, i%devices, i)
	}
	return read(t, text.String())
}

func TestPastIsTheDevicesLastRowsAndOutlivesLaterFrames(t *testing.T) {
	c := NewContext()
	first := c.Advance(flowsFrom(t, "pump", 2, 40))
	second := c.Advance(flowsFrom(t, "pump", 2, 1))
	c.Advance(flowsFrom(t, "pump", 2, 100))
	past := second.Streams[1].AppendPast(nil, MaxWindow)
	if len(past) != MaxWindow-1 || second.Streams[1].Before != 40 {
		t.Fatalf("%d rows after %d flows", len(past), second.Streams[1].Before)
	}
	for age, row := range slices.Backward(past) {
		if !bytes.Equal(row, first.Row(79-2*(len(past)-1-age))) {
			t.Fatalf("row %d of the past is wrong", age)
		}
	}
}

func TestForgedSourcesCannotPushOutRealDevices(t *testing.T) {
	c := tinyContext()
	c.Advance(flowsFrom(t, "pump", 3, 10))
	c.Advance(flowsFrom(t, "forged", 5000, 1))
	for i := range 300 {
		c.Advance(flowsFrom(t, fmt.Sprint("patient-forger", i), 1, 2*probationFlows))
	}
	if c.Devices() > 20 {
		t.Errorf("%d devices are remembered", c.Devices())
	}
	for _, stream := range c.Advance(flowsFrom(t, "pump", 3, 1)).Streams {
		if stream.Before != 10 {
			t.Errorf("a real device has %d flows of past", stream.Before)
		}
	}
}

func TestSilentDevicesGiveWay(t *testing.T) {
	c := tinyContext()
	for i := range 9 {
		c.Advance(flowsFrom(t, fmt.Sprint("old", i, "-"), 1, 5))
	}
	c.Advance(flowsFrom(t, "old0-", 1, 10*idleRounds))
	c.Advance(flowsFrom(t, "new", 1, 5))
	if c.devices["new0"].tier != &c.established {
		t.Error("a newcomer stays on probation while silent devices hold their places")
	}
}

func TestEndlessFieldNamesAreBounded(t *testing.T) {
	c := NewContext()
	for i := range maxFields + 10 {
		c.Advance(read(t, fmt.Sprintf(`{"field%d":1}`, i)))
	}
	if len(c.fields) != 10 {
		t.Errorf("%d fields", len(c.fields))
	}
}

func TestMemoryOfADevice(t *testing.T) {
	const devices, fields = 500, 30
	b := flowsFrom(t, "10.1.2.", devices, 1)
	for field := range fields - 1 {
		b.Columns = append(b.Columns, flow.Column{Key: fmt.Sprint(field), Role: flow.Measurement, Numbers: b.Columns[1].Numbers})
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, c := heap(), NewContext()
	for range 2 * MaxWindow {
		c.Advance(b)
	}
	if each := (heap() - before) / c.Devices(); each > 6200 || 20_000*c.established.size/devices > establishedBytes {
		t.Errorf("a device of %d numbers takes %d bytes, and is charged %d", fields, each, c.established.size/devices)
	}
	runtime.KeepAlive(b)
}

func TestDamagedSnapshotsAreRefused(t *testing.T) {
	c := NewContext()
	b := read(t, "src_addr,bytes,flags\na,1,x\nb,0,\na,3,yy\n")
	c.Advance(b)
	snapshot := snapshotOf(t, c)
	for at := range snapshot {
		damaged := slices.Clone(snapshot)
		damaged[at] ^= 0x82
		if restore(NewContext(), damaged) == nil || restore(NewContext(), snapshot[:at]) == nil {
			t.Fatalf("damage at byte %d went unnoticed", at)
		}
		// Behind a valid checksum, whatever is accepted must be safe to use.
		end := len(damaged) - crc32.Size
		binary.LittleEndian.PutUint32(damaged[end:], crc32.ChecksumIEEE(damaged[:end]))
		restored := NewContext()
		err := restore(restored, damaged)
		if at == 0 && (err == nil || !strings.Contains(err.Error(), "format")) {
			t.Errorf("another version gives %v", err)
		}
		for _, stream := range restored.Advance(b).Streams {
			stream.AppendPast(nil, MaxWindow)
		}
	}
}

func TestBaselineIgnoresABurstButFollowsAChange(t *testing.T) {
	d := &device{}
	observe := func(value float64, flows int) (octaves float32) {
		for i := range flows {
			row := appendRow(nil, []cells{{numbers: []float64{value * (1 + 0.04*float64(i%3-1))}}}, 0, d)
			octaves = deviationOctaves(int8(row[rowHeader]))
		}
		return octaves
	}
	observe(100, 200)
	if got := observe(1600, 29); math.Abs(float64(got)-4) > 0.3 {
		t.Errorf("at the end of a sixteenfold burst the deviation is %g octaves", got)
	}
	if got := observe(100, 2); abs(got) > 0.1 {
		t.Errorf("after the burst the deviation is %g octaves", got)
	}
	if got := observe(1600, 599); abs(got) > 0.1 {
		t.Errorf("long after a lasting change the deviation is %g octaves", got)
	}
}

func TestPackedNumbersStayClose(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		distance := rapid.Int32Range(-60*octave, 60*octave).Draw(t, "distance")
		if want, got := float32(distance)/octave, deviationOctaves(deviationCode(distance)); abs(got-want) > (abs(want)+0.002)/16 {
			t.Fatalf("a distance of %g octaves is kept as %g", want, got)
		}
		if port := rapid.IntRange(0, 65535).Draw(t, "port"); narrow(float64(port)) != math.Float32bits(float32(port)) {
			t.Fatalf("port %d is not kept exactly", port)
		}
	})
}
