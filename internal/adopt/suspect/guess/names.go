package guess

import (
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

// A fit says how well a column's name fits a reference to one of the keys.
type fit int

const (
	noFit     fit = iota // the name says nothing
	otherFit             // it names a count, or a table whose key is not followed
	anyFit               // a reference to some table, such as signed_by_id
	looseFit             // perhaps this key, such as order_number
	bareFit              // the table's name alone, such as desk
	prefixFit            // a role and the table, such as relief_driver_id
	exactFit             // such as driver_id
)

// A hint is what a column's name suggests.
type hint struct {
	fit      fit
	key      *key // from looseFit on
	evidence string
}

// An index finds what a name may refer to, at a cost that does not grow with the schema.
type index struct {
	tables map[string][]*table // by their joined words, singular and plural
	tails  map[string][]*table // the same without the first word, as "user" for auth_user
	twins  map[string]*column  // a column of this name that holds a key; nil if another refers elsewhere
}

func (g *guesser) index() *index {
	x := &index{tables: map[string][]*table{}, tails: map[string][]*table{}, twins: map[string]*column{}}
	for _, t := range g.Tables {
		name := words(t.Name)
		if !t.Stores() || len(name) == 0 {
			continue
		}
		for _, stem := range singulars(strings.Join(name, "")) {
			x.tables[stem] = append(x.tables[stem], t)
		}
		for _, stem := range singulars(strings.Join(name[1:], "")) {
			x.tails[stem] = append(x.tails[stem], t)
		}
	}
	for _, c := range g.Columns {
		name := strings.Join(words(c.Name), "")
		_, seen := x.twins[name]
		if k := c.Key; k != nil && !k.Guessed && (!seen || k.Column == c && x.twins[name] != nil) {
			x.twins[name] = c
		} else if k == nil && (len(c.Targets) > 0 || c.Sequence != nil) {
			x.twins[name] = nil
		}
	}
	return x
}

// keyOf returns the key that a table gives out or, as a child, shares.
func keyOf(t *table) *key {
	if t.Key != nil {
		return t.Key
	}
	for _, c := range t.Columns {
		if k := c.Key; k != nil && !k.Guessed && (c.Primary || k.Column == c && k.Table.Key == k) {
			return k
		}
	}
	return nil
}

// after returns the hint for a column that is named after one of the tables.
func after(c *column, tables []*table, fit fit) hint {
	nearest := schema.Nearest(tables, schema.OfTable, []string{c.Table.Schema})
	for _, t := range nearest {
		if k := keyOf(t); k != nil {
			return hint{fit, k, "by its name refers to " + k.Described()}
		}
	}
	if len(nearest) == 0 {
		return hint{fit: otherFit}
	}
	return hint{fit: otherFit, evidence: "is named for " + nearest[0].Label + ", whose key stays as it is"}
}

// A reading is a column's name, taken apart.
type reading struct {
	subject  []string // without the word that marks a reference
	marked   bool     // by a word such as "id"
	numbered bool     // by a word such as "number"
	glued    bool     // by an "id" that is no word of its own, as in customerid or create_uid
}

func read(name string) reading {
	all := words(name)
	for len(all) > 0 { // user_id_2 is as user_id
		last := len(all) - 1
		if all[last] = strings.TrimRight(all[last], "0123456789"); all[last] != "" {
			break
		}
		all = all[:last]
	}
	if len(all) == 0 {
		return reading{}
	}
	last := len(all) - 1
	switch stem, glued := strings.CutSuffix(strings.TrimSuffix(all[last], "s"), "id"); {
	case idWords.Has(all[last]):
		return reading{subject: all[:last], marked: true}
	case idWords.Has(all[0]):
		return reading{subject: all[1:], marked: true}
	case slices.Contains(all, "id"): // such as order_id_old
		return reading{subject: all[:slices.Index(all, "id")], numbered: true}
	case numberWords.Has(all[last]):
		return reading{subject: all[:last], numbered: true}
	case glued && (len(stem) > 2 || len(stem) == 1 && last > 0):
		return reading{subject: append(all[:last], stem), marked: true, glued: true}
	}
	return reading{subject: all}
}

// hint reads the column's name. A table's name counts most, and the longest one that fits.
func (x *index) hint(c *column) hint {
	name := read(c.Name)
	if h, ok := x.copied(c); ok {
		return h
	}
	if h, ok := x.byTable(c, name); ok {
		return h
	}
	if h, ok := x.byTwin(c, name); ok {
		return h
	}
	subject := strings.Join(name.subject, "")
	// A column of ci_builds may leave out the prefix that ci_runners shares with its table.
	if own := words(c.Table.Name); name.marked && subject != "" && len(own) > 1 && x.tables[own[0]+subject] != nil {
		return after(c, x.tables[own[0]+subject], prefixFit)
	}
	if tables := x.tails[subject]; name.marked && subject != "" && len(tables) == 1 && keyOf(tables[0]) != nil {
		return after(c, tables, looseFit)
	}
	for start := 1; name.glued && start < len(subject)-3; start++ {
		if tables := x.tables[subject[start:]]; tables != nil {
			return after(c, tables, looseFit)
		}
	}
	switch {
	case subject == "" && (c.Primary || c.PartlyPrimary): // the table's own key
		return hint{}
	case name.marked, strings.HasSuffix(subject, "edby"), len(name.subject) > 0 && roleWords.Has(name.subject[len(name.subject)-1]):
		return hint{fit: anyFit, evidence: "is named like a reference and has no foreign key"}
	}
	return hint{}
}

func (x *index) byTable(c *column, name reading) (hint, bool) {
	for start := range name.subject {
		stem := strings.Join(name.subject[start:], "")
		tables := x.tables[stem]
		if tables == nil { // player1_id
			tables = x.tables[strings.TrimRight(stem, "0123456789")]
		}
		plural := len(singulars(stem)) > 1 && !strings.HasSuffix(stem, "ss") && !strings.HasSuffix(stem, "us")
		switch {
		case tables == nil:
			continue
		case slices.Contains(tables, c.Table) && start == 0: // orders.order_number describes the row itself
			return hint{}, !name.marked || c.Primary
		case name.marked && start == 0:
			return after(c, tables, exactFit), true
		case name.marked:
			return after(c, tables, prefixFit), true
		case plural && !c.Numeric.IsArray: // a count, such as dish.votes
			return hint{fit: otherFit}, true
		case start == 0 && !name.numbered:
			return after(c, tables, bareFit), true
		}
		return after(c, tables, looseFit), true
	}
	return hint{}, false
}

// byTwin goes by another column of the same name, which is known to hold a key.
func (x *index) byTwin(c *column, name reading) (hint, bool) {
	if k := keyOf(c.Table); k != nil && slices.Equal(name.subject, []string{"parent"}) {
		return hint{prefixFit, k, "by its name refers to " + k.Described()}, true
	}
	twin := x.twins[strings.Join(words(c.Name), "")]
	if twin == nil || len(name.subject) == 0 {
		return hint{}, false
	}
	k := twin.Key
	if twin != k.Column {
		h := hint{looseFit, k, "is named like " + twin.Label() + ", a reference to " + k.Described()}
		if name.subject[len(name.subject)-1] == "by" {
			h.fit = prefixFit
		}
		return h, true
	}
	h := hint{looseFit, k, "is named like " + k.Described()}
	if name.marked {
		h.fit = prefixFit
	}
	return h, true
}

// copied recognises the key in a table such as orders_archive.
func (x *index) copied(c *column) (hint, bool) {
	name := words(c.Table.Name)
	if !slices.ContainsFunc(name, copyWords.Has) {
		return hint{}, false
	}
	original := strings.Join(slices.DeleteFunc(name, copyWords.Has), "")
	if h := after(c, x.tables[original], prefixFit); h.key != nil && h.key.Name == c.Name && h.key.Table != c.Table {
		return hint{prefixFit, h.key, "is named like " + h.key.Described() + ", in a table that is named for its old rows"}, true
	}
	return hint{}, false
}

// typeColumn returns the column that says which table c refers to, as
// subject_type does for subject_id, or nil.
func typeColumn(c *column) *column {
	name := read(c.Name)
	if !name.marked || len(name.subject) == 0 {
		return nil
	}
	subject := strings.Join(name.subject, "")
	generic := vocabulary("object record row entity item resource target").Has(subject)
	for _, other := range c.Table.Columns {
		joined := strings.Join(words(other.Name), "")
		rest, beside := strings.CutPrefix(joined, subject)
		switch {
		case other == c:
		case beside && (typeWords.Has(rest) || rest == "typeid" || rest == "tablename"),
			generic && vocabulary("contenttypeid contenttype tablename table model modelname entity").Has(joined):
			return other
		}
	}
	return nil
}

// named returns the tables that a type column's value, such as Shop::LineItem, stands for.
func (x *index) named(value string) []*table {
	name := words(value)
	for start := range name {
		if tables := x.tables[strings.Join(name[start:], "")]; tables != nil {
			return tables
		}
	}
	return x.tails[strings.Join(name, "")]
}
