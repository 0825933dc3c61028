package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// TallyKey names one cell of one model's confusion matrix, for one gateway, from one moment on.
type TallyKey struct {
	At          time.Time
	GatewayID   int64
	ModelID     int64
	Truth       string
	Predicted   string
	LabelSource string
}

// Tally counts the flows in a cell.
type Tally struct {
	TallyKey
	Flows int64
	// Bins and BinFlows are a sparse histogram of the attack probability.
	Bins     []int16
	BinFlows []int64
	// Peaks is the highest probability of each of the model's classes.
	Peaks []float32
	// DevicePeaks has a run of len(Peaks) for each of Devices.
	Devices     []string
	DeviceFlows []int64
	DevicePeaks []float32

	deviceAt map[string]int
}

func cellOf(cells map[TallyKey]*Tally, key TallyKey) *Tally {
	cell := cells[key]
	if cell == nil {
		cell = &Tally{TallyKey: key}
		cells[key] = cell
	}
	return cell
}

// maxTallyDevices bounds a tally when addresses are forged. The busiest devices are kept.
const maxTallyDevices = 32768

// AddBin counts n flows in a histogram bin.
func (t *Tally) AddBin(bin int16, n int64) {
	at, found := slices.BinarySearch(t.Bins, bin)
	if !found {
		t.Bins, t.BinFlows = slices.Insert(t.Bins, at, bin), slices.Insert(t.BinFlows, at, 0)
	}
	t.BinFlows[at] += n
}

// AddFlows counts n flows whose class probabilities peak as given.
func (t *Tally) AddFlows(n int64, peaks []float32) {
	if t.Peaks == nil {
		t.Peaks = make([]float32, len(peaks))
	}
	t.Flows += n
	raise(t.Peaks, peaks)
}

// AddDevice counts n flows to or from a device.
func (t *Tally) AddDevice(device string, n int64, peaks []float32) {
	at, found := t.deviceAt[device]
	if found {
		t.DeviceFlows[at] += n
		raise(t.DevicePeaks[at*len(peaks):], peaks)
		return
	}
	if t.deviceAt == nil {
		t.deviceAt = map[string]int{}
	}
	t.deviceAt[device] = len(t.Devices)
	t.Devices, t.DeviceFlows, t.DevicePeaks = append(t.Devices, device), append(t.DeviceFlows, n), append(t.DevicePeaks, peaks...)
}

func raise(peaks, by []float32) {
	for class, p := range by {
		peaks[class] = max(peaks[class], p)
	}
}

func (t *Tally) addCounts(other *Tally) {
	t.AddFlows(other.Flows, other.Peaks)
	t.addBins(other)
}

func (t *Tally) addBins(other *Tally) {
	for i, bin := range other.Bins {
		t.AddBin(bin, other.BinFlows[i])
	}
}

func (t *Tally) add(other *Tally) {
	t.addCounts(other)
	for i := range other.Devices {
		t.addDeviceOf(other, i)
	}
}

func (t *Tally) addDeviceOf(other *Tally, i int) {
	t.AddDevice(other.Devices[i], other.DeviceFlows[i], other.peaksOfDevice(i))
}

func (t *Tally) peaksOfDevice(i int) []float32 {
	classes := len(t.DevicePeaks) / len(t.Devices)
	return t.DevicePeaks[i*classes:][:classes]
}

func (t *Tally) keepBusiestDevices() {
	if len(t.Devices) <= maxTallyDevices {
		return
	}
	all, order := *t, make([]int, len(t.Devices))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(all.DeviceFlows[b], all.DeviceFlows[a]) })
	t.Devices, t.DeviceFlows, t.DevicePeaks, t.deviceAt = nil, nil, nil, nil
	for _, i := range order[:maxTallyDevices] {
		t.addDeviceOf(&all, i)
	}
}

var insertTallies = forRows(`insert into tallies $rows`,
	"timestamptz integer bigint bigint text text text bigint smallint[] bigint[] real[] text[] bigint[] real[]")

func (t *Tally) addTo(rows *rowValues, span time.Duration) {
	t.keepBusiestDevices()
	rows.add(t.At, int(span.Seconds()), t.GatewayID, t.ModelID, t.Truth, t.Predicted, t.LabelSource, t.Flows,
		orEmpty(t.Bins), orEmpty(t.BinFlows), orEmpty(t.Peaks), orEmpty(t.Devices), orEmpty(t.DeviceFlows), orEmpty(t.DevicePeaks))
}

// orEmpty keeps a nil slice from being stored as null.
func orEmpty[T arrayElement](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

// tiers says how long a span of time each tally covers, once it is how old.
var tiers = []struct{ age, span time.Duration }{
	// Live views read every row, so a busy server's are merged as soon as can be.
	{0, 2 * time.Second},
	{6 * time.Minute, 10 * time.Second},
	{20 * time.Minute, time.Minute},
	{48 * time.Hour, time.Hour},
	{400 * 24 * time.Hour, 24 * time.Hour},
}

// Resolution is the shortest step in which tallies of an age, and all later ones, can be shown.
func Resolution(age time.Duration) time.Duration {
	span := tiers[0].span
	for _, tier := range tiers {
		if age > tier.age {
			span = tier.span
		}
	}
	return span
}

// RollUp merges tallies into the spans that their ages call for. Sums do not change.
func (s *Store) RollUp(ctx context.Context, now time.Time) error {
	for {
		tier, start, err := s.dueTier(ctx, now)
		if err == nil && tier < 0 {
			return nil
		}
		if err == nil {
			err = s.locked(ctx, talliesLock, func(tx pgx.Tx) error { return merge(ctx, tx, tier, start) })
		}
		if err != nil {
			return failed("roll up counts", err)
		}
	}
}

// spansBelow lists, in seconds, the spans that a tier merges: that of labels' corrections, and those of the tiers before it.
func spansBelow(tier int) []int32 {
	spans := []int32{0}
	for _, shorter := range tiers[:tier] {
		spans = append(spans, int32(shorter.span.Seconds()))
	}
	return spans
}

// dueTier returns the longest tier that has tallies to merge and the start of its oldest such span, or -1.
func (s *Store) dueTier(ctx context.Context, now time.Time) (tier int, start time.Time, err error) {
	var oldestBelow []*time.Time
	err = s.pool.QueryRow(ctx, `
		select array(
			select min(least((select min(at) from tallies where span = s), (select min(at) from fresh_tallies))) over (order by s)
			from unnest($1::integer[]) s order by s)`,
		spansBelow(len(tiers)-1)).Scan(&oldestBelow)
	for i, oldest := range slices.Backward(oldestBelow) {
		if span := tiers[i].span; oldest != nil && oldest.Before(now.Add(-tiers[i].age).Truncate(span)) {
			return i, oldest.Truncate(span), nil
		}
	}
	return -1, start, err
}

// merge takes one span at a time, so that a long backlog needs no more memory than a short one.
func merge(ctx context.Context, tx pgx.Tx, tier int, start time.Time) error {
	span := tiers[tier].span
	rows, _ := tx.Query(ctx, `
		delete from tallies where span = any($1) and at >= $2 and at < $3
		returning gateway_id, model_id, truth, predicted, label_source, flows, bins, bin_flows, peaks, devices, device_flows, device_peaks`,
		spansBelow(tier), start, start.Add(span))
	cells := map[TallyKey]*Tally{}
	add := func(t *Tally) {
		t.At = start
		cellOf(cells, t.TallyKey).add(t)
	}
	var t Tally
	_, err := pgx.ForEachRow(rows, []any{
		&t.GatewayID, &t.ModelID, &t.Truth, &t.Predicted, &t.LabelSource, &t.Flows,
		&t.Bins, &t.BinFlows, &t.Peaks, &t.Devices, &t.DeviceFlows, &t.DevicePeaks,
	}, func() error {
		add(&t)
		return nil
	})
	if err == nil {
		err = takeFresh(ctx, tx, start, span, add)
	}
	if err != nil {
		return err
	}
	var batch pgx.Batch
	if err := shardDevices(ctx, tx, &batch, cells, start, span); err != nil {
		return err
	}
	var merged rowValues
	for _, cell := range cells {
		cell.addTo(&merged, span)
	}
	insertTallies.queue(&batch, merged)
	queueSiteTallies(&batch, cells, start, span)
	return tx.SendBatch(ctx, &batch).Close()
}
