package block

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
)

// How a column's numbers are laid out.
const (
	noNumbers = iota
	// Every cell is the same: eight bytes in all.
	constantNumbers
	// As decimalRuns, with one code a cell. Only earlier releases write it.
	decimalNumbers
	// Anything else: the floats' bytes, grouped by place so that they compress.
	floatNumbers
	// Every cell is a short decimal, as sensors print them: varint steps of the scaled value, and runs of equal cells.
	decimalRuns
)

// The codes of decimalRuns: the cell above so many more times, no number, or firstStep plus a zigzag step.
const (
	numberRun = iota
	absentNumber
	firstStep
)

const maxDecimals = 9

func appendNumbers(dst []byte, numbers []float64) []byte {
	if len(numbers) == 0 {
		return append(dst, noNumbers)
	}
	for decimals, at := 0, 0; decimals <= maxDecimals; decimals++ {
		// Starting with the cell that defeated the last scale passes over hopeless ones at once.
		if _, exact := scaled(numbers[at], math.Pow10(decimals)); !exact && !math.IsNaN(numbers[at]) {
			continue
		}
		var packed []byte
		if packed, at = appendDecimals(dst, numbers, decimals); packed != nil {
			return packed
		}
	}
	first := math.Float64bits(numbers[0])
	if !slices.ContainsFunc(numbers, func(x float64) bool { return math.Float64bits(x) != first }) {
		return binary.LittleEndian.AppendUint64(append(dst, constantNumbers), first)
	}
	dst = append(dst, floatNumbers)
	for shift := 0; shift < 64; shift += 8 {
		for _, x := range numbers {
			dst = append(dst, byte(math.Float64bits(x)>>shift))
		}
	}
	return dst
}

// appendDecimals returns nil, and the row, if a number needs more decimals.
func appendDecimals(dst []byte, numbers []float64, decimals int) ([]byte, int) {
	dst = append(dst, decimalRuns, byte(decimals))
	scale, previous := math.Pow10(decimals), int64(0)
	for row := 0; row < len(numbers); {
		x := numbers[row]
		if math.IsNaN(x) {
			dst = append(dst, absentNumber)
		} else if whole, exact := scaled(x, scale); exact {
			step := whole - previous
			dst, previous = binary.AppendUvarint(dst, firstStep+uint64(step<<1^step>>63)), whole
		} else {
			return nil, row
		}
		row++
		end := row
		for end < len(numbers) && math.Float64bits(numbers[end]) == math.Float64bits(x) {
			end++
		}
		if end-row > 1 {
			dst, row = appendCount(append(dst, numberRun), end-row), end
		}
	}
	return dst, 0
}

func scaled(x, scale float64) (whole int64, exact bool) {
	rounded := math.RoundToEven(x * scale)
	if math.Abs(rounded) > 1<<53 {
		return 0, false
	}
	whole = int64(rounded)
	return whole, math.Float64bits(float64(whole)/scale) == math.Float64bits(x)
}

func (c *cursor) numbers(n int) []float64 {
	switch c.count() {
	case constantNumbers:
		return slices.Repeat([]float64{math.Float64frombits(binary.LittleEndian.Uint64(c.bytes(8)))}, n)
	case decimalNumbers:
		numbers, scale, whole := make([]float64, n), math.Pow10(c.count()), int64(0)
		for row := range numbers {
			numbers[row] = math.NaN()
			if code := c.uvarint(); code > 0 {
				whole += unzigzag(code - 1)
				numbers[row] = float64(whole) / scale
			}
		}
		return numbers
	case decimalRuns:
		return c.decimalRuns(n)
	case floatNumbers:
		numbers, planes := c.memory.newNumbers(n), c.bytes(8*n)
		for row := range numbers {
			var bits uint64
			for place := range 8 {
				bits |= uint64(planes[place*n+row]) << (8 * place)
			}
			numbers[row] = math.Float64frombits(bits)
		}
		return numbers
	}
	return nil
}

func (c *cursor) decimalRuns(n int) []float64 {
	numbers, scale, whole, x := c.memory.newNumbers(n), math.Pow10(c.count()), int64(0), math.NaN()
	for row := 0; row < n; {
		end := row + 1
		switch code := c.uvarint(); code {
		case numberRun:
			end = c.runEnd(row, n)
		case absentNumber:
			x = math.NaN()
		default:
			whole += unzigzag(code - firstStep)
			x = float64(whole) / scale
		}
		for ; row < end; row++ {
			numbers[row] = x
		}
	}
	return numbers
}

func unzigzag(code uint64) int64 { return int64(code>>1) ^ -int64(code&1) }

// runEnd reads the length of a run that starts at a row of n.
func (c *cursor) runEnd(row, n int) int {
	length := c.count()
	if length <= 0 || length > n-row {
		c.broken = true
		return n
	}
	return row + length
}

// How a column's texts are laid out.
const (
	noTexts = iota
	// One code a cell. Only earlier releases write it.
	singleTexts
	// The length of the run follows each sameText.
	textRuns
)

// How a text cell is written: as the one above it, as a new text, or as firstSeen plus the index of an earlier one.
const (
	sameText = iota
	newText
	firstSeen
)

var seenTexts = sync.Pool{New: func() any { return map[string]int{} }}

func appendTexts(dst []byte, texts []string) []byte {
	if len(texts) == 0 {
		return append(dst, noTexts)
	}
	dst = append(dst, textRuns)
	seen, previous := seenTexts.Get().(map[string]int), ""
	defer func() {
		// Clearing a large map for each later column would cost more than it saves.
		if len(seen) <= 256 {
			clear(seen)
			seenTexts.Put(seen)
		}
	}()
	for row := 0; row < len(texts); {
		end := row
		for end < len(texts) && texts[end] == previous {
			end++
		}
		if end-row > 1 {
			dst, row = appendCount(append(dst, sameText), end-row), end
			continue
		}
		previous = texts[row]
		if index, found := seen[previous]; found {
			dst = appendCount(dst, firstSeen+index)
		} else {
			seen[previous] = len(seen)
			dst = appendText(append(dst, newText), previous)
		}
		row++
	}
	return dst
}

func (c *cursor) texts(n int) []string {
	layout := c.count()
	if layout == noTexts {
		return nil
	}
	texts, seen := c.memory.newTexts(n), make([]string, 0, 64)
	var text string
	for row := 0; row < n; {
		end := row + 1
		switch code := c.count(); {
		case code == sameText && layout != singleTexts:
			end = c.runEnd(row, n)
		case code == newText:
			text = c.text()
			seen = append(seen, text)
		case code >= firstSeen+len(seen):
			c.broken = true
		case code >= firstSeen:
			text = seen[code-firstSeen]
		}
		for ; row < end; row++ {
			texts[row] = text
		}
	}
	return texts
}
