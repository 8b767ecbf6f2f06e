package schema

import "slices"

// A Grade says how strong a piece of evidence is. The zero value stands for none.
type Grade int

// The grades.
const (
	Possible Grade = iota + 1
	Likely
	Proof // a foreign key
)

// maxEvidence is how many sentences are kept for one suspect.
const maxEvidence = 4

// A Verdict is the evidence against a column or a routine, the strongest first.
type Verdict struct {
	Grade    Grade
	Key      *Key // nil if the evidence points at none in particular
	Evidence []string
}

// Add records evidence, as a sentence without its subject: "is named like a reference".
func (v *Verdict) Add(g Grade, k *Key, evidence string) {
	switch {
	case slices.Contains(v.Evidence, evidence):
	case g > v.Grade:
		v.Grade, v.Key, v.Evidence = g, k, slices.Insert(v.Evidence, 0, evidence)
	default:
		v.Evidence = append(v.Evidence, evidence)
	}
	v.Evidence = v.Evidence[:min(len(v.Evidence), maxEvidence)]
}
