package guess

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

const (
	// farFromZero is the value below which a match proves little, since most tables have the keys from 1 to 1000.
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
func (g *guesser) sample(ctx context.Context, t *table, columns []*column) (s sample, err error) {
	if !g.MayRead(t) {
		return s, nil
	}
	var names, aggregates []string
	for _, c := range columns {
		aggregate := "string_agg(%s::text, ',')"
		if c.IsText {
			aggregate = "string_agg(DISTINCT left(%s::text, 100), ',')"
		} else if c.Numeric.IsArray {
			aggregate = "string_agg(array_to_string(%s[:20], ','), ',')"
		}
		names, aggregates = append(names, c.Quoted), append(aggregates, "coalesce("+fmt.Sprintf(aggregate, c.Quoted)+", '')")
	}
	var parts []string
	for _, part := range t.Family() {
		parts = append(parts, strconv.FormatUint(uint64(part.OID), 10))
	}
	sql := fmt.Sprintf(schema.Query(queries, "sample"), strings.Join(aggregates, ", "), t.Label, strings.Join(names, ", "))
	var lists []string
	if s.read, err = g.Try(ctx, t.Label, sql, []any{"{" + strings.Join(parts, ",") + "}"}, &lists); !s.read {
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
func (g *guesser) among(ctx context.Context, k *key, values []int64) (n int, err error) {
	if len(values) == 0 || values[0] > k.Top {
		return 0, nil
	}
	_, err = g.Try(ctx, k.Table.Label, fmt.Sprintf(schema.Query(queries, "among"), k.Source()), []any{values}, &n)
	return n, err
}

func amongText(n int, values []int64, k *key) string {
	span := fmt.Sprintf("(%d to %d)", values[0], values[len(values)-1])
	switch {
	case n == 0 && len(values) == 1:
		return fmt.Sprintf("has one sampled value (%d), which is not among those of %s", values[0], k.Described())
	case n < len(values):
		return fmt.Sprintf("has %d of its %d sampled values %s among those of %s", n, len(values), span, k.Described())
	case n == 1:
		return fmt.Sprintf("has its one sampled value (%d) among those of %s", values[0], k.Described())
	}
	return fmt.Sprintf("has all its %d sampled values %s among those of %s", n, span, k.Described())
}

// looksMeasured reports whether the values are years, or all round.
func looksMeasured(values []int64) bool {
	years := values[0] >= 1800 && values[len(values)-1] <= 2200
	return years || !slices.ContainsFunc(values, func(v int64) bool { return v%50 != 0 })
}

// banded reports whether the keys lie in a band far from zero, such as 50,000 to 60,000, which few values hit by chance.
func banded(k *key) bool { return k.Lowest > k.Top-k.Lowest }

// telling reports whether it would be more than chance if the values were all
// keys. Small numbers are among the keys of any table that counts from 1, so the
// less the column's name says, the more is asked of its values.
func telling(values []int64, k *key, name fit) bool {
	lowest, median, highest := values[0], values[len(values)/2], values[len(values)-1]
	reaches := highest >= k.Top/2 // references go on to recent rows, and quantities stay behind
	switch {
	case name >= looseFit && len(values) >= 2 && reaches, name >= anyFit && (len(values) >= 20 || len(values) >= 5 && reaches):
		return true
	case name < anyFit && looksMeasured(values) && k.Lowest <= 2200:
		return false
	case name == otherFit: // it takes much to overrule the name
		return banded(k) && k.Lowest >= 10*farFromZero
	case k.Lowest >= farFromZero, banded(k) && k.Lowest >= 100 && len(values) >= 10:
		return true
	}
	return (len(values) >= 3 || name >= anyFit) && (lowest >= farFromZero || median >= farFromZero && reaches)
}

// matchValues looks for a key that has all the values, and not by chance. The
// keys are in the order of their ranges' widths, so it starts with the tightest fit.
func (g *guesser) matchValues(ctx context.Context, c *column, values []int64, name fit, keys []*key) error {
	if len(values) == 0 {
		return nil
	}
	var fitting []*key
	for _, k := range keys {
		if k.Lowest <= values[0] && k.Top >= values[len(values)-1] && telling(values, k, name) {
			if fitting = append(fitting, k); len(fitting) > maxLookups {
				break
			}
		}
	}
	for i, k := range fitting {
		if i == maxLookups {
			c.Verdict.Add(schema.Possible, nil, "has values in the range of more keys than were compared")
			break
		}
		n, err := g.among(ctx, k, values)
		switch {
		case err != nil:
			return err
		case n == len(values) && name < anyFit && !banded(k):
			c.Verdict.Add(g.unnamed, k, amongText(n, values, k))
			return nil
		case n == len(values):
			c.Verdict.Add(schema.Likely, k, amongText(n, values, k))
			return nil
		case n*10 >= len(values)*8: // rows may have been deleted since
			c.Verdict.Add(schema.Possible, k, amongText(n, values, k))
		}
	}
	return nil
}
