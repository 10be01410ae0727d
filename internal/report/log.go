package report

import (
	"io"
	"strings"
)

// A Log writes the messages that accompany a result.
type Log struct {
	Out   io.Writer
	Color bool
}

// Warning writes one warning on one line.
func (l Log) Warning(message string) {
	l.line(yellow.text("warning: "), plain.text(message))
}

// Alarm writes a warning that must not be missed.
func (l Log) Alarm(message string) {
	l.line(alarm.text("WARNING: "), bold.text(message))
}

// Note writes a remark.
func (l Log) Note(message string) { l.line(faint.text(message)) }

// Error writes an error. Its further lines are indented, so that a line break in a name cannot pass for another message.
func (l Log) Error(err error) {
	lead := alarm.text("error: ")
	for line := range strings.SplitSeq(strings.TrimRight(err.Error(), "\n"), "\n") {
		if line != "" {
			l.line(lead, plain.text(strings.TrimLeft(line, "\t")))
		}
		lead = plain.text("  ")
	}
}

func (l Log) line(cells ...cell) {
	p := newPage(Style{Color: l.Color})
	p.line(0, cells...)
	_ = p.flush(l.Out) // there is nowhere left to report that standard error failed
}
