package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"batchscope/internal/files/textfile"
	"batchscope/scenarios/internal/reshape"
)

// Unit is a unit of time, in nanoseconds.
type Unit int64

const (
	millisecond = Unit(time.Millisecond)
	second      = Unit(time.Second)
)

func unitNamed(word string) Unit {
	switch word {
	case "ns", "nano", "nanos", "nanoseconds":
		return Unit(time.Nanosecond)
	case "us", "µs", "μs", "usec", "micros", "microseconds":
		return Unit(time.Microsecond)
	case "ms", "msec", "millis", "milliseconds":
		return millisecond
	case "s", "sec", "secs", "second", "seconds":
		return second
	case "min", "minutes":
		return Unit(time.Minute)
	case "hours":
		return Unit(time.Hour)
	case "days":
		return Unit(24 * time.Hour)
	}
	return 0
}

// ParseUnit reads the value of --time-unit. It returns 0 for none.
func ParseUnit(word string) (Unit, error) {
	unit := unitNamed(strings.ToLower(word))
	if unit == 0 && word != "" {
		return 0, fmt.Errorf("--time-unit takes s, ms, us, ns, minutes, hours or days, not %s", textfile.Quote(word))
	}
	return unit, nil
}

// epochUnit returns the unit in which x is a Unix time from 2014 to 2065, or 0.
func epochUnit(x float64) (Unit, string) {
	for i, name := range []string{"seconds", "milliseconds", "microseconds", "nanoseconds"} {
		if perSecond := math.Pow(1000, float64(i)); x/perSecond >= 1.4e9 && x/perSecond < 3e9 {
			return second / Unit(perSecond), name
		}
	}
	return 0, ""
}

// timeKind is a way of giving arrivals. A file keeps to one, since they count
// from different zeros.
type timeKind uint8

const (
	asNumber timeKind = iota + 1
	asDate
	asTimeOfDay
)

// clock is what the rows so far have shown of how a table gives times.
type clock struct {
	// formatUnit is the unit that the table's format has, and epochUnit that of its Unix times.
	formatUnit, epochUnit Unit
	timeKind              timeKind
	lastRow               int // the last whose arrival was read, and that arrival
	lastUS                int64
	minute                isoMinute
	layoutsSeen           []string
	roundingSaid          bool
}

// arrivalUS reads a row's arrival, on the file's own clock.
func (t *table) arrivalUS(r *row, c cell) (int64, error) {
	us, kind, err := t.instant(c)
	if err != nil {
		return 0, c.fault(err)
	}
	if t.timeKind != 0 && kind != t.timeKind {
		return 0, c.fault(errors.New("is not the same kind of time as those above it; use numbers throughout, or dates throughout"))
	}
	const halfADayUS = 12 * 3600 * 1_000_000
	if kind == asTimeOfDay && r.number > t.lastRow && t.lastRow > 0 && max(us-t.lastUS, t.lastUS-us) > halfADayUS {
		return 0, c.fault(errors.New("may be on the other side of midnight from the row above; add a date column"))
	}
	if kind == asNumber && !t.roundingSaid && isRoundedBySpreadsheet(c.text) {
		t.roundingSaid = true
		t.notef("line %d: %s %s has lost its last digits, as when a spreadsheet saves a long number, so arrivals are rounded; "+
			"format the column as a whole number and save it again", r.line, c.column.name, textfile.Quote(c.text))
	}
	t.timeKind, t.lastRow, t.lastUS = kind, r.number, us
	return us, nil
}

// isRoundedBySpreadsheet knows a number such as 1.70016E+12, which has fewer digits than places.
func isRoundedBySpreadsheet(s string) bool {
	const leastPlaces = 9
	plus := strings.IndexByte(s, '+')
	if plus < 2 || s[plus-1] != 'E' && s[plus-1] != 'e' {
		return false
	}
	places, _ := smallNumber(s[plus+1:])
	return places >= leastPlaces && plus-len("1.E") < places
}

// arrival returns the arrival's cell, joined with the date if that has its own column.
func (r *row) arrival() cell {
	if r.cells[arrival].column == nil {
		return r.cells[date]
	}
	return r.withDate(r.cells[arrival])
}

func (r *row) withDate(c cell) cell {
	day := r.cells[date]
	if day.text != "" && isTimeOfDay(c.text) {
		c.text = day.text + " " + c.text
	}
	return c
}

func isTimeOfDay(s string) bool {
	colon := strings.IndexByte(s, ':')
	return colon == 1 || colon == 2
}

// looksLikeDate tells a date or a time of day from a number or a duration.
func looksLikeDate(s string) bool {
	return strings.Contains(s, ":") || strings.ContainsAny(s, "/T") || strings.Count(s, "-") >= 2 ||
		len(s) >= 8 && s[len(s)-5] == '.' && strings.Count(s, ".") == 2
}

func (t *table) instant(c cell) (int64, timeKind, error) {
	if us, ok := t.minute.read(c.text); ok {
		return us, asDate, nil
	}
	if !looksLikeDate(c.text) {
		us, err := t.micros(c, t.unitOfArrivals)
		return us, asNumber, err
	}
	at, err := t.date(c.text)
	us := at.Unix()*1e6 + int64(at.Nanosecond()+500)/1000
	if isTimeOfDay(c.text) {
		return us, asTimeOfDay, err
	}
	if err == nil {
		t.minute.remember(c.text, at)
	}
	return us, asDate, err
}

// micros reads a number in the unit that unitOf gives, or a time that carries its own.
func (t *table) micros(c cell, unitOf func(*column, float64) (Unit, error)) (int64, error) {
	s := c.text
	if !isDigits(s) {
		var err error
		if s, err = t.plain(s); err != nil {
			return 0, err
		}
	}
	x, err := strconv.ParseFloat(s, 64)
	if !isFinite(x, err) {
		d, err := time.ParseDuration(s)
		if err != nil {
			return 0, errors.New("is neither a number nor a date; mend or remove the row")
		}
		return d.Round(time.Microsecond).Microseconds(), nil
	}
	unit, err := unitOf(c.column, x)
	if err != nil {
		return 0, err
	}
	// Unix nanoseconds have more digits than a float64.
	if unit == Unit(time.Nanosecond) {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil && n >= 0 {
			return n/1000 + n%1000/500, nil
		}
	}
	if x *= float64(unit) / 1000; math.Abs(x) > reshape.LatestUS {
		return 0, errors.New("is centuries away; mend the row, or give the right --time-unit")
	}
	return int64(math.Round(x)), nil
}

func (t *table) unitOfArrivals(c *column, x float64) (Unit, error) {
	if unit := cmp.Or(t.opts.Unit, c.unit); unit != 0 {
		return unit, nil
	}
	unit, name := epochUnit(x)
	// A format's names may stand over Unix times in another unit. The first row decides.
	if t.timeKind == 0 && unit != 0 && unit != t.formatUnit {
		t.formatUnit = 0
	}
	if t.formatUnit != 0 {
		return t.formatUnit, nil
	}
	if unit == 0 || t.epochUnit != 0 && unit != t.epochUnit {
		return 0, errors.New("has no time unit: it could be seconds, milliseconds or microseconds; " +
			"settle it with --time-unit s, ms, us or ns, or days for a spreadsheet's serial dates")
	}
	if t.epochUnit == 0 {
		t.epochUnit = unit
		t.notef("reading %s as Unix time in %s; --time-unit says otherwise", c.name, name)
	}
	return unit, nil
}

// unitOfPauses is milliseconds, as in the formats that have pauses, unless the name says otherwise.
func unitOfPauses(c *column, _ float64) (Unit, error) { return cmp.Or(c.unit, millisecond), nil }
