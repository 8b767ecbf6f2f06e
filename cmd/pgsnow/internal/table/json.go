package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/textfile"
)

// maxDepth bounds how far down in an object the fields are looked for.
const maxDepth = 4

// Objects reads a stream of JSON objects: one a line, indented over several, or
// in an array.
type Objects struct {
	Lines   *textfile.Reader
	current textfile.Line // what is left of the line being read
}

// Object is the values of a JSON object, by key.
type Object map[string]json.RawMessage

// Next returns the next object and the line on which it starts, or [io.EOF].
func (o *Objects) Next() (Object, int, error) {
	line, text, err := o.cut()
	if err != nil {
		return nil, 0, err
	}
	var object Object
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, 0, BadRow(line, fmt.Errorf("it is not valid JSON: %w", err))
	}
	return object, line, nil
}

// cut returns the text of the next object, found by counting braces.
func (o *Objects) cut() (start int, text []byte, err error) {
	for {
		o.current.Text = strings.TrimLeftFunc(o.current.Text, func(r rune) bool {
			return r == '[' || r == ']' || r == ',' || r == 0x1e || textfile.IsBlank(r)
		})
		if strings.HasPrefix(o.current.Text, "{") {
			break
		}
		if rest := o.current.Text; !textfile.IsDecoration(rest) && !IsComment(rest) {
			o.current.Text = ""
			return 0, nil, BadRow(o.current.Number, fmt.Errorf("%.40q is not a JSON object", rest))
		}
		if o.current, err = o.Lines.Next(); err != nil {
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
				if fields++; fields > MaxCells {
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
		if o.current, err = o.Lines.Next(); err != nil && !errors.Is(err, io.EOF) {
			return 0, nil, err
		}
		// A brace in the margin starts the next object.
		if err != nil || strings.HasPrefix(strings.TrimPrefix(o.current.Text, "\ufeff"), "{") || len(text)+len(s) > maxOpenBytes {
			return 0, nil, BadRow(start, errors.New("the JSON object is not closed"))
		}
		text = append(append(text, s...), '\n')
	}
}

// Path is the keys that lead to a value.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Flatten returns o as a table of one row: for each value that is not an object,
// its path, that path as a name, and its text if it has any.
func (o Object) Flatten() (paths []Path, names, cells []string) {
	var walk func(Object, Path)
	walk = func(o Object, prefix Path) {
		for _, key := range slices.Sorted(maps.Keys(o)) {
			path := append(slices.Clone(prefix), key)
			var inner Object
			if len(path) < maxDepth && o[key][0] == '{' && json.Unmarshal(o[key], &inner) == nil {
				walk(inner, path)
				continue
			}
			cell, _ := textOf(o[key])
			// Many fields under one long key must not each copy it.
			paths, names, cells = append(paths, path), append(names, shorten(path).String()), append(cells, cell)
		}
	}
	walk(o, nil)
	return paths, names, cells
}

// shorten returns path with each key cut to a length that a name can have.
func shorten(path Path) Path {
	short := make(Path, len(path))
	for i, key := range path {
		short[i] = key[:min(len(key), maxName/maxDepth)]
	}
	return short
}

// Text returns the string or the number at path. A number keeps all its digits.
func (o Object) Text(path Path) (string, error) {
	value := o.get(path[0])
	for _, key := range path[1:] {
		var inner Object
		if json.Unmarshal(value, &inner) != nil {
			value = nil
			break
		}
		value = inner.get(key)
	}
	if len(value) == 0 {
		return "", fmt.Errorf("the field %.80q is missing", path)
	}
	text, ok := textOf(value)
	if !ok {
		return "", fmt.Errorf("the field %.80q is %.40s; want a string or a number", path, value)
	}
	return text, nil
}

func textOf(value json.RawMessage) (text string, ok bool) {
	if value[0] == '-' || value[0] >= '0' && value[0] <= '9' {
		return signExponent(string(value)), true
	}
	ok = value[0] == '"' && json.Unmarshal(value, &text) == nil
	return textfile.Trim(text), ok
}

// signExponent writes 2e18 as 2e+18, which cannot be taken for hexadecimal.
func signExponent(number string) string {
	if i := strings.IndexAny(number, "eE"); i >= 0 && textfile.IsDigits(number[i+1:]) {
		return number[:i+1] + "+" + number[i+1:]
	}
	return number
}

// get returns the value under key, or under its only other spelling.
func (o Object) get(key string) json.RawMessage {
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
