package models

import (
	"math"
	"testing"

	"github.com/wardwatch/wardwatch/detector/train"
	"github.com/wardwatch/wardwatch/internal/ward"
	"github.com/wardwatch/wardwatch/store"
)

func TestLeavingRowsOutChangesNoOtherScore(t *testing.T) {
	model, _, err := train.Train(t.Context(), []train.Capture{{Name: "ward", Flows: ward.New(ward.Config{Seed: 1}).Next(2000)}}, train.Options{Epochs: 1})
	if err != nil {
		t.Fatal(err)
	}
	whole, part := &Loaded{Model: model}, &Loaded{Model: model}
	simulated := ward.New(ward.Config{Seed: 2})
	var all, some replayer
	for block := range int32(30) {
		stored := store.LabelledFlows{Flows: simulated.Next(100)}
		wanted := func(row int32) bool { return block%3 > 0 && row%17 == block%17 }
		want, got := all.scores(stored, whole, everyRow), some.scores(stored, part, wanted)
		for row := range int32(100) {
			if wanted(row) && math.Abs(float64(got.Attack[row]-want.Attack[row])) > 1e-4 {
				t.Fatalf("block %d, row %d: %v, want %v", block, row, got.Attack[row], want.Attack[row])
			}
		}
	}
}
