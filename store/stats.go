package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// TallyFilter picks tallies received in [From, To). A zero id means all.
type TallyFilter struct {
	From, To  time.Time
	GatewayID int64
	ModelID   int64
}

const tallyFilter = `at >= $1 and at < $2 and $3::bigint in (0, gateway_id) and $4::bigint in (0, model_id)`

// rows is the from and where clauses that give the chosen tallies, for the filter's fields as the first four arguments.
func (f TallyFilter) rows() string {
	table := `tallies`
	if f.GatewayID == 0 {
		table = siteTallies
	}
	return ` from ` + table + ` where ` + tallyFilter
}

// Cells sums the chosen tallies by model, true class, predicted class and label source.
// Only cells with a true class have a histogram, and none has peaks or devices.
func (s *Store) Cells(ctx context.Context, f TallyFilter) ([]*Tally, error) {
	var cells []*Tally
	byKey := map[TallyKey]*Tally{}
	add := func(t *Tally) {
		key := TallyKey{ModelID: t.ModelID, Truth: t.Truth, Predicted: t.Predicted, LabelSource: t.LabelSource}
		cell := cellOf(byKey, key)
		if len(byKey) > len(cells) {
			cells = append(cells, cell)
		}
		if cell.Flows += t.Flows; t.Truth != "" {
			cell.addBins(t)
		}
	}
	err := s.readTallies(ctx, f, freshCounts, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			select model_id, truth, predicted, label_source, flows, bins, bin_flows`+f.rows()+` and truth <> ''
			union all
			select model_id, '', predicted, '', sum(flows)::bigint, null, null`+f.rows()+` and truth = '' group by 1, 3`,
			planAnew, f.From, f.To, f.GatewayID, f.ModelID)
		var t Tally
		_, err := pgx.ForEachRow(rows, []any{&t.ModelID, &t.Truth, &t.Predicted, &t.LabelSource, &t.Flows, &t.Bins, &t.BinFlows}, func() error {
			add(&t)
			return nil
		})
		return err
	}, add)
	return cells, failed("read counts", err)
}

// Step is what one model said of the flows that it gave one class, in one step of time.
type Step struct {
	At        time.Time
	ModelID   int64
	Predicted string
	Flows     int64
	Peaks     []float32
}

// Steps returns the chosen tallies as steps of time, for all flows or for those to and from one device.
// Several may share a time, model and class. A device's are over all gateways. classes is the most that any model has.
func (s *Store) Steps(ctx context.Context, f TallyFilter, step time.Duration, device string, classes int) (steps []Step, err error) {
	columns := freshCounts
	if device != "" {
		columns, f.GatewayID = freshDevices, 0
	}
	fresh := map[TallyKey]*Tally{}
	err = s.readTallies(ctx, f, columns, func(tx pgx.Tx) (err error) {
		steps, err = mergedSteps(ctx, tx, f, step, device, classes)
		return err
	}, func(t *Tally) {
		seconds := int64(step.Seconds())
		key := TallyKey{At: time.Unix(t.At.Unix()/seconds*seconds, 0), ModelID: t.ModelID, Predicted: t.Predicted}
		if device == "" {
			cellOf(fresh, key).AddFlows(t.Flows, t.Peaks)
		} else if i := slices.Index(t.Devices, device); i >= 0 {
			cellOf(fresh, key).AddFlows(t.DeviceFlows[i], t.peaksOfDevice(i))
		}
	})
	for _, t := range fresh {
		steps = append(steps, Step{t.At, t.ModelID, t.Predicted, t.Flows, t.Peaks})
	}
	return steps, failed("read the series", err)
}

func mergedSteps(ctx context.Context, tx pgx.Tx, f TallyFilter, step time.Duration, device string, classes int) ([]Step, error) {
	if device == "" {
		peaks := make([]string, classes)
		for class := range peaks {
			peaks[class] = fmt.Sprintf("max(peaks[%d])", class+1)
		}
		return many[Step](ctx, tx, "read the site's counts", `
			select date_bin($5, at, 'epoch') as at, model_id, predicted, sum(flows)::bigint as flows,
				array_remove(array[`+strings.Join(peaks, ", ")+`]::real[], null) as peaks
			`+f.rows()+` group by 1, 2, 3`, planAnew, f.From, f.To, f.GatewayID, f.ModelID, step)
	}
	return many[Step](ctx, tx, "read the device's counts", `
		select date_bin($4, at, 'epoch') as at, model_id, predicted, device_flows[i] as flows, device_peaks[(i - 1) * n + 1 : i * n] as peaks
		from (
			select at, model_id, predicted, devices, device_flows, device_peaks from tallies where span = 0
			union all
			select at, model_id, predicted, devices, device_flows, device_peaks from device_tallies where shard = $6
		) kept, array_position(devices, $5) i, lateral (select cardinality(device_peaks) / cardinality(devices) as n) classes
		where at >= $1 and at < $2 and $3::bigint in (0, model_id) and i is not null`,
		planAnew, f.From, f.To, f.ModelID, step, device, shardOf(device))
}

// Extent is when the first and the last stored flows were received. Both are nil before any has been.
type Extent struct {
	First *time.Time `json:"first"`
	Last  *time.Time `json:"last"`
}

// Extent says where in time the data is.
func (s *Store) Extent(ctx context.Context) (Extent, error) {
	return one[Extent](ctx, s.pool, "find the data's extent", `select min(at) as first, max(at) as last from counted_flows`)
}

// busiestSample is about how many entries of the latest tallies say which devices are busiest.
const busiestSample = 4000

// BusiestDevices lists the addresses with the most flows in the latest tallies.
func (s *Store) BusiestDevices(ctx context.Context, limit int) ([]string, error) {
	flows, entries := map[string]int64{}, 0
	add := func(t *Tally) {
		for i, device := range t.Devices {
			flows[device] += t.DeviceFlows[i]
		}
		entries += len(t.Devices)
	}
	rows, _ := s.pool.Query(ctx, `
		select `+freshDevices+` from (
			select *, sum(flows) over (order by at desc rows unbounded preceding) - flows as later from fresh_tallies order by at desc limit 100
		) latest where later < $1`, busiestSample)
	err := eachFresh(rows, add)
	if err == nil && entries < busiestSample {
		rows, _ = s.pool.Query(ctx, `
			select devices, device_flows from (
				select *, sum(cardinality(devices)) over (order by at desc rows unbounded preceding) - cardinality(devices) as later
				from (
					(select at, devices, device_flows from tallies where span = 0 order by at desc limit 100)
					union all
					(select at, devices, device_flows from device_tallies order by at desc limit 1000)) newest
			) latest where later < $1`, busiestSample-entries)
		var t Tally
		_, err = pgx.ForEachRow(rows, []any{&t.Devices, &t.DeviceFlows}, func() error {
			add(&t)
			return nil
		})
	}
	devices := slices.SortedFunc(maps.Keys(flows), func(a, b string) int { return cmp.Or(cmp.Compare(flows[b], flows[a]), cmp.Compare(a, b)) })
	return devices[:min(len(devices), limit)], failed("list devices", err)
}
