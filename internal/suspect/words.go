package suspect

import (
	"slices"
	"strings"
	"unicode"
)

// words splits a name such as relief_driver_id, "ReliefDriverID" or "Shop::Order"
// into lower-case words.
func words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// singulars returns the word and whatever it may be the English plural of.
func singulars(word string) []string {
	all := []string{word}
	for _, ending := range [][2]string{
		{"s", ""}, {"es", ""}, {"ies", "y"}, {"ves", "f"}, {"ves", "fe"}, {"ses", "sis"}, {"zzes", "z"}, {"ices", "ex"}, {"ices", "ix"},
		{"people", "person"}, {"children", "child"}, {"men", "man"}, {"ia", "ium"}, {"ia", "ion"},
	} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(stem+ending[1]) > 1 {
			all = append(all, stem+ending[1])
		}
	}
	return all
}

// A vocabulary is a list of words, parted by white space.
type vocabulary string

func (v vocabulary) has(word string) bool {
	for w := range strings.FieldsSeq(string(v)) {
		if w == word {
			return true
		}
	}
	return false
}

func (v vocabulary) hasAny(words []string) bool { return slices.ContainsFunc(words, v.has) }

const (
	// idWords end or start the name of a reference. numberWords may, or may not.
	idWords     vocabulary = "id ids fk pk"
	numberWords vocabulary = "no nr num number key keys ref refs"

	// roleWords name who or what a row belongs to.
	roleWords vocabulary = "by owner author creator editor approver assignee reporter sender recipient manager supervisor parent"

	// rolePhrases do so with "to", which alone also ends a range.
	rolePhrases vocabulary = "reportsto assignedto belongsto replyto inreplyto sentto"

	// typeWords end the name of a column that says which table its neighbour refers to.
	typeWords vocabulary = "type kind class model table"

	// copyWords turn a table's name into that of a table which keeps its old rows.
	copyWords vocabulary = "archive archived history hist audit audits log logs deleted old backup bak copy trash versions snapshot snapshots staging"

	// quantityWords name what is counted or measured.
	quantityWords vocabulary = `age amount balance budget bytes capacity cents cost count counter day days distance duration fee height
		hits hour hours lat latitude length level limit lon longitude max millis milliseconds min minutes month ms percent points population
		port position postcode price priority qty quantity rank rating revenue salary score seconds secs size sort stock sum total
		version views volume weight width year zip zipcode`
)
