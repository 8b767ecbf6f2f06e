package timetext

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
)

// splitNumber returns the digits on each side of a decimal point or comma.
func splitNumber(s string) (whole, fraction string, ok bool) {
	if table.IsDigits(s) {
		return s, "", true
	}
	if i := strings.IndexAny(s, ".,"); i >= 0 {
		return s[:i], s[i+1:], table.IsDigits(s[:i]) && table.IsDigits(s[i+1:])
	}
	return "", "", false
}

// billionths returns the fraction 0.digits in billionths.
func billionths(digits string) int {
	if digits == "" {
		return 0
	}
	return atoi((digits + "000000000")[:9])
}

var unixUnits = map[Format]int64{Unix: 1, UnixMilli: 1e3, UnixMicro: 1e6, UnixNano: 1e9}

// number reads a count since 1970, a spreadsheet's count of days, or a date
// without separators.
func (p *Parser) number(s, whole, fraction string) (time.Time, error) {
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}, invalid(s, "the number is too large")
	}
	if p.Format == Excel {
		return p.serial(s, n, fraction)
	}
	perSecond := unixUnits[p.Format]
	if perSecond == 0 {
		if t, ok := p.compact(whole); ok && fraction == "" {
			return t, nil
		}
		if n >= 30000 && n < 60000 && !p.sawSeconds { // as days, 1982 to 2064
			return time.Time{}, fmt.Errorf("%w %q: it may be a spreadsheet's count of days (%s) or Unix seconds (%s)",
				ErrAmbiguous, s, Excel, Unix)
		}
		p.sawSeconds = true
		// Each unit is told by its size for the years 1973 to 5138.
		for perSecond = 1; perSecond < 1e9 && n/perSecond >= 1e11; {
			perSecond *= 1e3
		}
	}
	const endOf9999 = 253402300799
	if n/perSecond > endOf9999 {
		return time.Time{}, invalid(s, "it is past the year 9999")
	}
	return time.Unix(n/perSecond, (n%perSecond*1e9+int64(billionths(fraction)))/perSecond), nil
}

// compact reads 20240131, 202401310930 or 20240131093000. As counts those would
// lie in the 1970s or centuries ahead. 2024013109 would lie in 2034, so it needs YMD.
func (p *Parser) compact(digits string) (time.Time, bool) {
	const layout = "20060102150405"
	if n := len(digits); n != 8 && n != 12 && n != 14 && (n != 10 || p.Format != YMD) || digits[:2] != "19" && digits[:2] != "20" {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(layout[:len(digits)], digits, p.zone())
	return t, err == nil
}

// MayBeHour reports whether s, such as 2024013109, is a date and an hour that p
// takes for Unix seconds because its format does not say which.
func (p *Parser) MayBeHour(s string) bool {
	if len(s) != len("2024013109") || p.Format == YMD || p.Format == Excel || unixUnits[p.Format] != 0 {
		return false
	}
	_, ok := (&Parser{Format: YMD}).compact(s)
	return ok
}

// serial reads a spreadsheet's days since 1899-12-30, to the millisecond.
func (p *Parser) serial(s string, days int64, fraction string) (time.Time, error) {
	const endOf9999 = 2958465
	if days > endOf9999 {
		return time.Time{}, invalid(s, "as a count of days it is past the year 9999")
	}
	ms := int(math.Round(float64(billionths(fraction)) * 86400e3 / 1e9))
	return time.Date(1899, time.December, 30+int(days), 0, 0, ms/1e3, ms%1e3*1e6, p.zone()), nil
}
