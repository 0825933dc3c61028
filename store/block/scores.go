package block

// Scores is what one model made of a block's flows.
type Scores struct {
	ModelID int64
	// Shadow is set when the model was only on trial: its scores raised nothing, and are in no count.
	Shadow bool
	// Predicted indexes the model's classes.
	Predicted []int
	Attack    []float32
}

// EncodeScores packs the scores of every model that saw a block.
func EncodeScores(models []Scores) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	raw := appendCount((*buffer)[:0], len(models))
	for _, scores := range models {
		tag := int(scores.ModelID) << 1
		if scores.Shadow {
			tag |= 1
		}
		raw = appendCount(raw, tag)
		raw = appendCount(raw, len(scores.Predicted))
		for _, class := range scores.Predicted {
			raw = appendCount(raw, class)
		}
		raw = appendFloats(raw, scores.Attack)
	}
	*buffer = raw
	return Compress(raw)
}

// DecodeScores unpacks what EncodeScores wrote.
func DecodeScores(data []byte) ([]Scores, error) {
	raw, err := Decompress(data)
	if err != nil {
		return nil, err
	}
	in := cursor{rest: raw}
	models := make([]Scores, in.length())
	for i := range models {
		tag, n := int64(in.uvarint()), in.length()
		scores := Scores{ModelID: tag >> 1, Shadow: tag&1 == 1, Predicted: make([]int, n)}
		for row := range n {
			scores.Predicted[row] = in.count()
		}
		scores.Attack = in.floats(make([]float32, n), n)
		models[i] = scores
	}
	return models, in.end()
}
