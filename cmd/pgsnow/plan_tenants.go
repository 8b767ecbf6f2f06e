package main

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

// tenants are schemas that have the same keys, columns and decisions as another.
// A report shows only the first of each such group, which stands for the others.
type tenants struct {
	groups [][]string
	first  map[string]string // of each schema's group
}

// dottedName matches a name with its schema, which is the first group.
var dottedName = regexp.MustCompile(`((?:"[^"]*")+|[\w$]+)((?:\.(?:(?:"[^"]*")+|[\w$]+))+)`)

func findTenants(p *adopt.Plan) tenants {
	facts := map[string][]string{} // by schema
	add := func(name string, fact ...string) {
		if parts := dottedName.FindStringSubmatch(name); parts != nil {
			facts[parts[1]] = append(facts[parts[1]], parts[2]+" "+strings.Join(fact, " "))
		}
	}
	for _, k := range p.Keys {
		add(k.Column, k.Type, string(k.Decision), strconv.FormatBool(k.Adopted))
	}
	for _, c := range p.Columns {
		add(c.Name, c.Type, string(c.Decision))
	}
	for _, r := range p.Rewrites {
		add(r.Table, r.Columns...)
	}
	alike := map[string][]string{}
	for _, schema := range slices.Sorted(maps.Keys(facts)) {
		shape := strings.Join(slices.Sorted(slices.Values(facts[schema])), "\n")
		alike[shape] = append(alike[shape], schema)
	}
	t := tenants{first: map[string]string{}}
	for _, group := range slices.SortedFunc(maps.Values(alike), slices.Compare) {
		if len(group) > 1 {
			t.groups = append(t.groups, group)
			for _, schema := range group {
				t.first[schema] = group[0]
			}
		}
	}
	return t
}

// fold writes each name in the text as that of the first tenant.
func (t tenants) fold(text string) string {
	return dottedName.ReplaceAllStringFunc(text, func(name string) string {
		parts := dottedName.FindStringSubmatch(name)
		return cmp.Or(t.first[parts[1]], parts[1]) + parts[2]
	})
}

// foldItems leaves out each item that repeats an earlier one, but for its tenant.
func foldItems[T any](t tenants, items []T, identity func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		folded := t.fold(identity(item))
		repeated := seen[folded]
		seen[folded] = true
		return repeated
	})
}
