// Package kernel is the float32 arithmetic under every model: matrix products,
// element-wise functions and the gates of recurrent cells.
//
// Each runs on AVX-512, on AVX2 with FMA, or in plain Go, whichever is the best
// that the processor has. On any one path, a row of a result depends on that
// row's inputs alone, bit for bit, whatever the number of rows beside it.
//
// Shapes that do not agree are a bug in the caller, and panic.
package kernel

import "unsafe"

// Line is the number of values in a cache line. Rows that start on one load fastest.
const Line = 16

// WholeLines rounds a number of values up to a multiple of Line.
func WholeLines(n int) int { return (n + Line - 1) / Line * Line }

// Matrix is a row-major view of Data: row i starts at Data[i*Stride].
// The assembly knows the order of its fields, and of Selection's.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// Aligned returns n zeros that start on a cache line.
func Aligned(n int) []float32 {
	data := make([]float32, n+Line)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) / 4 % Line)
	return data[skip : skip+n : skip+n]
}

// NewMatrix returns a matrix of zeros whose rows are contiguous in Data.
func NewMatrix(rows, cols int) Matrix {
	return MatrixOf(rows, cols, Aligned(rows*cols))
}

// MatrixOf views the first rows*cols values of data as a matrix.
func MatrixOf(rows, cols int, data []float32) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Repeat views one row as n rows. As a destination that is added to, it sums columns.
func Repeat(row []float32, n int) Matrix {
	return Matrix{Rows: n, Cols: len(row), Data: row}
}

// Resize gives a scratch matrix a new shape, keeping its memory where that is
// large enough. The values are then undefined.
func (m *Matrix) Resize(rows, cols int) {
	if cap(m.Data) < rows*cols {
		m.Data = Aligned(rows * cols)
	}
	*m = MatrixOf(rows, cols, m.Data)
}

// Row views row i.
func (m Matrix) Row(i int) []float32 {
	return m.Data[i*m.Stride:][:m.Cols]
}

// RowRange views the rows from start up to end.
func (m Matrix) RowRange(start, end int) Matrix {
	if start > end || end > m.Rows {
		panic(errShape)
	}
	return Matrix{end - start, m.Cols, m.Stride, m.Data[min(start*m.Stride, len(m.Data)):]}
}

// ColRange views the columns from start up to end.
func (m Matrix) ColRange(start, end int) Matrix {
	if start > end || end > m.Cols {
		panic(errShape)
	}
	return Matrix{m.Rows, end - start, m.Stride, m.Data[min(start, len(m.Data)):]}
}

// Clear sets every value to zero.
func (m Matrix) Clear() {
	if m.Stride == m.Cols {
		clear(m.Data[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

const errShape = "kernel: shapes do not agree"

// require panics unless m has this shape and Data holds all of it. The assembly checks nothing itself.
func (m *Matrix) require(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || rows|cols|m.Stride < 0 ||
		rows > 0 && cols > 0 && (rows-1)*m.Stride+cols > len(m.Data) {
		panic(errShape)
	}
}

// Selection picks rows of a matrix without copying them: its row i is row
// Index[i] of From, or Fill where that index is negative.
type Selection struct {
	From  Matrix
	Index []int32
	Fill  []float32
}

// Row views row i.
func (s *Selection) Row(i int) []float32 {
	if s.Index[i] < 0 {
		return s.Fill[:s.From.Cols]
	}
	return s.From.Row(int(s.Index[i]))
}

func (s *Selection) require(rows, cols int) {
	s.From.require(s.From.Rows, cols)
	if len(s.Index) != rows {
		panic(errShape)
	}
	for _, i := range s.Index {
		if int(i) >= s.From.Rows || i < 0 && len(s.Fill) < cols {
			panic(errShape)
		}
	}
}

// Gather copies the selected rows to dst.
func Gather(dst Matrix, src Selection) {
	src.require(dst.Rows, dst.Cols)
	for i := range dst.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

// GatherColumns resizes dst, and fills it with the given columns of src.
func GatherColumns(dst *Matrix, src Matrix, columns []int) {
	dst.Resize(src.Rows, len(columns))
	for i := range src.Rows {
		from, to := src.Row(i), dst.Row(i)
		for j, column := range columns {
			to[j] = from[column]
		}
	}
}

// Copy sets dst = src.
func Copy(dst, src Matrix) { Scale(dst, src, 1) }

// Transpose sets dst = srcᵀ.
func Transpose(dst, src Matrix) {
	src.require(dst.Cols, dst.Rows)
	dst.require(src.Cols, src.Rows)
	var rows, cols int // the corner that whole blocks cover
	if vectorised() {
		const band = 64 // rows whose cache lines are used up before the next are read
		rows, cols = src.Rows&^7, src.Cols&^3
		for i := 0; i < rows; i += band {
			for j := 0; j < cols; j += 4 {
				transposeVector(min(band, rows-i), &dst.Data[j*dst.Stride+i], dst.Stride, &src.Data[i*src.Stride+j], src.Stride)
			}
		}
	}
	transposeEach(dst.RowRange(cols, dst.Rows), src.ColRange(cols, src.Cols))
	transposeEach(dst.RowRange(0, cols).ColRange(rows, dst.Cols), src.ColRange(0, cols).RowRange(rows, src.Rows))
}

func transposeEach(dst, src Matrix) {
	if src.Cols == 0 {
		return
	}
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}
