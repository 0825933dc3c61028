package block

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
)

// window is how far back the compressor looks, and the most that CompressFrom holds uncompressed.
const window = 1 << 20

// Pieces are bytes that are too many to copy into one slice.
type Pieces [][]byte

// Len is the number of bytes.
func (p Pieces) Len() (n int) {
	for _, piece := range p {
		n += len(piece)
	}
	return n
}

// frames compresses each write by itself. Put end to end, the results are one zstd stream.
type frames struct {
	Pieces
	buffer []byte
}

func (f *frames) Write(raw []byte) (int, error) {
	f.buffer = compressor.EncodeAll(raw, f.buffer[:0])
	f.Pieces = append(f.Pieces, bytes.Clone(f.buffer))
	return len(raw), nil
}

// CompressFrom is Compress for what is too large to be held whole.
func CompressFrom(write func(io.Writer) error) (Pieces, error) {
	packed := frames{Pieces: Pieces{{packedEnvelope}}}
	w := bufio.NewWriterSize(&packed, window)
	if err := write(w); err != nil {
		return nil, err
	}
	err := w.Flush()
	return packed.Pieces, err
}

// DecompressTo is Decompress for what is too large to be held whole.
func DecompressTo(data []byte, read func(*bufio.Reader) error) error {
	if len(data) == 0 || data[0] != packedEnvelope {
		raw, err := Decompress(data)
		if err != nil {
			return err
		}
		return read(bufio.NewReader(bytes.NewReader(raw)))
	}
	unpacked, err := zstd.NewReader(bytes.NewReader(data[1:]), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	return read(bufio.NewReader(unpacked))
}
