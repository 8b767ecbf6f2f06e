package libraries

import (
	"testing"

	"github.com/swaggo/swag"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

func TestSwagDescribesKeysAsStrings(t *testing.T) {
	parser := swag.New()
	must.OK(t, parser.ParseAPI("testdata/swag", "api.go", 1))
	fields := parser.GetSwagger().Definitions["api.User"].Properties
	if len(fields) != 5 {
		t.Fatalf("the fields are %v", fields)
	}
	for name, field := range fields {
		if name == "reports" {
			field = *field.Items.Schema
		}
		if !field.Type.Contains("string") {
			t.Errorf("%s is %v", name, field.Type)
		}
	}
}
