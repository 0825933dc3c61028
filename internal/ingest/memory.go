package ingest

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/wardwatch/wardwatch/detector/features"
	"github.com/wardwatch/wardwatch/internal/behaviour"
	"github.com/wardwatch/wardwatch/store/block"
)

// memory is all that a gateway's earlier flows mean for its next ones.
type memory struct {
	devices    *features.Context
	behaviours *behaviour.Watcher
}

func newMemory() *memory { return &memory{features.NewContext(), behaviour.NewWatcher()} }

// snapshot compresses the length of the device context, that context, and then the behaviours. Each has its own version.
func (m *memory) snapshot() (block.Pieces, error) {
	return block.CompressFrom(func(w io.Writer) error {
		behaviours, err := m.behaviours.MarshalBinary()
		if err == nil {
			_, err = w.Write(binary.AppendUvarint(nil, uint64(m.devices.SavedSize())))
		}
		if err == nil {
			err = m.devices.Save(w)
		}
		if err == nil {
			_, err = w.Write(behaviours)
		}
		return err
	})
}

func (m *memory) restore(snapshot []byte) error {
	return block.DecompressTo(snapshot, func(r *bufio.Reader) error {
		length, err := binary.ReadUvarint(r)
		if err != nil {
			return block.ErrCorrupt
		}
		if err := m.devices.Restore(r, int(length)); err != nil {
			return err
		}
		behaviours, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return m.behaviours.UnmarshalBinary(behaviours)
	})
}
