package guess

import (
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

const (
	// idWords end or start the name of a reference. numberWords may, or may not.
	idWords     vocabulary = "id ids fk pk"
	numberWords vocabulary = "no nr num number key keys ref refs"

	// roleWords end the name of who or what a row belongs to.
	roleWords vocabulary = "by of to owner author creator editor approver assignee reporter sender recipient manager supervisor parent"

	// typeWords end the name of a column that says which table its neighbour refers to.
	typeWords vocabulary = "type kind class model table"

	// copyWords turn a table's name into that of a table which keeps its old rows.
	copyWords vocabulary = "archive archived history hist audit audits log logs deleted old backup bak copy trash versions snapshot snapshots staging"
)
