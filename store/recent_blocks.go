package store

import "sync"

// recentBytes holds about ten seconds of a large hospital's flows.
const recentBytes = 8 << 20

// recentBlocks has the blocks that this server has committed and discovery has yet to follow, which spares reading them back.
// It only ever saves work, and starts afresh when it is full.
type recentBlocks struct {
	mu sync.Mutex
	// of has each gateway's in order.
	of    map[int64][]packedBlock
	bytes int
}

func (b packedBlock) size() int {
	const overhead = 128
	return overhead + cap(b.data) + cap(b.scores)
}

func (r *recentBlocks) add(b packedBlock) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes += b.size(); r.of == nil || r.bytes > recentBytes {
		r.of, r.bytes = map[int64][]packedBlock{}, b.size()
	}
	r.of[b.GatewayID] = append(r.of[b.GatewayID], b)
}

// take removes and returns a gateway's block that begins at a sequence number, and forgets those before it.
func (r *recentBlocks) take(gatewayID, sequence int64) (b packedBlock, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for blocks := r.of[gatewayID]; !found && len(blocks) > 0 && blocks[0].Sequence <= sequence; blocks = r.of[gatewayID] {
		b, blocks[0] = blocks[0], packedBlock{}
		r.of[gatewayID], r.bytes, found = blocks[1:], r.bytes-b.size(), b.Sequence == sequence
	}
	return b, found
}
