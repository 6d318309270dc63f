package textfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"batchscope/internal/files/memory"
	"batchscope/model"
)

// Error is a fault at one line of a source. The caller adds the source's name.
type Error struct {
	Line  int // from 1
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Errorf returns an Error at this line.
func Errorf(line int, format string, args ...any) error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Quote quotes a value for a message, shortened if it is long.
func Quote(s string) string {
	const longest = 48
	if len(s) > longest {
		s = strings.ToValidUTF8(s[:longest], "") + "…"
	}
	return strconv.Quote(s)
}

// Count words a number of things, such as "1 row" or "3 rows".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// TooManyRequests words the refusal of more than model.MaxRequests.
func TooManyRequests(wayOut string) string {
	return fmt.Sprintf("more than the limit of %d million requests; %s", model.MaxRequests/1_000_000, wayOut)
}

// CheckRequests refuses n requests if they are over the limit, or would not fit in memory.
func CheckRequests(n int, wayOut string) error {
	if n > model.MaxRequests {
		return errors.New(TooManyRequests(wayOut))
	}
	return memory.Check(n)
}

// TooManyTokens words the refusal of more than model.MaxTokens in what.
func TooManyTokens(what string) string {
	return fmt.Sprintf("%s is over the limit of %d million tokens; shorten it", what, model.MaxTokens/1_000_000)
}
