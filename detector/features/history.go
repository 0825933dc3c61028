package features

import (
	"slices"

	"github.com/wardwatch/wardwatch/detector/kernel"
)

// history is a device's last rows, in blocks of blockRows. Frames share the
// blocks, so they are only ever appended to, and an old one is dropped whole.
type history struct {
	// flows counts all the rows that there have been. Row i is in block i/blockRows, modulo their number.
	flows  uint64
	blocks [historyBlocks][]byte
}

const (
	blockRows     = 8
	historyBlocks = MaxWindow/blockRows + 1
)

func (h *history) remember(row Row) {
	block, rows := &h.blocks[h.flows/blockRows%historyBlocks], int(h.flows%blockRows)
	if rows == 0 {
		*block = nil
	}
	if len(*block)+len(row) > cap(*block) {
		// Most forged sources send one flow, and are not worth a whole block.
		room := min(blockRows-rows, int(min(h.flows, blockRows))+1) * len(row)
		*block = append(slices.Grow([]byte(nil), len(*block)+room), *block...)
	}
	*block = append(*block, row...)
	h.flows++
}

// firstOfLast is the number of the first of the last n rows, of at most MaxWindow-1.
func (h *history) firstOfLast(n int) uint64 {
	return h.flows - min(h.flows, uint64(min(max(n, 0), MaxWindow-1)))
}

func (h *history) prefetchLast(n int) {
	for block := h.firstOfLast(n) / blockRows; block*blockRows < h.flows; block++ {
		kernel.PrefetchBytes(h.blocks[block%historyBlocks])
	}
}

// appendLast appends the last n rows, oldest first, or as many as there are, up to MaxWindow-1.
func (h *history) appendLast(rows []Row, n int) []Row {
	first := h.firstOfLast(n)
	var rest []byte
	for i := first - first%blockRows; i < h.flows && first < h.flows; i++ {
		if i%blockRows == 0 {
			rest = h.blocks[i/blockRows%historyBlocks]
		}
		size := rowSize(rest)
		if i >= first {
			rows = append(rows, rest[:size])
		}
		rest = rest[size:]
	}
	return rows
}

// rowBytes is the size of the rows held.
func (h *history) rowBytes() (size int) {
	for _, block := range h.blocks {
		size += len(block)
	}
	return size
}

// wellFormed reports whether the blocks hold the rows that the count of flows calls for, each of at most width cells.
func (h *history) wellFormed(width int) bool {
	first := h.firstOfLast(MaxWindow)
	for start := first - first%blockRows; start < h.flows; start += blockRows {
		if !wellFormed(h.blocks[start/blockRows%historyBlocks], int(min(h.flows-start, blockRows)), width) {
			return false
		}
	}
	return true
}
