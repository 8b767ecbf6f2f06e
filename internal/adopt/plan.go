package adopt

import (
	"fmt"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A Plan says what a migration would do, and what stands in its way.
type Plan struct {
	Subject   string // such as "all tables"
	Layout    snowflake.Layout
	Installed bool      // whether there is an ID space; without one, Layout is the default
	Made      time.Time // by the database's clock

	Keys      []Key
	Columns   []Column // the likeliest to hold a key first
	Functions []Function
	Findings  []Finding
	Unread    []string // sentences on what could not be looked at

	// Only a survey fills these.
	Rewrites    []Rewrite
	LeftAlone   []LeftAlone
	FilledViews []string

	change  *change // the statements of the form that works in place
	online  *online // nil if that form was not asked for, or has nothing to do
	excepts bool    // the request can leave out tables by --except
}

// A Key is a table's key, which a sequence or another default feeds.
type Key struct {
	Column    string // schema.table.column, quoted as in SQL
	Table     string
	Type      string
	Generator string        // today's default, or "identity"
	Decision  planfile.Verb // Adopt, Keep or, for one that inherits a widened column, Widen
	Adopted   bool          // it takes IDs already
	Why       string        // the reason, if it is kept
	Blocked   bool          // it is kept because of an obstacle

	// Highest is the greatest of the keys and the sequence's position, and Limit
	// is where the type or the sequence ends. Known is false if neither the keys
	// nor the sequence could be read cheaply, and for a key that is not about to move.
	Highest, Limit int64
	Known          bool
	Position       *int64 // the sequence's last value
}

// Moves reports whether the migration changes the key's default.
func (k Key) Moves() bool { return k.Decision == planfile.Adopt && !k.Adopted }

// A Doubt says how likely a column is to hold a key.
type Doubt int

// The doubts. Chosen is for a column that the user has decided on.
const (
	Likely Doubt = iota
	Possible
	NoSign
	Settled
	Chosen
)

// A Column is a narrow integer column that no foreign key settles.
type Column struct {
	Name, Type string
	Decision   planfile.Verb // Widen or Keep
	Doubt      Doubt
	Key        string   // empty if the evidence points at none in particular
	Evidence   []string // sentences without their subject, which is the column: "is named like a reference"
}

// A Function is a function, procedure, view, rule or policy that a key can reach as a narrow integer.
type Function struct {
	Name, Kind string
	Likely     bool
	Accepted   bool
	Trigger    string // a table whose trigger runs it, if it is likely to make that table's writes fail

	Evidence     []string // sentences without their subject, which is the function; so are the next two
	Breaks       []string // why it is certain to fail after the migration
	BreaksOnline []string // why it is certain to fail after an online migration, but not after one in place
}

// Stops returns why the function stops one form of the migration, unless it is accepted.
func (f Function) Stops(online bool) []string {
	why := slices.Clone(f.Breaks)
	if f.Trigger != "" {
		why = append(why, fmt.Sprintf("is run by a trigger of %s, and %s", f.Trigger, f.Evidence[0]))
	}
	if online {
		why = append(why, f.BreaksOnline...)
	}
	return why
}

// A Rewrite is a table that would be rewritten, with its partitions and the tables that inherit from it.
type Rewrite struct {
	Table   string
	Columns []string // those that would be widened
	Bytes   int64    // with indexes and TOAST
	Rows    int64    // as the planner estimates
}

// LeftAlone is a table that has no key to adopt.
type LeftAlone struct {
	Table string
	Why   string // a sentence without its subject, which is the table: "has no primary key"
}

// Texts returns the texts of the findings of some kinds, in their order.
func (p *Plan) Texts(kinds ...Kind) []string { return texts(p.Findings, kinds...) }

// noteEmptyCopy warns a plan that guesses columns if it had no keys to compare their values with.
func (p *Plan) noteEmptyCopy() {
	if slices.ContainsFunc(p.Keys, Key.Moves) && !slices.ContainsFunc(p.Keys, func(k Key) bool { return k.Moves() && (!k.Known || k.Highest > 0) }) {
		p.Findings = append(p.Findings, Finding{Kind: Note, Text: "None of these keys has been used, so the values of columns could not be compared with them. " +
			`If this is a copy without rows, run "pgsnow plan --save" on production or a standby, and follow that plan.`})
	}
}

// Idle reports whether the migration would change nothing.
func (p *Plan) Idle() bool { return p.change.idle() }
