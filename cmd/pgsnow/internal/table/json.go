package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxDepth bounds how far down in an object the fields are looked for.
const maxDepth = 4

// A PostgreSQL array starts with {" too, but has no colon.
var (
	jsonStart    = regexp.MustCompile(`^\x1e?(?:\[\s*(?:$|\]$|\{)|\{\s*(?:$|["'}]))`)
	jsonKeyStart = regexp.MustCompile(`^\x1e?\[?\s*\{\s*"[^"]*"\s*:`)
)

// startsJSON reports whether the sample starts with a JSON object. If the input may be a list such as
// {11,22}, a brace is not enough, and a key and its colon must follow.
func startsJSON(sample []Line, mayBeList bool) bool {
	start := ""
	for _, line := range sample {
		if !isComment(line.Text) && (start == "" || mayBeList && strings.Trim(start, "[{ ") == "") {
			start += Trim(line.Text[:min(len(line.Text), 4096)])
		}
	}
	return jsonKeyStart.MatchString(start) || !mayBeList && jsonStart.MatchString(start)
}

// objects reads a stream of JSON objects: one a line, indented over several, or in an array.
type objects struct {
	lines   *Lines
	current Line // what is left of the line being read
	sample  []Line
	paths   []path // of the header's names; nil until an object has had the columns
	cells   []string
}

// object is the values of a JSON object, by key.
type object map[string]json.RawMessage

// next returns the next object and the line on which it starts, or [io.EOF].
func (o *objects) next() (object, Line, error) {
	line, text, err := o.cut()
	if err != nil {
		return nil, Line{}, err
	}
	var values object
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, Line{}, BadRow(line, fmt.Errorf("it is not valid JSON: %w", err))
	}
	return values, Line{Number: line}, nil
}

// nextObject is Next for JSON. The first object that has the columns is the header.
func (r *Reader[C]) nextObject() (Row, error) {
	o := r.objects
	values, line, err := o.next()
	if err != nil {
		return Row{}, err
	}
	if o.paths == nil {
		paths, names, cells := values.flatten()
		r.Sample = Sample{JSON: true, Header: Header{Row: Row{line, names}}, Rows: []Row{{line, cells}}}
		if r.Columns, err = r.job.Pick(r.Sample); err != nil {
			return Row{}, BadRow(line.Number, err)
		}
		o.paths, o.cells = paths, make([]string, len(paths))
		r.addObjects(o.sample)
		if err := r.job.Check(r.Sample, r.Columns); err != nil {
			return Row{}, err
		}
	}
	for _, i := range r.Columns.Indexes() {
		if o.cells[i], err = values.text(o.paths[i]); err != nil {
			return Row{}, BadRow(line.Number, err)
		}
	}
	return Row{line, o.cells}, nil
}

// addObjects adds the objects in lines as rows, and to the header the fields that only some have.
func (s *Sample) addObjects(lines []Line) {
	column := map[string]int{}
	for i, name := range s.Header.Cells {
		column[NameKey(name)] = i
	}
	stream := objects{lines: replay(lines)}
	for size := 0; len(s.Rows) < sampleLines && size < maxCells; size += len(s.Header.Cells) {
		values, line, err := stream.next()
		if err != nil && !errors.Is(err, ErrRow) {
			return
		}
		r := Row{line, make([]string, len(s.Header.Cells))}
		_, names, cells := values.flatten()
		for i, name := range names {
			if at, known := column[NameKey(name)]; known {
				r.Cells[at] = cells[i]
			} else {
				column[NameKey(name)] = len(s.Header.Cells)
				s.Header.Cells, r.Cells = append(s.Header.Cells, name), append(r.Cells, cells[i])
			}
		}
		s.Rows = append(s.Rows, r)
	}
}

// cut returns the text of the next object, found by counting braces.
func (o *objects) cut() (start int, text []byte, err error) {
	for {
		o.current.Text = strings.TrimLeftFunc(o.current.Text, func(r rune) bool {
			return r == '[' || r == ']' || r == ',' || r == 0x1e || IsBlank(r)
		})
		if strings.HasPrefix(o.current.Text, "{") {
			break
		}
		if rest := o.current.Text; !isDecoration(rest) && !isComment(rest) {
			o.current.Text = ""
			return 0, nil, BadRow(o.current.Number, fmt.Errorf("%.40q is not a JSON object", rest))
		}
		if o.current, err = o.lines.Next(); err != nil {
			return 0, nil, err
		}
	}
	start = o.current.Number
	for depth, fields := 0, 0; ; {
		s, inString := o.current.Text, false
		for i := 0; i < len(s); i++ {
			switch c := s[i]; {
			case inString && c == '\\':
				i++
			case c == '"':
				inString = !inString
			case inString:
			case c == ':':
				if fields++; fields > maxCells {
					return 0, nil, tooWide(start)
				}
			case c == '{':
				depth++
			case c == '}':
				if depth--; depth == 0 {
					o.current.Text = s[i+1:]
					return start, append(text, s[:i+1]...), nil
				}
			}
		}
		if o.current, err = o.lines.Next(); err != nil && !errors.Is(err, io.EOF) {
			return 0, nil, err
		}
		// A brace in the margin starts the next object.
		if err != nil || strings.HasPrefix(strings.TrimPrefix(o.current.Text, "\ufeff"), "{") || len(text)+len(s) > maxOpenBytes {
			return 0, nil, BadRow(start, errors.New("the JSON object is not closed"))
		}
		text = append(append(text, s...), '\n')
	}
}

// path is the keys that lead to a value.
type path []string

func (p path) String() string { return strings.Join(p, ".") }

// flatten returns o as a table of one row: for each value that is not an object,
// its path, that path as a name, and its text if it has any.
func (o object) flatten() (paths []path, names, cells []string) {
	var walk func(object, path, string)
	walk = func(o object, prefix path, name string) {
		for _, key := range slices.Sorted(maps.Keys(o)) {
			p := append(slices.Clone(prefix), key)
			name := name + key[:min(len(key), maxName/maxDepth)] // many fields under one long key must not each copy it
			var inner object
			if len(p) < maxDepth && o[key][0] == '{' && json.Unmarshal(o[key], &inner) == nil {
				walk(inner, p, name+".")
				continue
			}
			cell, _ := textOf(o[key])
			paths, names, cells = append(paths, p), append(names, name), append(cells, cell)
		}
	}
	walk(o, nil, "")
	return paths, names, cells
}

// text returns the string or the number at p. A number keeps all its digits.
func (o object) text(p path) (string, error) {
	value := o.get(p[0])
	for _, key := range p[1:] {
		var inner object
		if json.Unmarshal(value, &inner) != nil {
			value = nil
			break
		}
		value = inner.get(key)
	}
	if len(value) == 0 {
		return "", fmt.Errorf("the field %.80q is missing", p)
	}
	text, ok := textOf(value)
	if !ok {
		return "", fmt.Errorf("the field %.80q is %.40s; want a string or a number", p, value)
	}
	return text, nil
}

func textOf(value json.RawMessage) (text string, ok bool) {
	if value[0] == '-' || value[0] >= '0' && value[0] <= '9' {
		// 2e18 becomes 2e+18, which cannot be taken for hexadecimal.
		if text = string(value); strings.ContainsAny(text, "eE") && !strings.ContainsAny(text, "+-") {
			text = strings.Replace(strings.ToLower(text), "e", "e+", 1)
		}
		return text, true
	}
	ok = value[0] == '"' && json.Unmarshal(value, &text) == nil
	return Trim(text), ok
}

// get returns the value under key, or under its only other spelling.
func (o object) get(key string) json.RawMessage {
	if value, ok := o[key]; ok {
		return value
	}
	var found json.RawMessage
	want := NameKey(key)
	for other, value := range o {
		if NameKey(other) == want {
			if found != nil {
				return nil
			}
			found = value
		}
	}
	return found
}
