// Package features turns flows into a model's inputs. A Context remembers each
// device's last flows and usual levels, whatever the model; an Encoder, which
// belongs to a model, makes numbers of the rows that the context hands out.
package features

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wardwatch/wardwatch/flow"
)

// MaxWindow is the most flows of one device that a model can see at once.
const MaxWindow = 32

const (
	// A context's two tiers hold over 20,000 devices each, of 30 numbers.
	establishedBytes = 128 << 20
	probationBytes   = 32 << 20
	// probationFlows is how many flows a device sends before it may be established.
	probationFlows = 4
	// idleRounds is how many flows the average established device sends before
	// a silent one must give way to a newcomer.
	idleRounds = 64
	// maxFields bounds the field names that a context knows. Past it, it starts afresh.
	maxFields = 1024
)

// Context is the recent past of the devices behind one gateway, or in one file,
// keyed by source address. Flows with no address are one device. Its state
// depends only on the flows and their order, never on how they were batched.
// It is not safe for concurrent use.
//
// New addresses wait on probation, where they push out only each other, so
// forged sources cannot make it forget real devices.
type Context struct {
	fields  []string // keys, in order of first use
	indexOf map[string]int
	devices map[string]*device

	established, probation           tier
	establishedLimit, probationLimit int
	// clock counts established devices' flows, so a flood of new addresses ages nobody.
	clock   uint64
	frames  uint64
	columns []cells
	// rowBytes is the last batch's mean row size, a guess at the next one's.
	rowBytes int
	// lastStreams is the same for the number of streams.
	lastStreams int
}

// NewContext returns a context that has seen nothing.
func NewContext() *Context {
	return &Context{
		indexOf:          map[string]int{},
		devices:          map[string]*device{},
		establishedLimit: establishedBytes,
		probationLimit:   probationBytes,
	}
}

// Usable reports whether a context passes fields of this role on to models.
// Patient data reaches it only where an admin has asked for that.
func Usable(role flow.Role) bool { return role == flow.Measurement || role == flow.Patient }

// Devices is the number of devices remembered.
func (c *Context) Devices() int { return len(c.devices) }

// Advance takes in a batch, and returns its flows with their devices' past.
// The frame stays valid after later calls.
func (c *Context) Advance(b *flow.Batch) *Frame {
	columns := c.bind(b)
	c.frames++
	f := releasedFrames.Get().(*Frame)
	f.Batch, f.fields = b, c.fields
	f.Streams = slices.Grow(f.Streams[:0], min(c.lastStreams, b.Len()))
	f.rows = slices.Grow(f.rows[:0], (c.rowBytes+4)*b.Len()+rowHeader+numberSize*len(columns))
	f.starts = slices.Grow(f.starts[:0], b.Len())[:b.Len()]
	streamOf := make([]int32, b.Len())
	sources := b.WithRole(flow.Source)
	for i := range b.Len() {
		d := c.device(sources.Cell(i))
		if d.frame != c.frames {
			d.frame, d.stream = c.frames, int32(len(f.Streams))
			f.Streams = append(f.Streams, Stream{ID: d.id, Before: d.flows, history: d.history})
		}
		streamOf[i], f.starts[i] = d.stream, len(f.rows)
		f.rows = appendRow(f.rows, columns, i, d)
		row := f.rows[f.starts[i]:]
		d.remember(row)
		d.widestRow = max(d.widestRow, len(row))
		c.place(d)
	}
	f.group(streamOf)
	c.rowBytes, c.lastStreams = len(f.rows)/max(b.Len(), 1), len(f.Streams)
	clear(c.columns) // so as not to keep the batch alive
	return f
}

// cells is one field of a batch. Either slice may be nil.
type cells struct {
	numbers []float64
	texts   []string
}

func (c *cells) present(i int) bool {
	return c.numbers != nil && !math.IsNaN(c.numbers[i]) || c.texts != nil && c.texts[i] != ""
}

// bind lays out the batch's usable columns in the order of the context's fields.
func (c *Context) bind(b *flow.Batch) []cells {
	type newcomer struct {
		cells
		key      string
		firstRow int
	}
	var newcomers []newcomer
	columns, next := slices.Grow(c.columns[:0], len(c.fields))[:len(c.fields)], 0
	for i := range b.Columns {
		column := &b.Columns[i]
		if !Usable(column.Role) {
			continue
		}
		values := cells{column.Numbers, column.Texts}
		// Fields mostly come in the same order as before.
		known := next < len(c.fields) && c.fields[next] == column.Key
		if !known {
			next, known = c.indexOf[column.Key]
		}
		if known {
			columns[next] = values
			next++
			continue
		}
		for row := range b.Len() {
			if values.present(row) {
				newcomers = append(newcomers, newcomer{values, strings.Clone(column.Key), row})
				break
			}
		}
	}
	if len(c.fields) > 0 && len(c.fields)+len(newcomers) > maxFields {
		*c = *NewContext()
		return c.bind(b)
	}
	slices.SortFunc(newcomers, func(p, q newcomer) int {
		return cmp.Or(p.firstRow-q.firstRow, strings.Compare(p.key, q.key))
	})
	for _, n := range newcomers {
		c.indexOf[n.key] = len(c.fields)
		c.fields = append(c.fields, n.key)
		columns = append(columns, n.cells)
	}
	c.columns = columns
	return columns
}

func (c *Context) device(address string) *device {
	d := c.devices[address]
	if d == nil {
		d = newDevice(strings.Clone(address))
		c.devices[d.address] = d
		c.probation.add(d, 0)
	}
	return d
}

// place files a device that has just sent a flow as the newest of its tier.
func (c *Context) place(d *device) {
	if d.tier == &c.established {
		c.clock++
	}
	d.lastActive = c.clock
	d.tier.remove(d)
	if size := d.sizeGrown(); d.flows >= probationFlows && c.makeRoom(size) {
		c.established.add(d, size)
		return
	}
	c.probation.add(d, d.sizeNow())
	for c.probation.size > c.probationLimit && c.probation.oldest != d {
		c.forget(c.probation.oldest)
	}
}

// makeRoom frees space among the established devices, at the cost of idle ones only.
func (c *Context) makeRoom(size int) bool {
	for c.established.size+size > c.establishedLimit {
		oldest := c.established.oldest
		if oldest == nil || c.clock-oldest.lastActive <= idleRounds*uint64(c.established.devices) {
			return false
		}
		c.forget(oldest)
	}
	return true
}

func (c *Context) forget(d *device) {
	d.tier.remove(d)
	delete(c.devices, d.address)
}
