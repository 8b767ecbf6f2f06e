package rolling

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// A cell is one figure of the table for the stores on servers.
type cell struct {
	row, store string
	tenfold    bool
}

// The table, with the least of the milliseconds that each cell has taken.
var (
	rows  []string
	least = map[cell]float64{}
)

const oneScope, aScopeEach, ratio = "Flush 5,000 events in one scope", "The same, a scope each", "Ratio"

func TestMain(m *testing.M) {
	code := pgtest.Main(m)
	if len(rows) > 0 {
		fmt.Printf("\n| | `%s` |\n|---|%s\n", strings.Join(stores, "` | `"), strings.Repeat("--:|", len(stores)))
	}
	for _, row := range rows {
		fmt.Print("| ", row, " |")
		for _, store := range stores {
			if usual, ok := least[cell{row, store, false}]; ok {
				fmt.Printf(" %s/%s", figure(usual), figure(least[cell{row, store, true}]))
			}
			fmt.Print(" |")
		}
		fmt.Println()
	}
	os.Exit(code)
}

func figure(value float64) string {
	if value < 10 {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

func milliseconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds() * 1000
}

// in returns the cell of c's store and size in a row, which it adds to the table if need be.
func (c cell) in(row string) cell {
	if !slices.Contains(rows, row) {
		rows = append(rows, row)
	}
	c.row = row
	return c
}

// record keeps took if it is the least so far.
func (c cell) record(took float64) {
	if old, ok := least[c]; !ok || took < old {
		least[c] = took
	}
}
