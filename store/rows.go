package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// rowsAtOnce bounds the statements that each connection prepares for one rowsStatement.
const rowsAtOnce = 16

// rowsStatement does its work for many rows at once, since starting a statement costs PostgreSQL more than a row does.
// Unlike unnest, a list of values can hold arrays.
type rowsStatement struct {
	width int
	// texts has the statement for each number of rows.
	texts [rowsAtOnce + 1]string
}

// forRows takes SQL that has $rows where a list of rows goes, and the types of a row's values.
func forRows(sql, types string) *rowsStatement {
	columns := strings.Fields(types)
	s, values := &rowsStatement{width: len(columns)}, "values "
	for row := range rowsAtOnce {
		cells := make([]string, s.width)
		for i, kind := range columns {
			cells[i] = "$" + strconv.Itoa(row*s.width+i+1) + "::" + kind
		}
		values += "(" + strings.Join(cells, ", ") + ")"
		s.texts[row+1] = strings.Replace(sql, "$rows", values, 1)
		values += ", "
	}
	return s
}

// rowValues is the values of some rows, one row after another.
type rowValues []any

func (v *rowValues) add(row ...any) { *v = append(*v, row...) }

func (s *rowsStatement) queue(batch *pgx.Batch, values rowValues) {
	for part := range slices.Chunk(values, rowsAtOnce*s.width) {
		batch.Queue(s.texts[len(part)/s.width], part...)
	}
}
