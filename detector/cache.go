package detector

import (
	"slices"

	"github.com/wardwatch/wardwatch/detector/features"
	"github.com/wardwatch/wardwatch/detector/kernel"
	"github.com/wardwatch/wardwatch/detector/nn"
)

const (
	// chunkRows is the most rows that are encoded and projected at once.
	chunkRows = 192
	// The cache begins small, and doubles while it misses often. Its rows are a power of two.
	minCacheRows  = 512
	maxCacheBytes = 26 << 20
	farBytes      = 8 << 20
)

// projectionCache keeps the projections of recent rows, so that a flow is
// projected once for all the windows that hold it. It only ever saves work: a
// projection made again has the same bits.
//
// Rows are written round a ring, and named by a serial number that counts every
// row ever written, so that an overwritten one is known by its age.
type projectionCache struct {
	rows kernel.Matrix
	next int64
	// pasts is indexed by the low bits of a stream's ID, which are handed out in turn.
	pasts []past
	// serials has, for each of pasts, the depth rows before the device's next flow, oldest first.
	serials []int64
	depth   int
	// missed counts the rows lately projected again for lack of room.
	missed int
}

// past names the point in a device's stream that some cached rows lead up to.
type past struct{ id, flows uint64 }

func newProjectionCache(rows, width, window int) projectionCache {
	return projectionCache{
		rows:    kernel.NewMatrix(rows, width),
		pasts:   make([]past, rows/4),
		serials: make([]int64, rows/4*(window-1)),
		depth:   window - 1,
	}
}

// fit replaces the cache by a larger one if it misses often, or by the smallest if so many
// devices take turns that even the largest would, and then reports false. Call it between frames.
func (c *projectionCache) fit(devices int) (fits bool) {
	window, rowBytes := c.depth+1, 4*c.rows.Cols
	switch {
	case devices*window*rowBytes > 2*maxCacheBytes:
		if c.rows.Rows > minCacheRows {
			*c = newProjectionCache(minCacheRows, c.rows.Cols, window)
		}
		return false
	case c.missed > c.rows.Rows/8 && 2*c.rows.Rows*rowBytes <= maxCacheBytes:
		*c = newProjectionCache(2*c.rows.Rows, c.rows.Cols, window)
	}
	return true
}

// census counts the devices that a scorer has lately met.
type census struct {
	// met is indexed by the low bits of a stream's ID.
	met                    [1 << 15 / 64]uint64
	count, earlier, visits int
}

// add takes in a frame, and returns the count.
func (c *census) add(f *features.Frame) int {
	const period = 1 << 18
	if c.visits += len(f.Streams); c.visits > period {
		*c = census{earlier: c.count}
	}
	for i := range f.Streams {
		id := f.Streams[i].ID
		if word, bit := &c.met[id/64%uint64(len(c.met))], uint64(1)<<(id%64); *word&bit == 0 {
			*word |= bit
			c.count++
		}
	}
	return max(c.count, c.earlier)
}

// begin makes sure that the next chunk's rows will lie side by side, and returns the first one's serial.
func (c *projectionCache) begin() int64 {
	if at := int(c.index(c.next)); at+chunkRows > c.rows.Rows {
		c.next += int64(c.rows.Rows - at)
		c.missed /= 2
	}
	return c.next
}

// add returns the serial of one more row.
func (c *projectionCache) add() int64 {
	c.next++
	return c.next - 1
}

// index is the place in rows of a serial, which may be nn.Pad.
func (c *projectionCache) index(serial int64) int32 {
	return int32(serial&int64(c.rows.Rows-1) | serial>>63)
}

// prefetch hides the wait for old rows, if there are more rows than a processor keeps near.
func (c *projectionCache) prefetch(serials []int64) {
	if 4*len(c.rows.Data) < farBytes {
		return
	}
	for _, serial := range serials {
		if serial != nn.Pad {
			c.rows.Prefetch(int(c.index(serial)))
		}
	}
}

// find returns a stream's slot, and whether the slot has its past after the given
// number of flows, in rows that will outlive the chunk that began at start.
func (c *projectionCache) find(s *features.Stream, flows uint64, start int64) (slot *past, serials []int64, hit bool) {
	at := int(s.ID) & (len(c.pasts) - 1)
	slot, serials = &c.pasts[at], c.serials[at*c.depth:][:c.depth]
	if slot.id == 0 || slot.id == s.ID && slot.flows != flows {
		return slot, serials, false // more room would not have helped
	}
	oldest := slices.IndexFunc(serials, func(serial int64) bool { return serial != nn.Pad })
	if hit = slot.id == s.ID && (oldest < 0 || serials[oldest] >= start+chunkRows-int64(c.rows.Rows)); !hit {
		c.missed += int(min(flows, uint64(c.depth)))
	}
	return slot, serials, hit
}
