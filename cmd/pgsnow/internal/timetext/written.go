package timetext

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
)

var (
	// clockPattern matches a time of day and the zone after it, in lower case.
	clockPattern = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?` + // 9:30:00.5
		`(?: *([ap])\.?m\b\.?)?` + // pm
		`(?: *(z|utc?|gmt)\b)?(?: *([+-]\d\d?)(?::?(\d\d))?\b)?` + // utc+02:00
		`(?: *([a-z]{2,5}\b|[+-]\d+$|\([a-z ]+\)|\[[\w/+-]+\]))?`) // cet
	basicPattern    = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)[t _-](\d\d)(\d\d)(\d\d)?`)
	exponentPattern = regexp.MustCompile(`^\d(?:[.,](\d+))?e\+?(\d\d?)$`)
	groupedPattern  = regexp.MustCompile(`^\d{1,3}(?:[,. ']\d{3}){3,}$`)
	// tokenPattern matches a run of digits, or of anything else that does not separate the parts of a date.
	tokenPattern = regexp.MustCompile(`\d+|[^\d /.,_[\]年月日-]+`)
)

// dateOrders gives the places of the year, month and day in each order.
var dateOrders = [...]struct {
	format           Format
	year, month, day int
}{{DMY, 2, 1, 0}, {MDY, 2, 0, 1}, {YMD, 0, 1, 2}}

// clock is a time of day as written.
type clock struct {
	hour, minute, second, nanos int
	zone                        *time.Location // nil if no offset was written
	abbreviation                string
}

type date struct{ year, month, day int }

// written reads a date in words or numbers, with a time of day or without.
func (p *Parser) written(s string) (time.Time, error) {
	if len(s) > 100 {
		return time.Time{}, unknownSpelling(s)
	}
	text := strings.ToLower(norm.NFKC.String(s)) // plain digits and spaces
	if digits, ok, err := plainNumber(text); err != nil {
		return time.Time{}, err
	} else if ok {
		return p.Parse(digits)
	}
	if m := basicPattern.FindStringSubmatch(text); m != nil {
		text = fmt.Sprintf("%s-%s-%s %s:%s:%02s%s", m[1], m[2], m[3], m[4], m[5], m[6], text[len(m[0]):])
	}
	c, text, ok := cutClock(text)
	if !ok {
		return time.Time{}, unknownSpelling(s)
	}
	d, err := p.date(s, text)
	if err != nil {
		return time.Time{}, err
	}
	if c.zone != nil {
		return c.on(d, c.zone), nil
	}
	t := c.on(d, p.zone())
	if c.abbreviation == "" {
		return t, nil
	}
	// An hour that occurs twice has two abbreviations; try the zone's on each side.
	for _, near := range [...]time.Time{t, t.Add(-time.Hour), t.Add(time.Hour)} {
		if name, offset := near.Zone(); strings.EqualFold(name, c.abbreviation) {
			return c.on(d, time.FixedZone(name, offset)), nil
		}
	}
	return time.Time{}, fmt.Errorf("%w %q: %w", ErrAmbiguous, s, ErrZone)
}

func (c clock) on(d date, zone *time.Location) time.Time {
	return time.Date(d.year, time.Month(d.month), d.day, c.hour, c.minute, c.second, c.nanos, zone)
}

// plainNumber returns a number that is grouped or has an exponent as plain
// digits, and whether text is a number at all.
func plainNumber(text string) (string, bool, error) {
	text = strings.TrimSpace(text)
	if _, _, ok := splitNumber(text); ok {
		return text, true, nil
	}
	if groupedPattern.MatchString(text) {
		return strings.NewReplacer(",", "", ".", "", " ", "", "'", "").Replace(text), true, nil
	}
	m := exponentPattern.FindStringSubmatch(text)
	if m == nil {
		return "", false, nil
	}
	// Ten digits hold a Unix time to the second; a spreadsheet keeps six.
	fraction, exponent := m[1], atoi(m[2])
	if len(fraction) < min(exponent, 9) {
		return "", false, invalid(text, "digits were lost, as when a spreadsheet saves a long number; export it again as text")
	}
	fraction += strings.Repeat("0", exponent+1)
	return text[:1] + fraction[:exponent] + "." + fraction[exponent:], true, nil
}

// cutClock takes the time of day out of text. Without one it is midnight.
func cutClock(text string) (c clock, rest string, ok bool) {
	start := strings.IndexByte(text, ':')
	if start < 0 {
		return c, text, true
	}
	if start >= 4 && table.IsDigits(text[start-4:start]) { // 31/jan/2024:09:30:00
		start++
	} else {
		for start > 0 && table.IsDigits(text[start-1:start]) {
			start--
		}
	}
	m := clockPattern.FindStringSubmatch(text[start:])
	if m == nil {
		return c, "", false
	}
	c = clock{hour: atoi(m[1]), minute: atoi(m[2]), second: atoi(m[3]), nanos: billionths(m[4])}
	meridiem, utc, offsetHours, offsetMinutes, name := m[5], m[6], m[7], m[8], m[9]
	rest = strings.TrimRight(text[:start], ":") + " " + text[start+len(m[0]):]
	if meridiem != "" {
		if c.hour > 12 {
			return c, "", false
		}
		if c.hour %= 12; meridiem == "p" {
			c.hour += 12
		}
	}
	hours, minutes := atoi(offsetHours), atoi(offsetMinutes)
	switch {
	case hours < -23 || hours > 23 || minutes > 59:
		return c, "", false
	case strings.HasPrefix(offsetHours, "-"):
		c.zone = time.FixedZone("", hours*3600-minutes*60)
	case offsetHours != "" || utc != "":
		c.zone = time.FixedZone("", hours*3600+minutes*60)
	case monthNamed(name) != 0 || isFiller(name): // the date follows the time
		rest = name + " " + rest
	default:
		c.abbreviation = strings.Trim(name, "()[]")
	}
	midnight := c.hour == 24 && c.minute == 0 && c.second == 0 && c.nanos == 0
	return c, rest, (c.hour < 24 || midnight) && c.minute < 60 && c.second <= 60
}

// date reads what is left of s when its time of day has been taken out.
func (p *Parser) date(s, text string) (date, error) {
	var fields []string
	named := -1 // the place of a month's name
	for _, token := range tokenPattern.FindAllString(text, -1) {
		switch month := monthNamed(token); {
		case table.IsDigits(token):
			fields = append(fields, token)
		case month != 0 && named < 0:
			named = len(fields)
			fields = append(fields, strconv.Itoa(month))
		case !isFiller(token):
			return date{}, unknownSpelling(s)
		}
	}
	if len(fields) == 0 && strings.Contains(s, ":") {
		return date{}, invalid(s, "it has no date")
	}
	if len(fields) == 1 && len(fields[0]) == 8 && (fields[0][:2] == "19" || fields[0][:2] == "20") { // 20240131 09:30
		fields = []string{fields[0][:4], fields[0][4:6], fields[0][6:]}
	}
	if len(fields) != 3 {
		return date{}, unknownSpelling(s)
	}

	// A four-digit year in front, or a month's name, leaves no doubt. Nor, unless
	// told otherwise, do dots: those who write 01.02.2024 put the day first.
	fixed, certain := p.Format, true
	switch {
	case len(fields[0]) == 4:
		fixed = YMD
	case named == 0:
		fixed = MDY
	case named > 0 && (p.Format != YMD || len(fields[2]) == 4):
		fixed = DMY
	case p.Format == DMY || p.Format == MDY || p.Format == YMD:
	case strings.Count(text, ".") >= 2:
		fixed = DMY
	default:
		certain = false
	}

	var readings []date
	var formats []string
	ruledOut, exists := p.ruledOut, false
	for i, order := range dateOrders {
		d, ok := newDate(fields[order.year], fields[order.month], fields[order.day])
		ok = ok && (named < 0 || named == order.month)
		if certain {
			if ok && order.format == fixed {
				return d, nil
			}
			continue
		}
		exists = exists || ok
		if ruledOut[i] = ruledOut[i] || !ok; !ruledOut[i] && !slices.Contains(readings, d) {
			readings = append(readings, d)
			formats = append(formats, fmt.Sprintf("%04d-%02d-%02d (%s)", d.year, d.month, d.day, order.format))
		}
	}
	switch {
	case certain:
		return date{}, invalid(s, "there is no such date in the order "+string(fixed))
	case !exists:
		return date{}, invalid(s, "there is no such date")
	case len(readings) == 0:
		return date{}, invalid(s, "earlier dates have day and month in another order")
	}
	p.ruledOut = ruledOut
	if len(readings) > 1 {
		return date{}, fmt.Errorf("%w %q: %w, so it may be %s", ErrAmbiguous, s, ErrDateOrder, strings.Join(formats, " or "))
	}
	return readings[0], nil
}

func newDate(year, month, day string) (date, bool) {
	d := date{atoi(year), atoi(month), atoi(day)}
	if len(year) == 2 { // 1969 to 2068, as POSIX has it
		d.year = 1969 + (d.year+31)%100
	}
	if len(year) != 2 && len(year) != 4 || len(month) > 2 || len(day) > 2 {
		return d, false
	}
	t := clock{}.on(d, time.UTC)
	return d, int(t.Month()) == d.month && t.Day() == d.day
}

// monthNamed returns the month whose English name starts with word, or 0.
func monthNamed(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isFiller(word string) bool {
	switch word {
	case "t", "at", "of", "st", "nd", "rd", "th":
		return true
	}
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// atoi reads digits that a pattern has matched; none give 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(cmp.Or(digits, "0"))
	return n
}
