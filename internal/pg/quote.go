package pg

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is the length at which PostgreSQL silently cuts a name.
const maxName = 63

// Ident quotes name as an identifier.
func Ident(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Literal quotes text as a string constant that reads the same under either
// setting of standard_conforming_strings.
func Literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// CheckSchema is [CheckName] for a Config's Schema field.
func CheckSchema(name string) error {
	if err := CheckName(name); err != nil {
		return fmt.Errorf("%w: schema: %w", ErrInvalidConfig, err)
	}
	return nil
}

// CheckName reports why name cannot be written into a migration. A name that
// passes is safe, once quoted, on a line of a goose file and inside a body
// whose dollar-quote tag starts with "$pgsnow".
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > maxName:
		return fmt.Errorf("the name %q is longer than PostgreSQL's %d bytes", name, maxName)
	case !utf8.ValidString(name), strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the name %q holds a control character or is not UTF-8", name)
	}
	for _, reserved := range []string{"$pgsnow", "+goose"} {
		if strings.Contains(name, reserved) {
			return fmt.Errorf("the name %q holds %q, which has a meaning in migration files", name, reserved)
		}
	}
	return nil
}
