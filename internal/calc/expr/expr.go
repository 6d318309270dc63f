// Package expr is the language that lessons and scheduling policies share: its
// syntax, operators, functions and units. Each user of it supplies the names.
//
// An expression is written as in Go, whose parser does the work. It has no loops
// and a bounded length, so working one out always ends.
package expr

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxLength bounds an expression's length, and with it its depth.
const maxLength = 500

// Error is a fault at one place in an expression.
type Error struct {
	Source  string
	Offset  int // in bytes
	Problem string
}

func (e *Error) Error() string {
	offset := min(e.Offset, len(e.Source))
	if offset == len(e.Source) {
		return "at its end, " + e.Problem
	}
	return fmt.Sprintf("at column %d (%.12q), %s", 1+utf8.RuneCountInString(e.Source[:offset]), e.Source[offset:], e.Problem)
}

// ErrorAt returns an Error at a position of the tree that Parse made of source.
func ErrorAt(source string, at token.Pos, format string, args ...any) error {
	return &Error{source, int(at) - 1, fmt.Sprintf(format, args...)}
}

// Parse reads an expression. example shows how to write one if it cannot.
func Parse(source, example string) (ast.Expr, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is longer than %d characters; shorten it", maxLength)
	}
	tree, err := parser.ParseExpr(source)
	if faults, ok := errors.AsType[scanner.ErrorList](err); ok {
		return nil, &Error{source, faults[0].Pos.Offset, "it is not an expression; write one like " + example}
	}
	return tree, err
}

// Number returns the value of a literal that is a number.
func Number(literal *ast.BasicLit) (float64, bool) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(literal.Value, "_", ""), 64)
	return n, err == nil
}

// Units holds the names of time, in microseconds, as in 20*ms.
var Units = map[string]float64{"ms": 1e3, "s": 1e6}

// Arithmetic holds the operators that make a number of two.
var Arithmetic = map[token.Token]func(a, b float64) float64{
	token.ADD: func(a, b float64) float64 { return a + b },
	token.SUB: func(a, b float64) float64 { return a - b },
	token.MUL: func(a, b float64) float64 { return a * b },
	token.QUO: func(a, b float64) float64 { return a / b },
}

// Comparisons holds the operators that compare two numbers.
var Comparisons = map[token.Token]func(a, b float64) bool{
	token.EQL: func(a, b float64) bool { return a == b },
	token.NEQ: func(a, b float64) bool { return a != b },
	token.LSS: func(a, b float64) bool { return a < b },
	token.LEQ: func(a, b float64) bool { return a <= b },
	token.GTR: func(a, b float64) bool { return a > b },
	token.GEQ: func(a, b float64) bool { return a >= b },
}

// Unary and Binary hold the functions of one and of two numbers. Each keeps its
// arguments' unit, and gives the same bits on every processor.
var (
	Unary  = map[string]func(float64) float64{"abs": math.Abs, "floor": math.Floor}
	Binary = map[string]func(a, b float64) float64{"min": math.Min, "max": math.Max}
)

// Split cuts a list at its commas, but not at those inside parentheses.
func Split(list string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}
