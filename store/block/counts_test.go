package block_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/wardwatch/wardwatch/store/block"
)

func anyCounts(t *rapid.T) (counts []block.Counts, devices []block.DeviceCounts) {
	flows := rapid.Int64Range(0, math.MaxInt32)
	for range rapid.IntRange(0, 4).Draw(t, "cells") {
		bins, classes, n := rapid.IntRange(0, 5).Draw(t, "bins"), rapid.IntRange(0, 3).Draw(t, "classes"), rapid.IntRange(0, 5).Draw(t, "devices")
		counts = append(counts, block.Counts{
			ModelID: rapid.Int64Min(0).Draw(t, "model"), Truth: rapid.String().Draw(t, "truth"), Predicted: rapid.String().Draw(t, "predicted"),
			LabelSource: rapid.String().Draw(t, "source"), Flows: flows.Draw(t, "flows"),
			Bins: rapid.SliceOfN(rapid.Int16Min(0), bins, bins).Draw(t, "bin"), BinFlows: rapid.SliceOfN(flows, bins, bins).Draw(t, "in bin"),
			Peaks: rapid.SliceOfN(rapid.Float32(), classes, classes).Draw(t, "peaks"),
		})
		devices = append(devices, block.DeviceCounts{
			Devices: rapid.SliceOfN(rapid.String(), n, n).Draw(t, "addresses"), Flows: rapid.SliceOfN(flows, n, n).Draw(t, "of device"),
			Peaks: rapid.SliceOfN(rapid.Float32(), n*classes, n*classes).Draw(t, "device peaks"),
		})
	}
	return counts, devices
}

func TestCountsComeBackInMemoryThatHeldOthers(t *testing.T) {
	var counts []block.Counts
	var devices []block.DeviceCounts
	rapid.Check(t, func(t *rapid.T) {
		wantCounts, wantDevices := anyCounts(t)
		packed := block.EncodeDeviceCounts(wantDevices)
		var err error
		if counts, err = block.DecodeCounts(counts, block.EncodeCounts(wantCounts)); err == nil {
			devices, err = block.DecodeDeviceCounts(devices, packed, counts)
		}
		if got, want := fmt.Sprint(counts, devices), fmt.Sprint(wantCounts, wantDevices); err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
		raw, _ := block.Decompress(packed)
		for end := range len(raw) {
			if _, err := block.DecodeDeviceCounts(nil, block.Compress(raw[:end]), counts); err == nil {
				t.Fatalf("the first %d of %d bytes were taken for all", end, len(raw))
			}
		}
	})
}

func TestStoredCountsStillOpen(t *testing.T) {
	packedCounts, _ := hex.DecodeString("020103047363616e066e6f726d616c0767617465776179c8010207c701ac0201020000403f0000803ea586376d")
	packedDevices, _ := hex.DecodeString("02010831302e302e302e31c8010000003f0000003ebd526e52")
	counts, err := block.DecodeCounts(nil, packedCounts)
	if err != nil {
		t.Fatal(err)
	}
	devices, err := block.DecodeDeviceCounts(nil, packedDevices, counts)
	if got := fmt.Sprint(counts, devices); err != nil || got != "[{3 scan normal gateway 200 [7 300] [199 1] [0.75 0.25]}] [{[10.0.0.1] [200] [0.5 0.125]}]" {
		t.Errorf("got %s, %v", got, err)
	}
}
