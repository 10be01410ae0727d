package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/report"
)

// A console sends results to standard output, and all else to standard error.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	color    string
	all      bool
	currency string

	warnings warnings
	// progressing means that the cursor is at the end of a progress line.
	progressing bool
	// logging means that log records take the place of progress.
	logging bool
}

func (c *console) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&c.all, "all", false, "do not cut long lists short")
	flags.StringVar(&c.currency, "currency", "$", "`symbol` to print before prices")
	c.color = "auto"
	choiceFlag(root, flags, &c.color, "color", "", "colour; auto means on a terminal, unless NO_COLOR is set", "auto", "always", "never")
}

func (c *console) colors(w io.Writer) bool {
	return c.color == "always" || c.color == "auto" && os.Getenv("NO_COLOR") == "" && understandsEscapes(w)
}

// log readies standard error for a message, and returns how to write it.
func (c *console) log() report.Log {
	c.clearProgress()
	return report.Log{Out: c.stderr, Color: c.colors(c.stderr)}
}

// results readies standard output for a result, and returns how to write it.
func (c *console) results() report.Style {
	c.clearProgress()
	style := report.Style{Color: c.colors(c.stdout), All: c.all, Currency: c.currency}
	if file, ok := c.stdout.(*os.File); ok {
		style.Width, _, _ = term.GetSize(int(file.Fd())) // anything but a terminal gets whole lines, for grep
		style.Width = max(style.Width, 0)
	}
	return style
}

func (c *console) json(value any) error {
	c.clearProgress()
	return report.JSON(c.stdout, value)
}

func (c *console) writeCatalog(catalog cloudprovider.Catalog) error {
	c.clearProgress()
	return cloudprovider.WriteCatalog(report.EscapeJSON(c.stdout), catalog)
}

// progress replaces the line that says what is going on. Only a terminal gets it.
func (c *console) progress(format string, args ...any) {
	if !c.logging && understandsEscapes(c.stderr) {
		// Wrapping is off while the line is written, or a long one could not be taken back.
		fmt.Fprintf(c.stderr, "\r\x1b[K\x1b[?7l%s\x1b[?7h", report.Escape(fmt.Sprintf(format, args...)))
		c.progressing = true
	}
}

func (c *console) clearProgress() {
	if c.progressing {
		fmt.Fprint(c.stderr, "\r\x1b[K")
		c.progressing = false
	}
}

func understandsEscapes(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
