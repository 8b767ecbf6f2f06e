package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pgsnow/pgsnow/snowflake"
)

// keyFlags are the decode command's flags for prefixed and masked keys.
type keyFlags struct{ prefixed, masked, secretFile string }

// maskError is why no masked key can be read. It ends the command, where a bad key does not.
type maskError struct{ error }

// form returns the form in which to write keys, or nil.
func (f keyFlags) form(mask func() (*snowflake.Mask, error)) (*snowflake.Form, error) {
	// A prefix is often copied with its underscore.
	form, flag := snowflake.Prefixed(strings.TrimSuffix(f.prefixed, "_")), "--prefixed"
	switch {
	case f.prefixed != "" && f.masked != "":
		return nil, usageError{errors.New("give --prefixed or --masked, not both")}
	case secretLike.MatchString(f.prefixed + f.masked):
		return nil, usageError{errors.New("want a prefix such as usr, not a secret; that comes from " + secretVariable + " or --secret-file")}
	case f.masked != "":
		m, err := mask()
		if err != nil {
			return nil, err
		}
		form, flag = snowflake.Masked(strings.TrimSuffix(f.masked, "_"), m), "--masked"
	case f.prefixed == "":
		return nil, nil
	}
	if _, err := form.Format(0); err != nil {
		return nil, usageError{fmt.Errorf("%s: %w", flag, err)}
	}
	return &form, nil
}

// parseKey reads a key of any prefix. Its length tells a masked one from a prefixed one.
func parseKey(key string, mask func() (*snowflake.Mask, error)) (snowflake.ID, error) {
	const prefixedLength, maskedLength = 13, 26
	cut := strings.LastIndexByte(key, '_')
	prefix, length := strings.ToLower(key[:cut]), len(key)-cut-1
	switch length {
	case prefixedLength:
		return snowflake.Prefixed(prefix).Parse(key)
	case maskedLength:
		m, err := mask()
		if err != nil {
			return 0, maskError{err}
		}
		id, err := snowflake.Masked(prefix, m).Parse(key)
		if err != nil && key == strings.ToLower(key) { // upper case is wrong under any secret
			err = fmt.Errorf("%w; if %.100q is whole, its secret is not among those given", err, key)
		}
		return id, err
	}
	return 0, fmt.Errorf("%w %.100q: want %d characters after the prefix, or %d if it is masked, not %d",
		snowflake.ErrInvalidID, key, prefixedLength, maskedLength, length)
}
