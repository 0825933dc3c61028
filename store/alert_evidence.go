package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/store/block"
)

// EvidenceFlows is how many of its first flows an alert keeps copies of.
const EvidenceFlows = 100

// evidence is those of the detections that the alert still has room to keep copies of.
func (g *AlertGrowth) evidence() []Detection {
	return g.Detections[:min(len(g.Detections), int(max(EvidenceFlows-g.Had(), 0)))]
}

func (g *AlertGrowth) addEvidence(copies *rowValues) {
	rest := g.evidence()
	for origin, rows := range byOrigin(rest) {
		picked, sequences, attack := make([]int, len(rows)), make([]int64, len(rows)), make([]float32, len(rows))
		for i, row := range rows {
			picked[i], sequences[i], attack[i] = int(row), origin.Sequence+int64(row), rest[i].Attack
		}
		rest = rest[len(rows):]
		copies.add(g.Device, g.Class, g.Side, origin.GatewayID, origin.ReceivedAt, sequences, attack, block.Encode(origin.Flows.Select(picked)))
	}
}

// EvidenceFlow is a copy of one of an alert's flows.
type EvidenceFlow struct {
	GatewayID   int64           `json:"gateway_id"`
	Sequence    int64           `json:"sequence"`
	ReceivedAt  time.Time       `json:"received_at"`
	EventAt     *time.Time      `json:"event_at"`
	Attack      float32         `json:"p_attack,omitempty" doc:"Left out when the detector gives no probability."`
	RecordID    string          `json:"record_id,omitempty" doc:"The sensor's own name for the flow."`
	CommunityID string          `json:"community_id,omitempty" doc:"Left out when the flow lacks a part of what is hashed."`
	Fields      []EvidenceField `json:"fields"`
}

// EvidenceField is one cell of a flow; Value is empty when it is absent.
type EvidenceField struct {
	Name  string    `json:"name"`
	Role  flow.Role `json:"role"`
	Value string    `json:"value"`
}

// Evidence returns an alert's first flows, oldest first.
func (s *Store) Evidence(ctx context.Context, alertID int64) ([]EvidenceFlow, error) {
	rows, _ := s.pool.Query(ctx,
		`select gateway_id, received_at, sequences, attack, data from alert_evidence where alert_id = $1 order by received_at`, alertID)
	evidence := []EvidenceFlow{}
	var copied EvidenceFlow
	var sequences []int64
	var attack []float32
	var data []byte
	_, err := pgx.ForEachRow(rows, []any{&copied.GatewayID, &copied.ReceivedAt, &sequences, &attack, &data}, func() error {
		flows, err := block.Decode(data)
		if err != nil {
			return err
		}
		ids := flows.Identifiers()
		for row := range flows.Len() {
			copied.RecordID, copied.CommunityID = ids.RecordID(row), ids.CommunityID(row)
			copied.Sequence, copied.Attack, copied.Fields = sequences[row], attack[row], nil
			copied.EventAt = EventTime(flows.WithRole(flow.Time).Number(row))
			for _, column := range flows.Columns {
				copied.Fields = append(copied.Fields, EvidenceField{column.Name, column.Role, column.Cell(row)})
			}
			evidence = append(evidence, copied)
		}
		return nil
	})
	return evidence, failed("read the alert's flows", err)
}
