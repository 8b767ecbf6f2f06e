package main

import "testing"

// Trying the mistakes is the soak's job. This keeps them in step with the product.
func TestEveryMistakeApplies(t *testing.T) {
	for _, m := range mistakes {
		if _, err := m.apply("../../../.."); err != nil {
			t.Error(err)
		}
	}
}
