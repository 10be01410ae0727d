package scenario

import (
	"fmt"
	"os"
	"strings"
)

// readText undoes the line ends of a checkout on Windows.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// A statement is a line, with the indented lines that continue it.
type statement struct{ position, text string }

func statements(path string, firstLine int, text string) (all []statement) {
	for i, line := range strings.Split(text, "\n") {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case trimmed[0] != line[0] && len(all) > 0:
			all[len(all)-1].text += " " + trimmed
		default:
			all = append(all, statement{fmt.Sprintf("%s:%d", path, firstLine+i), trimmed})
		}
	}
	return all
}

// words splits at the spaces outside brackets and double quotes.
func words(text string) ([]string, error) {
	depth, quoted, escaped := 0, false, false
	var all []string
	start := 0
	for i, r := range text + " " {
		switch {
		case escaped:
			escaped = false
		case r == '"':
			quoted = !quoted
		case quoted:
			escaped = r == '\\'
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case depth == 0 && (r == ' ' || r == '\t'):
			if i > start {
				all = append(all, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		return nil, fmt.Errorf("brackets or quotes do not match in %s", text[start:])
	}
	return all, nil
}
