package jsonyaml

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// The YAML library takes about a kilobyte for each value, and more than linear
// time for many keys side by side. So a long document goes to it in parts.
const (
	partBytes    = 32 << 10 // a part ends at the first chance after this many
	maxPartBytes = 8 << 20
	maxPartMarks = 400_000 // commas, colons and the like: about one for each value
)

// YAML returns the one document that the text holds.
func YAML(text string) (Value, error) {
	c := &converter{anchors: map[string]byteRange{}, line: 1}
	if err := c.document(text); err != nil {
		return Value{}, err
	}
	var root Value
	err := JSON(string(c.out), 1, func(v Value) error {
		root = v
		return nil
	})
	return root, err
}

// part is some lines of a document that parse by themselves.
type part struct {
	text string
	line int
	// continues says that it holds more items of the list that the part before ends in.
	continues bool
}

// split cuts a document before items of the lists that stand under its top-level
// keys. YAML indents all that belongs to an item further than its dash, so a
// line that starts with that list's dash can be nothing but the next item. A
// continuing part gets a key put in front, so that it parses as the first did.
func split(text string) ([]part, error) {
	var parts []part
	current := part{line: 1}
	start, offset, number, items := 0, 0, 0, 0
	dash, afterKey := "", false
	bareKey := regexp.MustCompile(`^["']?\w+["']?\s*:\s*(#.*)?$`)
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimLeft(line, " ")
		isItem := strings.HasPrefix(content, "- ") || strings.TrimSpace(content) == "-"
		indentedDash := line[:min(len(line)-len(content)+1, len(line))]
		switch {
		case strings.TrimSpace(content) == "" || content[0] == '#':
		case isItem && afterKey:
			dash, afterKey, items = indentedDash, false, 1
		case isItem && indentedDash == dash:
			// Counting is much quicker than parsing.
			if items++; items > model.MaxRequests {
				return nil, textfile.Errorf(number, "%s", textfile.TooManyRequests("list fewer"))
			}
			if offset-start >= partBytes {
				current.text = text[start:offset]
				parts = append(parts, current)
				current, start = part{line: number, continues: true}, offset
			}
		case !isItem && len(content) == len(line):
			dash, afterKey = "", len(line) < 256 && bareKey.MatchString(strings.TrimSpace(line))
		default:
			afterKey = false
		}
		offset += len(line)
	}
	current.text = text[start:]
	return append(parts, current), nil
}

// continuedKey heads a part that continues a list.
const continuedKey = "continued:\n"

// TooLargeForYAML reports whether one item or section may be refused when it is read with those around it.
func TooLargeForYAML(piece string) bool { return overLimit(piece, 2*partBytes) }

func overLimit(text string, margin int) bool {
	marks := 0
	for _, mark := range []string{",", ":", "[", "{", "- ", "? ", "&", "*", "!", "\n"} {
		marks += strings.Count(text, mark)
	}
	return len(text)+margin > maxPartBytes || marks+margin > maxPartMarks
}

// parse returns the part's one document, or nil if it has none.
func (p part) parse() (body ast.Node, err error) {
	if overLimit(p.text, 0) {
		if TooDeep(p.text) {
			return nil, tooDeepAt(p.line)
		}
		return nil, p.tooMuch()
	}
	defer func() {
		// The library panics on a few malformed documents.
		if recover() != nil {
			err = textfile.Errorf(p.line, "not valid YAML from here on; check its brackets, quotes and indentation")
		}
	}()
	text := strings.ReplaceAll(p.text, "\r\n", "\n")
	if p.continues {
		text = continuedKey + text
	}
	tokens := lexer.Tokenize(text)
	if err := p.checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, p.syntaxError(err)
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		if body != nil {
			return nil, textfile.Errorf(p.lineOf(document.Body.GetToken()), "a second YAML document starts here; keep one in a file")
		}
		body = document.Body
	}
	return body, nil
}

func (p part) tooMuch() error {
	return textfile.Errorf(p.line, "too much YAML in one piece (the limit is %d MiB or %d values); "+
		"start each request on a line of its own with \"- \", or write the file as JSON", maxPartBytes>>20, maxPartMarks)
}

func (p part) lineOf(t *token.Token) int {
	if t == nil || t.Position == nil {
		return p.line
	}
	if p.continues {
		return p.line + t.Position.Line - 2
	}
	return p.line + t.Position.Line - 1
}

func (p part) syntaxError(err error) error {
	line, cause := p.line, err.Error()
	if located, ok := errors.AsType[yaml.Error](err); ok {
		line, cause = p.lineOf(located.GetToken()), located.GetMessage()
	}
	// Text pasted from a web page or a slide has these, and they look like spaces.
	if lines := strings.Split(p.text, "\n"); line >= p.line && line-p.line < len(lines) && strings.Contains(lines[line-p.line], "\u00a0") {
		return textfile.Errorf(line, "not valid YAML, and it has a no-break space (U+00A0); type a plain space in its place")
	}
	if len(cause) > 160 {
		cause = strings.ToValidUTF8(cause[:160], "") + "…"
	}
	return textfile.Errorf(line, "not valid YAML: %s; check the brackets, quotes and indentation (spaces, not tabs), "+
		"and that the file is not cut off", cause)
}
