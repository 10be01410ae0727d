package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The annotations that hold a flag's heading in --help, and a command's place there.
const (
	sectionKey = "section"
	placeKey   = "place"
)

// inOrder has --help list the commands as given, where cobra would sort them by name.
func inOrder(commands ...*cobra.Command) []*cobra.Command {
	for i, cmd := range commands {
		cmd.Annotations = map[string]string{placeKey: fmt.Sprintf("%02d", i)}
	}
	return commands
}

func byPlace(a, b *cobra.Command) int {
	return cmp.Compare(cmp.Or(a.Annotations[placeKey], "last"), cmp.Or(b.Annotations[placeKey], "last"))
}

// inSection puts the flags that register adds under a heading of their own.
func inSection(cmd *cobra.Command, heading string, register func()) {
	flags := cmd.Flags()
	flags.SortFlags = false
	earlier := map[string]bool{}
	flags.VisitAll(func(f *pflag.Flag) { earlier[f.Name] = true })
	register()
	flags.VisitAll(func(f *pflag.Flag) {
		if !earlier[f.Name] {
			_ = flags.SetAnnotation(f.Name, sectionKey, []string{heading}) // fails only for an unknown flag
		}
	})
}

// usage is cobra's usage text with the flags in sections, as there are too many for one list.
func usage(cmd *cobra.Command) error {
	var text strings.Builder
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n\nCommands:\n", cmd.CommandPath())
		for _, sub := range slices.SortedStableFunc(slices.Values(cmd.Commands()), byPlace) {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}

	var headings []string
	sections := map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		heading := "Flags"
		if section := f.Annotations[sectionKey]; len(section) > 0 {
			heading = section[0]
		}
		if sections[heading] == nil {
			headings = append(headings, heading)
			sections[heading] = &pflag.FlagSet{}
		}
		sections[heading].AddFlag(f)
	})
	for _, heading := range headings {
		fmt.Fprintf(&text, "\n%s:\n%s", heading, sections[heading].FlagUsages())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), text.String())
	return err
}
