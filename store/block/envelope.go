package block

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/zstd"
)

const (
	// Below worthPacking bytes, building zstd's tables takes several times as long as the rest of encoding, and saves little.
	worthPacking = 3 << 10
	// envelopeRoom covers an envelope's own bytes.
	envelopeRoom = 32
)

// The options are constant, so neither constructor can fail.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(window))
	decompressor, _ = zstd.NewReader(nil)
	castagnoli      = crc32.MakeTable(crc32.Castagnoli)
)

// Compress wraps bytes in the versioned, checksummed envelope that everything stored has. A few bytes are left as they are.
func Compress(raw []byte) []byte {
	return appendEnvelope(make([]byte, 0, envelopeRoom+max(len(raw)/2, min(len(raw), worthPacking))), raw)
}

func appendEnvelope(dst, raw []byte) []byte {
	if len(raw) >= worthPacking {
		return appendPacked(dst, raw)
	}
	return appendPlain(dst, raw)
}

func appendPlain(dst, raw []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(append(dst, plainEnvelope), raw...), crc32.Checksum(raw, castagnoli))
}

func appendPacked(dst, raw []byte) []byte {
	return compressor.EncodeAll(raw, append(dst, packedEnvelope))
}

// Decompress undoes Compress. The result may be a part of data.
func Decompress(data []byte) ([]byte, error) {
	if len(data) <= crc32.Size {
		return nil, ErrCorrupt
	}
	switch data[0] {
	case packedEnvelope:
		raw, err := decompressor.DecodeAll(data[1:], nil)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
		return raw, nil
	case plainEnvelope:
		end := len(data) - crc32.Size
		if crc32.Checksum(data[1:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
			return nil, ErrCorrupt
		}
		return data[1:end:end], nil
	}
	return nil, fmt.Errorf("a stored block has format version %d, and this release reads up to version %d", data[0], splitBlock)
}
