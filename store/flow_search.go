package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store/block"
)

// FlowPlace orders stored flows, across gateways. A block's place is that of its first flow.
type FlowPlace struct {
	ReceivedAt time.Time
	GatewayID  int64
	Sequence   int64
}

// BlockFilter picks the blocks received at or after From. A zero id means all gateways.
type BlockFilter struct {
	From      time.Time
	GatewayID int64
	// A block is a candidate if it may hold one of Devices, and one of Peers. A nil list asks nothing.
	Devices, Peers []string
}

// BlockHead is what can be told of a block without reading it.
type BlockHead struct {
	FlowPlace
	Flows     int
	Candidate bool
}

// BlockHeads lists up to limit blocks that begin before a place, newest first.
func (s *Store) BlockHeads(ctx context.Context, f BlockFilter, before FlowPlace, limit int) ([]BlockHead, error) {
	return many[BlockHead](ctx, s.pool, "list blocks of flows", `
		select received_at, gateway_id, first_sequence as sequence, flows,
			($6::integer[] is null or devices && $6) and ($7::integer[] is null or devices && $7) as candidate
		from flow_blocks
		where received_at between $1 and $2 and (received_at, gateway_id, first_sequence) < ($2, $3, $4) and ($5::bigint = 0 or gateway_id = $5)
		order by received_at desc, gateway_id desc, first_sequence desc limit $8`,
		planAnew, f.From, before.ReceivedAt, before.GatewayID, before.Sequence, f.GatewayID, deviceHashes(f.Devices), deviceHashes(f.Peers), limit)
}

func deviceHashes(addresses []string) (hashes []int32) {
	for _, address := range addresses {
		hashes = append(hashes, deviceHash(address))
	}
	return hashes
}

// StoredFlows is a decoded block.
type StoredFlows struct {
	FlowPlace
	Archived bool
	Flows    *flow.Batch
	Scores   []block.Scores
}

const storedColumns = `received_at, gateway_id, first_sequence, archived, data, scores`

// Blocks reads the blocks at some places, which run from the newest. One that has been deleted meanwhile is left out.
func (s *Store) Blocks(ctx context.Context, places []FlowPlace) (blocks []StoredFlows, err error) {
	gateways, sequences := make([]int64, len(places)), make([]int64, len(places))
	for i, place := range places {
		gateways[i], sequences[i] = place.GatewayID, place.Sequence
	}
	rows, _ := s.pool.Query(ctx, `
		select `+storedColumns+` from unnest($1::bigint[], $2::bigint[]) with ordinality wanted(gateway, sequence, place),
			lateral (select * from flow_blocks where (gateway_id, first_sequence) = (gateway, sequence) and received_at between $3 and $4 limit 1) found
		order by place`, gateways, sequences, places[len(places)-1].ReceivedAt, places[0].ReceivedAt)
	err = eachStored(rows, nil, func(stored StoredFlows) { blocks = append(blocks, stored) })
	return blocks, failed("read flows", err)
}

// packedBlock has the storedColumns.
type packedBlock struct {
	FlowPlace
	archived     bool
	data, scores []byte
}

func (b packedBlock) unpack(decoder *block.Decoder, use func(StoredFlows)) (err error) {
	stored := StoredFlows{FlowPlace: b.FlowPlace, Archived: b.archived}
	if stored.Flows, err = decoder.Decode(b.data); err != nil {
		return err
	}
	if stored.Scores, err = block.DecodeScores(b.scores); err == nil {
		use(stored)
	}
	return err
}

func eachStored(rows pgx.Rows, decoder *block.Decoder, each func(StoredFlows)) error {
	var b packedBlock
	_, err := pgx.ForEachRow(rows, []any{&b.ReceivedAt, &b.GatewayID, &b.Sequence, &b.archived, &b.data, &b.scores}, func() error { return b.unpack(decoder, each) })
	return err
}

// EvidenceBlock is the copies that an alert keeps of flows from one request.
type EvidenceBlock struct {
	GatewayID  int64
	ReceivedAt time.Time
	Sequences  []int64
	Attack     []float32
	Data       []byte
}

// EvidenceBlocks returns an alert's first flows as they are stored, oldest first.
func (s *Store) EvidenceBlocks(ctx context.Context, alertID int64) ([]EvidenceBlock, error) {
	return many[EvidenceBlock](ctx, s.pool, "read the alert's flows",
		`select gateway_id, received_at, sequences, attack, data from alert_evidence where alert_id = $1 order by received_at`, alertID)
}

// FlowSource is what a search needs to know of a gateway.
type FlowSource struct {
	ID     int64
	Name   string
	Fields []string
}

// FlowSources lists every gateway, with the fields of its latest flows.
func (s *Store) FlowSources(ctx context.Context) ([]FlowSource, error) {
	return many[FlowSource](ctx, s.pool, "list gateways", `select id, name, fields from gateways order by id`)
}
