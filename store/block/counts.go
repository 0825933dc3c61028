package block

import (
	"encoding/binary"
	"math"
	"slices"
)

// Counts is one cell of a model's confusion matrix, with a sparse histogram of its scores and the peak of each class.
type Counts struct {
	ModelID                       int64
	Truth, Predicted, LabelSource string
	Flows                         int64
	Bins                          []int16
	BinFlows                      []int64
	Peaks                         []float32
}

// DeviceCounts is a cell's flows by address. Peaks has a run of the classes for each.
type DeviceCounts struct {
	Devices []string
	Flows   []int64
	Peaks   []float32
}

// EncodeCounts packs the cells of one request.
func EncodeCounts(cells []Counts) []byte {
	return encodeWith(func(raw []byte) []byte {
		raw = appendCount(raw, len(cells))
		for _, c := range cells {
			raw = binary.AppendUvarint(raw, uint64(c.ModelID))
			raw = appendText(appendText(appendText(raw, c.Truth), c.Predicted), c.LabelSource)
			raw = appendCount(appendCount(raw, int(c.Flows)), len(c.Bins))
			for i, bin := range c.Bins {
				raw = appendCount(appendCount(raw, int(bin)), int(c.BinFlows[i]))
			}
			raw = appendFloats(appendCount(raw, len(c.Peaks)), c.Peaks)
		}
		return raw
	})
}

// DecodeCounts unpacks what EncodeCounts wrote, into the memory of cells.
func DecodeCounts(cells []Counts, data []byte) ([]Counts, error) {
	raw, err := Decompress(data)
	if err != nil {
		return nil, err
	}
	in := cursor{rest: raw}
	cells = resized(cells, in.length())
	for i := range cells {
		c := &cells[i]
		c.ModelID, c.Truth, c.Predicted, c.LabelSource, c.Flows = int64(in.uvarint()), in.text(), in.text(), in.text(), int64(in.count())
		bins := in.length()
		c.Bins, c.BinFlows = resized(c.Bins, bins), resized(c.BinFlows, bins)
		for bin := range bins {
			c.Bins[bin], c.BinFlows[bin] = int16(in.atMost(math.MaxInt16)), int64(in.count())
		}
		c.Peaks = in.floats(c.Peaks, in.length())
	}
	return cells, in.end()
}

// EncodeDeviceCounts packs the devices of one request's cells.
func EncodeDeviceCounts(cells []DeviceCounts) []byte {
	return encodeWith(func(raw []byte) []byte {
		for _, c := range cells {
			raw = appendCount(raw, len(c.Devices))
			for i, device := range c.Devices {
				raw = appendCount(appendText(raw, device), int(c.Flows[i]))
			}
			raw = appendFloats(raw, c.Peaks)
		}
		return raw
	})
}

// DecodeDeviceCounts unpacks what EncodeDeviceCounts wrote for some counts, into the memory of cells.
func DecodeDeviceCounts(cells []DeviceCounts, data []byte, of []Counts) ([]DeviceCounts, error) {
	raw, err := Decompress(data)
	if err != nil {
		return nil, err
	}
	// The addresses are cut from one string.
	in, whole := cursor{rest: raw}, string(raw)
	cells = resized(cells, len(of))
	for i := range cells {
		c, devices := &cells[i], in.length()
		c.Devices, c.Flows = resized(c.Devices, devices), resized(c.Flows, devices)
		for device := range devices {
			c.Devices[device], c.Flows[device] = in.textOf(whole), int64(in.count())
		}
		c.Peaks = in.floats(c.Peaks, devices*len(of[i].Peaks))
	}
	return cells, in.end()
}

func encodeWith(write func([]byte) []byte) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = write((*buffer)[:0])
	return appendPlain(make([]byte, 0, len(*buffer)+envelopeRoom), *buffer)
}

func appendFloats(dst []byte, floats []float32) []byte {
	for _, x := range floats {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(x))
	}
	return dst
}

func (c *cursor) floats(dst []float32, n int) []float32 {
	if 4*n > len(c.rest) {
		c.broken = true
		return dst[:0]
	}
	dst, raw := resized(dst, n), c.bytes(4*n)
	for i := range dst {
		dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	return dst
}

// resized returns n values that may hold anything.
func resized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }
