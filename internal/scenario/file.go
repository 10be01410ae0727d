package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// divider parts a scenario's input from its expected output.
const divider = "----\n"

// File is a txtar archive. Each section is a scenario, or the base of those that follow it.
type File struct {
	Scenarios []*Scenario

	path    string
	archive *txtar.Archive
}

// A Scenario is a cluster, options, and the plan that they must give.
type Scenario struct {
	// Name is that of its base, a slash, and its own.
	Name string
	// Position is the file and line of its heading.
	Position string
	// Want is the expected output. File.Write saves a change to it.
	Want string

	input
	section *txtar.File
	source  string
}

// Read builds every scenario of a file.
func Read(path string) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	file := &File{path: path, archive: txtar.Parse([]byte(text))}
	if stray := statements(path, 1, string(file.archive.Comment)); len(stray) > 0 {
		return nil, fmt.Errorf("%s: only comments may come before the first heading", stray[0].position)
	}
	var (
		prefix string
		base   []statement
		taken  = map[string]bool{}
		next   = 1 + bytes.Count(file.archive.Comment, []byte("\n"))
	)
	for i := range file.archive.Files {
		section, heading := &file.archive.Files[i], next
		next += 1 + bytes.Count(section.Data, []byte("\n"))
		source, want, divided := strings.Cut("\n"+string(section.Data), "\n"+divider)
		own, position := statements(path, heading, source), fmt.Sprintf("%s:%d", path, heading)
		if name, ok := strings.CutPrefix(section.Name, "base: "); ok {
			if divided {
				return nil, fmt.Errorf("%s: a base has no expected output", position)
			}
			prefix, base = name+"/", own
			continue
		}
		s := &Scenario{Name: prefix + section.Name, Position: position, Want: strings.TrimSpace(want), section: section, source: source}
		if taken[s.Name] {
			return nil, fmt.Errorf("%s: there is already a scenario %q", position, s.Name)
		}
		if err := checkWant(path, heading+strings.Count(source, "\n")+2, want); err != nil {
			return nil, err
		}
		if s.input, err = build(filepath.Dir(path), slices.Concat(base, own)); err != nil {
			return nil, err
		}
		taken[s.Name], file.Scenarios = true, append(file.Scenarios, s)
	}
	return file, nil
}

// checkWant refuses what no plan has, since Write would drop it without a word: a comment, or a mistyped heading with its whole scenario.
func checkWant(path string, firstLine int, want string) error {
	for i, line := range strings.Split(want, "\n") {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "#"):
			return fmt.Errorf("%s:%d: a comment belongs among the statements", path, firstLine+i)
		case strings.HasPrefix(line, "--"):
			return fmt.Errorf("%s:%d: expected a plan, or a heading such as -- name --", path, firstLine+i)
		}
	}
	return nil
}

// Write saves the file with each scenario's Want, and all else as it was.
func (f *File) Write() error {
	for _, s := range f.Scenarios {
		text := strings.TrimRight(s.source, "\n") + "\n" + divider + s.Want + "\n\n"
		s.section.Data = []byte(text[1:])
	}
	return os.WriteFile(f.path, append(bytes.TrimSpace(txtar.Format(f.archive)), '\n'), 0o644)
}
