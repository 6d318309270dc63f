package trace

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrder says what comes first in a date such as 01/02/2024.
type DateOrder uint8

// The orders. The zero value is not known.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// dateLayouts lists every spelling of a date and time that is read.
// Fractions of a second need no layout of their own.
func dateLayouts(order DateOrder) []string {
	days := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"2/Jan/2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006",
		"Monday, January 2, 2006", "Monday, 2 January 2006", "2006年1月2日"}
	if order == DayFirst {
		days = append(days, "2/1/2006", "2/1/06", "2-1-2006")
	} else {
		days = append(days, "1/2/2006", "1/2/06", "1-2-2006")
	}
	var times []string
	for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05 pm", "3:04 pm", "3:04:05PM"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " Z0700 MST"} {
			times = append(times, clock+zone)
		}
	}
	var layouts []string
	for _, day := range days {
		for _, between := range []string{" ", "T", ", ", ":", " @ "} {
			for _, clock := range times {
				layouts = append(layouts, day+between+clock)
			}
		}
	}
	return slices.Concat(layouts, days, []string{"15:04:05", "3:04:05 PM", "20060102T150405", "20060102T150405Z0700", time.ANSIC})
}

// date reads a date and time. One without a zone is taken as UTC.
func (t *table) date(s string) (time.Time, error) {
	if at, ok := isoDate(s); ok {
		return at, nil
	}
	for _, layout := range t.layoutsSeen {
		if at, err := time.ParseInLocation(layout, s, time.UTC); err == nil {
			return at, nil
		}
	}
	if tidy := strings.Join(strings.Fields(s), " "); tidy != s {
		return t.date(tidy)
	}
	order := t.opts.DateOrder
	if _, _, open := dayAndMonth(s); open && order == 0 {
		found := t.evidence()
		if order = found.dateOrder; order == 0 && found.manyDates {
			return time.Time{}, errors.New("could have the day or the month first; settle it with --date-order dmy or --date-order mdy")
		}
	}
	for _, layout := range dateLayouts(order) {
		if at, err := time.ParseInLocation(layout, s, time.UTC); err == nil {
			t.layoutsSeen = append(t.layoutsSeen, layout)
			return at, nil
		}
	}
	if isTimeOfDay(s) && strings.Count(s, ":") == 1 {
		return time.Time{}, errors.New("has lost its hour or its seconds, as when a spreadsheet saves a time; " +
			"format the column as yyyy-mm-dd hh:mm:ss.000 and save again")
	}
	return time.Time{}, errors.New("is not a date that can be read; write it like 2024-05-17 09:30:00.250, with any zone as +02:00")
}

// isoDate reads the spelling that most files use by way of RFC 3339, which the
// time package parses several times faster than any layout.
func isoDate(s string) (at time.Time, ok bool) {
	var buf [48]byte
	if len(s) < len(time.DateTime) || len(s) >= len(buf) || s[4] != '-' || s[10] != ' ' && s[10] != 'T' {
		return at, false
	}
	text := append(buf[:0], s...)
	if text[10] = 'T'; s[len(s)-1] != 'Z' && s[len(s)-6] != '+' && s[len(s)-6] != '-' {
		text = append(text, 'Z')
	}
	err := at.UnmarshalText(text)
	return at, err == nil
}

// isoMinute is the minute of the last ISO date. The next row mostly has the
// same, so that only its seconds need reading.
type isoMinute struct {
	start, zone string // "2024-05-17 09:30:" and "+02:00"
	us          int64
}

const isoMinuteLen = len("2006-01-02 15:04:")

func (m *isoMinute) remember(s string, at time.Time) {
	if _, ok := isoDate(s); ok {
		m.start, m.zone = s[:isoMinuteLen], strings.TrimLeft(s[isoMinuteLen:], "0123456789.")
		m.us = at.Truncate(time.Minute).UnixMicro()
	}
}

func (m *isoMinute) read(s string) (us int64, ok bool) {
	if len(s) < isoMinuteLen+2+len(m.zone) || s[:isoMinuteLen] != m.start || !strings.HasSuffix(s, m.zone) {
		return 0, false
	}
	s = s[isoMinuteLen : len(s)-len(m.zone)]
	seconds, ok := smallNumber(s[:2])
	ns := 0
	if ok && len(s) > 2 {
		ns, ok = smallNumber(s[3:])
		for range 9 - len(s[3:]) {
			ns *= 10
		}
		ok = ok && s[2] == '.'
	}
	return m.us + int64(seconds)*1e6 + int64(ns+500)/1000, ok && seconds < 60
}

// dayAndMonth returns the first two numbers of a date that does not start with
// its year, and whether it is such a date.
func dayAndMonth(s string) (first, second int, ok bool) {
	end := strings.IndexAny(s, "/-")
	if end != 1 && end != 2 {
		return 0, 0, false
	}
	middle, _, _ := strings.Cut(s[end+1:], s[end:end+1])
	first, err1 := strconv.Atoi(s[:end])
	second, err2 := strconv.Atoi(middle)
	return first, second, err1 == nil && err2 == nil
}
