package trace

import (
	"errors"
	"strings"
)

// evidence is what a file's other rows say about a cell that has two readings.
type evidence struct {
	decimalMark byte
	dateOrder   DateOrder
	// manyDates is false if all rows are of one day, when the order makes no difference.
	manyDates bool
}

var errEnough = errors.New("enough rows were read")

// evidence reads the file once more, on first need.
func (t *table) evidence() *evidence {
	if t.found != nil {
		return t.found
	}
	found, firstDay, implied := &evidence{}, "", byte(0)
	// A faulty row ends the search, and is reported when the reading proper gets there.
	_ = t.rows.each(func(r *row) error {
		if r.aside != "" {
			return nil
		}
		when := r.arrival().text
		for _, role := range []role{arrival, prompt, output} {
			s := r.cells[role].text
			if found.decimalMark == 0 && (role != arrival || !looksLikeDate(s)) {
				found.decimalMark = markShown(s)
			}
			if implied == 0 && role != arrival {
				implied = markImplied(s)
			}
		}
		first, second, open := dayAndMonth(when)
		if open {
			day, _, _ := strings.Cut(when, " ")
			if firstDay == "" {
				firstDay = day
			}
			found.manyDates = found.manyDates || day != firstDay
			if first > 12 && found.dateOrder == 0 {
				found.dateOrder = DayFirst
			} else if second > 12 && found.dateOrder == 0 {
				found.dateOrder = MonthFirst
			}
		}
		if found.decimalMark != 0 && !isBlank(when) && (!open || found.dateOrder != 0) {
			return errEnough
		}
		return nil
	})
	if found.decimalMark == 0 && rune(implied) != t.rows.delimiter() {
		found.decimalMark = implied
	}
	t.found = found
	return found
}
