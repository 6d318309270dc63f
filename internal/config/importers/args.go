package importers

import (
	"regexp"
	"slices"
	"strings"

	"batchscope/internal/config/hardware"
)

// arg is one argument of a server, named as in its log: max_num_seqs, or
// speculative_config.method. A switch has the value "true" or "false".
type arg struct {
	name, value string
	// logged marks one from a list of all arguments, defaults included, which the server has already adjusted.
	logged bool
}

// valueOf returns the last value that an argument is given, or "".
func valueOf(args []arg, name string) string {
	for _, a := range slices.Backward(args) {
		if a.name == name {
			return a.value
		}
	}
	return ""
}

func isFlag(word string) bool {
	name := strings.TrimLeft(word, "-")
	return name != word && name != "" && (name[0] < '0' || name[0] > '9')
}

func isOpenObject(value string) bool {
	const longest = 1 << 12
	return strings.HasPrefix(value, "{") && len(value) < longest && strings.Count(value, "{") > strings.Count(value, "}")
}

func isBool(word string) bool {
	return strings.EqualFold(word, "true") || strings.EqualFold(word, "false")
}

func looksLikeModel(word string) bool {
	_, known := hardware.FindModel(word)
	return known || regexp.MustCompile(`^[\w./-]*\w/\w[\w./-]*$`).MatchString(word) && !strings.Contains(word, "bin/")
}

// readWords reads a program's arguments from the words after its name.
func readWords(p *program, words []string) []arg {
	var args []arg
	hasModel := false
	for i := 0; i < len(words); i++ {
		if !isFlag(words[i]) {
			if !hasModel {
				args, hasModel = append(args, arg{name: "model", value: words[i]}), true
			} else if strings.HasPrefix(words[i], "$") {
				args = append(args, arg{name: words[i]})
			}
			continue
		}
		flag, value, joined := strings.Cut(words[i], "=")
		name, negated := p.fullName(flag)
		hasNext := i+1 < len(words) && !isFlag(words[i+1])
		switch {
		case negated:
			value = "false"
		case joined:
		case hasNext && (!p.isSwitch(name) || isBool(words[i+1])):
			i++
			// A line from ps has lost its quotes, so a JSON object falls into words.
			for value = words[i]; isOpenObject(value) && i+1 < len(words) && !isFlag(words[i+1]); value += " " + words[i] {
				i++
			}
			for hasModel && i+1 < len(words) && !isFlag(words[i+1]) && !strings.HasPrefix(words[i+1], "$") { // the rest of a list
				i++
			}
		case p.isSwitch(name), !p.takesValue(name):
			value = "true"
		}
		args, hasModel = append(args, p.flatten(arg{name: name, value: value})...), hasModel || name == "model"
	}
	if !hasModel {
		// A switch that is not known here may have been given the model as its value.
		takesName := regexp.MustCompile(`model|token|dir|path|file|template|config|plugin|options|args|_cls|lora`)
		if i := slices.IndexFunc(args, func(a arg) bool { return looksLikeModel(a.value) && !takesName.MatchString(a.name) }); i >= 0 {
			args = append(args, arg{name: "model", value: args[i].value})
			args[i].value = "true"
		}
	}
	return args
}
