package suspect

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

	// roleWords name who or what a row belongs to.
	roleWords vocabulary = "by owner author creator editor approver assignee reporter sender recipient manager supervisor parent"

	// rolePhrases do so with "to", which alone also ends a range.
	rolePhrases vocabulary = "reportsto assignedto belongsto replyto inreplyto sentto"

	// typeWords end the name of a column that says which table its neighbour refers to.
	typeWords vocabulary = "type kind class model table"

	// copyWords turn a table's name into that of a table which keeps its old rows.
	copyWords vocabulary = "archive archived history hist audit audits log logs deleted old backup bak copy trash versions snapshot snapshots staging"

	// quantityWords name what is counted or measured, and codes that are no keys.
	quantityWords vocabulary = `age altitude amount balance barcode bitrate bpm budget bytes calories capacity cents clicks cost count
		counter day days delay depth diameter distance downloads duration ean elapsed elevation fee frequency grams height hits horsepower hour
		hours hz impressions income karma kb kg km kwh lat latency latitude length level likes limit lon longitude mass max mb meters metres
		micros mileage miles millis milliseconds min minutes month ms nanos odometer otp percent pin pincode pixels plu points population port
		position postal postalcode postcode pressure price priority profit px qty quantity quota radius rank rating reputation revenue rpm
		salary score seconds secs size sku sort speed steps stock sum temperature timeout torque total ttl upc uptime velocity version views
		voltage volume wage wattage watts weight width xp year zip zipcode`
)
