package kernel

// Prefetch has the processor start to load row i, which will soon be read.
func (m Matrix) Prefetch(i int) {
	if vectorised() && m.Cols > 0 {
		prefetchVector(&m.Row(i)[0], m.Cols)
	}
}

// PrefetchBytes does the same for some bytes.
func PrefetchBytes(data []byte) {
	if vectorised() && len(data) > 0 {
		prefetchBytesVector(&data[0], len(data))
	}
}
