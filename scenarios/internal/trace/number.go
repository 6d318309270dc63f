package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// plain returns a number as strconv reads it: without the marks between its
// thousands, and with a point before its decimals.
func (t *table) plain(s string) (string, error) {
	if t.rows.delimiter() == 0 && !strings.Contains(s, ",") {
		return s, nil
	}
	if strings.ContainsAny(s, " '’_\u00a0\u202f") {
		s = strings.NewReplacer(" ", "", "'", "", "’", "", "_", "", "\u00a0", "", "\u202f", "").Replace(s)
	}
	if !strings.ContainsAny(s, ".,") {
		return s, nil
	}
	mark := t.opts.DecimalMark
	if mark == 0 {
		mark = markShown(s)
	}
	if mark == 0 {
		// Only files with semicolons are at all likely to put points between thousands.
		if mark = t.evidence().decimalMark; mark == 0 && (t.rows.delimiter() != ';' && strings.Contains(s, ".") || !isDigits(s[len(s)-1:])) {
			mark = '.'
		}
	}
	if mark == 0 {
		return "", errOpenMark
	}
	whole, decimals, _ := strings.Cut(s, string(mark))
	groups := strings.Split(whole, string(otherMark(mark)))
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return "", errNotNumber
		}
	}
	return strings.Join(groups, "") + "." + decimals, nil
}

var (
	errNotNumber = errors.New("is not a number; mend or remove the row")
	errOpenMark  = errors.New("could have a decimal mark or a mark between thousands; " +
		"settle it with --decimal-mark point or --decimal-mark comma")
)

// markIsOpen reports whether nothing settles what the mark in a number such as 1.000 is.
func (t *table) markIsOpen(s string) bool {
	return t.rows.delimiter() != 0 && t.opts.DecimalMark == 0 && markShown(s) == 0 && t.evidence().decimalMark == 0
}

// otherMark returns a comma for a point, and a point for a comma.
func otherMark(mark byte) byte {
	if mark == '.' {
		return ','
	}
	return '.'
}

// markShown returns the decimal mark that a number proves to be in use, or 0.
func markShown(s string) byte {
	last := strings.LastIndexAny(s, ".,")
	if last < 0 || strings.Trim(s, "0123456789.,+-eE") != "" {
		return 0
	}
	mark, before, after := s[last], strings.TrimLeft(s[:last], "+-"), s[last+1:]
	other := otherMark(mark)
	switch {
	case strings.IndexByte(before, other) >= 0, len(after) != 3, !isDigits(after):
		return mark
	case strings.IndexByte(before, mark) >= 0:
		return other
	case before == "" || before[0] == '0' || len(before) > 3:
		return mark
	}
	return 0
}

// markImplied returns the decimal mark under which a count of tokens is whole, if
// there is just one, or 0.
func markImplied(count string) byte {
	last := strings.LastIndexAny(count, ".,")
	if last < 0 || !isDigits(count[last+1:]) || count[last+1:] == "000" {
		return 0
	}
	return otherMark(count[last])
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// smallNumber reads up to nine digits, which is nearly every cell, quicker than strconv does.
func smallNumber(s string) (n int, ok bool) {
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int(digit)
	}
	return n, s != "" && len(s) <= 9
}

// withoutZeroDecimals turns an id that was saved as a float, such as "7.0", back into "7".
func withoutZeroDecimals(s string) string {
	if whole, decimals, found := strings.Cut(s, "."); found && strings.Trim(decimals, "0") == "" {
		return whole
	}
	return s
}

// whole reads a whole number, however a spreadsheet has formatted it.
func (t *table) whole(s string) (int, error) {
	if n, err := strconv.Atoi(s); err == nil {
		return n, nil
	}
	s, err := t.plain(s)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(s, 64)
	switch {
	case !isFinite(f, err):
		return 0, errNotNumber
	case f != math.Trunc(f):
		return 0, errors.New("is not a whole number; mend the row, or give the right --decimal-mark")
	}
	return int(max(min(f, 1<<53), -1<<53)), nil
}

// isFinite reports whether ParseFloat was given digits, however many.
func isFinite(f float64, err error) bool {
	return errors.Is(err, strconv.ErrRange) || err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// tokens reads a count of tokens.
func (t *table) tokens(c cell) (int, error) {
	if n, ok := smallNumber(c.text); ok && n <= model.MaxTokens {
		return n, nil
	}
	n, err := t.whole(c.text)
	switch {
	case err == nil && strings.HasSuffix(c.text, ".000") && t.markIsOpen(c.text):
		return 0, c.fault(errOpenMark)
	case err != nil:
		return 0, c.fault(err)
	case n < 0:
		return 0, c.fault(errors.New("is negative; mend or remove the row"))
	case n > model.MaxTokens:
		return 0, errors.New(textfile.TooManyTokens(c.column.name + " " + textfile.Quote(c.text)))
	}
	return n, nil
}

// fault puts the cell in front of what is wrong with it.
func (c cell) fault(err error) error {
	return fmt.Errorf("%s %s %w", c.column.name, textfile.Quote(c.text), err)
}

// isBlank knows the ways in which programs write "no value".
func isBlank(s string) bool {
	switch s {
	case "", "[]", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", `\N`:
		return true
	}
	return false
}

// nextItem cuts the first item off a list such as "[1, 2]" or "1 2". The item is
// "" at the end.
func nextItem(list string) (item, rest string) {
	isSeparator := func(c byte) bool {
		return c-'0' > 9 && (c <= ' ' || c == ',' || c == '[' || c == ']' || c == ';' || c == '"')
	}
	from := 0
	for from < len(list) && isSeparator(list[from]) {
		from++
	}
	to := from
	for to < len(list) && !isSeparator(list[to]) {
		to++
	}
	return list[from:to], list[to:]
}
