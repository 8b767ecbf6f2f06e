package snowflake

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Entity is a type that has keys of its own, as a [Key] or an [Of]. One line makes one:
//
//	func (User) IDForm() snowflake.Form { return snowflake.Masked("usr", mask) }
//
// IDForm is called on the zero value whenever a key is made, read or sent to the
// database, so it must not use its receiver. The mask may be set as late as in main.
type Entity interface{ IDForm() Form }

func formOf[T Entity]() Form {
	var entity T
	return entity.IDForm()
}

// formatText prints a key's text for any verb. Only %q and %v keep their own meaning.
func formatText(f fmt.State, verb rune, text string) {
	if verb != 'q' && verb != 'v' {
		verb = 's'
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), text)
}

// jsonText returns the text within a JSON string, and any other JSON value as it is.
func jsonText(data []byte) ([]byte, error) {
	switch n := len(data); {
	case n < 2 || data[0] != '"' || data[n-1] != '"':
		return data, nil
	case bytes.IndexByte(data, '\\') < 0:
		return data[1 : n-1], nil
	}
	var unescaped string
	if json.Unmarshal(data, &unescaped) != nil {
		return nil, invalidID(string(data), "it is not valid JSON")
	}
	return []byte(unescaped), nil
}

// graphQLText returns the text of a string or an integer that gqlgen has read.
func graphQLText(v any) (string, error) {
	switch v.(type) {
	case string, json.Number, int, int64:
		return fmt.Sprint(v), nil
	}
	return "", fmt.Errorf("%w: want a string, not a %T", ErrInvalidID, v)
}
