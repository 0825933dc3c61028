// Package block encodes batches of flows, and their scores, for storage.
//
// A block is a version byte, the batch's schema and then its cells column by
// column, each in a checksummed envelope. Decoding gives back every cell bit
// for bit, because device context is rebuilt from blocks.
package block

import (
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"github.com/wardwatch/wardwatch/flow"
)

// The first byte of stored bytes says what follows.
const (
	// A zstd frame. As a block, it holds the schema and the cells together, as the first release wrote them.
	packedEnvelope = 1 + iota
	// The bytes themselves, and their CRC.
	plainEnvelope
	// The length of the schema's envelope, that envelope, and the cells'.
	splitBlock
)

// ErrCorrupt means that stored bytes are not what this package wrote.
var ErrCorrupt = errors.New("a stored block is corrupt")

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Encode packs a batch's flows. Source lines and rejections are not kept.
func Encode(b *flow.Batch) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	schema := packedSchema(b, buffer)
	cells := appendCount((*buffer)[:0], b.Len())
	for i := range b.Columns {
		cells = appendNumbers(cells, b.Columns[i].Numbers)
		cells = appendTexts(cells, b.Columns[i].Texts)
	}
	*buffer = cells
	data := append(make([]byte, 0, len(schema)+len(cells)+envelopeRoom), splitBlock)
	return appendEnvelope(append(appendCount(data, len(schema)), schema...), cells)
}

// Decode is like the package's Decode.
func (d *Decoder) Decode(data []byte) (*flow.Batch, error) {
	d.reset()
	if len(data) == 0 || data[0] != splitBlock {
		return decodeWhole(data)
	}
	length, size := binary.Uvarint(data[1:])
	if size <= 0 || length > uint64(len(data)-1-size) {
		return nil, ErrCorrupt
	}
	parts := data[1+size:]
	b, err := unpackSchema(parts[:length])
	if err != nil {
		return nil, err
	}
	cells, err := Decompress(parts[length:])
	if err != nil {
		return nil, err
	}
	in := cursor{rest: cells, memory: d}
	return b, in.cells(b, in.count())
}

func decodeWhole(data []byte) (*flow.Batch, error) {
	raw, err := Decompress(data)
	if err != nil {
		return nil, err
	}
	in := cursor{rest: raw}
	b, flows := &flow.Batch{Format: flow.Format(in.text())}, in.count()
	b.Columns = make([]flow.Column, in.length())
	for i := range b.Columns {
		b.Columns[i] = flow.Column{Name: in.text(), Key: in.text(), Role: flow.Role(in.text())}
	}
	return b, in.cells(b, flows)
}

func (c *cursor) cells(b *flow.Batch, flows int) error {
	b.Lines = make([]int, flows)
	for i := range b.Lines {
		b.Lines[i] = i + 1
	}
	for i := range b.Columns {
		if c.broken {
			break
		}
		b.Columns[i].Numbers = c.numbers(flows)
		b.Columns[i].Texts = c.texts(flows)
	}
	return c.end()
}

func appendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendText(dst []byte, text string) []byte { return append(appendCount(dst, len(text)), text...) }

// cursor reads what the append functions wrote. Past the end it gives zeros, and end reports it.
type cursor struct {
	rest   []byte
	broken bool
	memory *Decoder
}

func (c *cursor) uvarint() uint64 {
	if len(c.rest) > 0 && c.rest[0] < 0x80 {
		value := c.rest[0]
		c.rest = c.rest[1:]
		return uint64(value)
	}
	value, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.broken = true
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

func (c *cursor) count() int { return c.atMost(math.MaxInt32) }

// length reads the number of things that follow, each of which takes a byte or more.
func (c *cursor) length() int { return c.atMost(len(c.rest)) }

func (c *cursor) atMost(most int) int {
	value := c.uvarint()
	if value > uint64(most) {
		c.broken = true
		return 0
	}
	return int(value)
}

func (c *cursor) bytes(n int) []byte {
	if n > len(c.rest) {
		c.broken = true
		return make([]byte, n)
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) text() string { return string(c.bytes(c.length())) }

// textOf is text without a copy, for a cursor that began with the bytes of whole.
func (c *cursor) textOf(whole string) string {
	length := len(c.bytes(c.length()))
	if c.broken {
		return ""
	}
	end := len(whole) - len(c.rest)
	return whole[end-length : end]
}

func (c *cursor) end() error {
	if c.broken || len(c.rest) > 0 {
		return ErrCorrupt
	}
	return nil
}
