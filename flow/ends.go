package flow

import "slices"

// Network returns the column of one of the network fields, such as FieldProtocol, or nil.
func (b *Batch) Network(field string) *Column {
	return b.Column(networkFields[slices.IndexFunc(networkFields, func(n *fieldName) bool { return n.name == field })].key)
}

// Ports returns the columns of the source's and the destination's port, under any of their usual names. Either may be nil.
func (b *Batch) Ports() (source, destination *Column) {
	port := func(role Role) func(string) bool {
		return func(key string) bool {
			known := knownNames[key]
			return known.kind == portCell && known.role == role
		}
	}
	return b.first(port(Identity)), b.first(port(Measurement))
}

// MACs returns the columns of the source's and the destination's MAC. Either may be nil.
func (b *Batch) MACs() (source, destination *Column) {
	return b.Named("srcmac", "smac", "sourcemac", "ethsrc", "origl2addr"),
		b.Named("dstmac", "destmac", "dmac", "destinationmac", "ethdst", "respl2addr")
}

// Named returns the first column that has one of the keys, or nil.
func (b *Batch) Named(keys ...string) *Column {
	return b.first(func(key string) bool { return slices.Contains(keys, key) })
}

func (b *Batch) first(wanted func(key string) bool) *Column {
	if at := slices.IndexFunc(b.Columns, func(c Column) bool { return wanted(c.Key) }); at >= 0 {
		return &b.Columns[at]
	}
	return nil
}
