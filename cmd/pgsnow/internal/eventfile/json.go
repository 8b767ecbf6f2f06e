package eventfile

import (
	"errors"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
)

func startsJSON(line string) bool {
	line = textfile.Trim(line)
	if inner, ok := strings.CutPrefix(line, "["); ok {
		line = textfile.Trim(inner)
		return line == "" || line == "]" || line[0] == '{'
	}
	inner, ok := strings.CutPrefix(line, "{")
	inner = textfile.Trim(inner)
	return ok && (inner == "" || strings.ContainsAny(inner[:1], `"'}`))
}

// objects is the entries of a stream of JSON objects.
type objects struct {
	table.Objects
	shape
	paths   []table.Path // of the shape's columns; nil until an object has had them
	sample  []textfile.Line
	options *Options
}

func (o *objects) columns() *shape { return &o.shape }

func (o *objects) next() (entry, error) {
	object, line, err := o.Next()
	if err != nil {
		return entry{}, err
	}
	if o.paths == nil {
		paths, names, cells := object.Flatten()
		if o.shape, err = findColumns(names, o.options, false); err != nil {
			return entry{}, table.BadRow(line, err)
		}
		o.paths = paths
		o.noteOtherIDs(o.options)
		if err := o.checkOtherTimes(o.sampleRows(table.Row{Line: line, Cells: cells}), o.options); err != nil {
			return entry{}, err
		}
	}
	e := entry{line: line}
	if e.id, err = object.Text(o.paths[o.id]); err == nil {
		e.time, err = object.Text(o.paths[o.time])
	}
	if err == nil && o.clock >= 0 {
		var clock string
		clock, err = object.Text(o.paths[o.clock])
		e.time = joinTime(e.time, clock)
	}
	if err != nil {
		return entry{}, table.BadRow(line, err)
	}
	return e, nil
}

// sampleRows returns first and the sample's objects as the rows of a table. It
// adds to the header the fields that only some objects have.
func (o *objects) sampleRows(first table.Row) []table.Row {
	column := map[string]int{}
	for i, name := range o.header {
		column[table.NameKey(name)] = i
	}
	rows := []table.Row{first}
	sample := table.Objects{Lines: textfile.FromLines(o.sample...)}
	for size := 0; len(rows) < sampleLines && size < table.MaxCells; size += len(o.header) {
		object, line, err := sample.Next()
		if errors.Is(err, table.ErrRow) {
			continue
		} else if err != nil {
			break
		}
		r := table.Row{Line: line, Cells: make([]string, len(o.header))}
		_, names, cells := object.Flatten()
		for i, name := range names {
			if at, known := column[table.NameKey(name)]; known {
				r.Cells[at] = cells[i]
			} else {
				column[table.NameKey(name)] = len(o.header)
				o.header, r.Cells = append(o.header, name), append(r.Cells, cells[i])
			}
		}
		rows = append(rows, r)
	}
	o.sample = nil
	return rows
}
