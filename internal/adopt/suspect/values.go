package suspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// farFromZero is where values stop being among the keys as a matter of course.
	farFromZero = 1000
	// maxValues is how many of a column's sampled values are looked up among the keys.
	maxValues = 100
	// maxLookups is in how many keys they are looked up, so that the cost stays linear in the tables.
	maxLookups = 6
)

// A sample is the distinct values in some of a table's rows.
type sample struct {
	read    bool
	numbers map[*column][]int64 // positive and in order: 0 and -1 often stand for "none"
	texts   map[*column][]string
}

// sample reads the same few pages for all the columns, which are of one table.
func (f *finder) sample(ctx context.Context, t *table, columns []*column) (s sample, err error) {
	if !f.mayRead(t) {
		return s, nil
	}
	var names, aggregates []string
	for _, c := range columns {
		aggregate := "string_agg(%s::text, ',')"
		if c.IsText {
			aggregate = "string_agg(DISTINCT left(%s::text, 100), ',')"
		} else if c.numeric.IsArray {
			aggregate = "string_agg(array_to_string(%s[:20], ','), ',')"
		}
		names, aggregates = append(names, c.Quoted), append(aggregates, "coalesce("+fmt.Sprintf(aggregate, c.Quoted)+", '')")
	}
	var parts []string
	for _, part := range t.family() {
		parts = append(parts, strconv.FormatUint(uint64(part.OID), 10))
	}
	sql := fmt.Sprintf(query("sample"), strings.Join(aggregates, ", "), t.Label, strings.Join(names, ", "))
	var lists []string
	if s.read, err = f.try(ctx, t.Label, sql, []any{"{" + strings.Join(parts, ",") + "}"}, &lists); !s.read {
		return s, err
	}
	s.numbers, s.texts = map[*column][]int64{}, map[*column][]string{}
	for i, c := range columns {
		values := strings.FieldsFunc(lists[i], func(r rune) bool { return r == ',' })
		if c.IsText {
			s.texts[c] = values
		} else {
			s.numbers[c] = spread(values)
		}
	}
	return s, nil
}

// spread returns at most maxValues of the positive values, evenly from the lowest to the highest.
func spread(texts []string) []int64 {
	var all []int64
	for _, text := range texts {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n > 0 {
			all = append(all, n)
		}
	}
	slices.Sort(all)
	if all = slices.Compact(all); len(all) <= maxValues {
		return all
	}
	some := make([]int64, maxValues)
	for i := range some {
		some[i] = all[i*(len(all)-1)/(maxValues-1)]
	}
	return some
}

// among counts the values that are keys.
func (f *finder) among(ctx context.Context, k *key, values []int64) (n int, err error) {
	if len(values) == 0 || values[0] > k.top {
		return 0, nil
	}
	_, err = f.try(ctx, k.table.Label, fmt.Sprintf(query("among"), k.source()), []any{values}, &n)
	return n, err
}

func amongText(n int, values []int64, k *key) string {
	span := fmt.Sprintf("(%d to %d)", values[0], values[len(values)-1])
	switch {
	case n < len(values):
		return fmt.Sprintf("has %d of its %d sampled values %s among those of %s", n, len(values), span, k.described())
	case n == 1:
		return fmt.Sprintf("has its one sampled value (%d) among those of %s", values[0], k.described())
	}
	return fmt.Sprintf("has all its %d sampled values %s among those of %s", n, span, k.described())
}

// looksMeasured reports whether the values are years, or all round.
func looksMeasured(values []int64) bool {
	years := values[0] >= 1800 && values[len(values)-1] <= 2200
	return years || !slices.ContainsFunc(values, func(v int64) bool { return v%50 != 0 })
}

// telling reports whether it would be more than chance if the values were all
// keys. Small numbers are among the keys of any table that counts from 1, so the
// less the column's name says, the more is asked of its values.
func telling(values []int64, k *key, name fit) bool {
	lowest, median, highest := values[0], values[len(values)/2], values[len(values)-1]
	reaches := highest >= k.top/2       // references go on to recent rows, and quantities stay behind
	banded := k.lowest > k.top-k.lowest // the keys lie closer to each other than to zero
	switch {
	case name >= looseFit && len(values) >= 2 && reaches, name >= anyFit && (len(values) >= 20 || len(values) >= 5 && reaches):
		return true
	case name < anyFit && looksMeasured(values) && k.lowest <= 2200:
		return false
	case name == otherFit: // it takes much to overrule the name
		return banded && k.lowest >= 10*farFromZero
	case k.lowest >= farFromZero, banded && k.lowest >= 100 && len(values) >= 10:
		return true
	}
	return (len(values) >= 3 || name >= anyFit) && (lowest >= farFromZero || median >= farFromZero && reaches)
}

// matchValues looks for a key that has all the values, and not by chance. It
// starts with the keys whose range fits most tightly.
func (f *finder) matchValues(ctx context.Context, c *column, values []int64, name fit, keys []*key) error {
	if len(values) == 0 {
		return nil
	}
	var fitting []*key
	for _, k := range keys {
		if k.lowest > values[0] || k.top < values[len(values)-1] || !telling(values, k, name) {
			continue
		}
		at, _ := slices.BinarySearchFunc(fitting, k, func(a, b *key) int { return cmp.Compare(a.top-a.lowest, b.top-b.lowest+1) })
		if at <= maxLookups {
			fitting = slices.Insert(fitting, at, k)
			fitting = fitting[:min(len(fitting), maxLookups+1)]
		}
	}
	for i, k := range fitting {
		if i == maxLookups {
			c.verdict.add(possible, nil, "has values in the range of more keys than were compared")
			break
		}
		n, err := f.among(ctx, k, values)
		switch {
		case err != nil:
			return err
		case n == len(values):
			c.verdict.add(likely, k, amongText(n, values, k))
			return nil
		case n*10 >= len(values)*8: // rows may have been deleted since
			c.verdict.add(possible, k, amongText(n, values, k))
		}
	}
	return nil
}
