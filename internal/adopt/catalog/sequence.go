package catalog

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A Sequence is the sequence behind a serial or identity column.
type Sequence struct {
	OID         OID
	Name        SQL
	RawName     string
	Type        SQL
	Unlogged    bool
	InExtension bool
	OwnedBy     SQL // a column's full name, or empty

	Start, Increment, Min, Max, Cache int64
	Cycle                             bool

	Readable bool
	Last     *int64 // nil if unused or unreadable

	Users []SequenceUser `db:"-"`
}

// A SequenceUser is something that depends on a sequence.
type SequenceUser struct {
	Description string
	ColumnID    // of a default, else zero
}

// Sequence describes a sequence.
func (r *Reader) Sequence(ctx context.Context, oid OID) (*Sequence, error) {
	s, err := one[Sequence](ctx, r, "sequence", oid)
	if err != nil {
		return nil, err
	}
	s.Users, err = list[SequenceUser](ctx, r, "sequence_users", oid)
	return s, err
}

// Descending reports whether the sequence counts down.
func (s Sequence) Descending() bool { return s.Increment < 0 }

// End returns the value that the sequence counts towards.
func (s Sequence) End() int64 {
	if s.Descending() {
		return s.Min
	}
	return s.Max
}

// Options returns the sequence's options as CREATE SEQUENCE takes them.
func (s Sequence) Options() SQL {
	options := fmt.Sprintf("START %d INCREMENT %d MINVALUE %d MAXVALUE %d CACHE %d", s.Start, s.Increment, s.Min, s.Max, s.Cache)
	if s.Cycle {
		options += " CYCLE"
	}
	return SQL(options)
}

// Widened returns the sequence as ALTER SEQUENCE ... AS bigint leaves it: a
// bound moves only if it was that of the type.
func (s Sequence) Widened() Sequence {
	if s.Max == limit(s.Type) {
		s.Max = math.MaxInt64
	}
	if s.Min == -limit(s.Type)-1 {
		s.Min = math.MinInt64
	}
	s.Type = "bigint"
	return s
}

type routineSource struct {
	Description string
	Source      string // in lower case
}

// Callers describes the routines whose source uses sequences and names s.
func (r *Reader) Callers(ctx context.Context, s *Sequence) (callers []string, err error) {
	if r.sequenceCallers == nil {
		if r.sequenceCallers, err = list[routineSource](ctx, r, "sequence_callers"); err != nil {
			return nil, err
		}
	}
	name := strings.ToLower(s.RawName)
	word := regexp.MustCompile(`\W` + regexp.QuoteMeta(name) + `\W`)
	for _, routine := range r.sequenceCallers {
		if strings.Contains(routine.Source, name) && word.MatchString(routine.Source) {
			callers = append(callers, routine.Description)
		}
	}
	return callers, nil
}

// currvalCall matches a call as the server prints it, and gives the sequence's name, or else its table's and its column's.
var currvalCall = regexp.MustCompile(`\bcurrval\(+(?:pg_get_serial_sequence\()?'((?:[^']|'')*)'(?:::text, '((?:[^']|'')*)')?`)

// Followers returns the columns whose defaults call currval on s.
func (r *Reader) Followers(ctx context.Context, s *Sequence) (followers []*Column, err error) {
	if r.currvalDefaults == nil {
		if r.currvalDefaults, err = list[ColumnID](ctx, r, "currval_defaults"); err != nil {
			return nil, err
		}
	}
	columns, err := r.columnsOf(ctx, r.currvalDefaults)
	return slices.DeleteFunc(columns, func(c *Column) bool { return !c.follows(s) }), err
}

func (c *Column) follows(s *Sequence) bool {
	plain := strings.NewReplacer(`"`, "", "'", "").Replace
	for _, call := range currvalCall.FindAllStringSubmatch(string(c.Default), -1) {
		name, want := call[1], s.Name
		if call[2] != "" {
			name, want = name+"."+call[2], s.OwnedBy
		}
		for _, schema := range []string{"", string(c.Table.Schema) + ".", "public."} {
			if strings.EqualFold(plain(schema+name), plain(string(want))) {
				return true
			}
		}
	}
	return false
}
