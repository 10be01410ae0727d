package report

import (
	"io"
	"strings"
)

// Warning writes one warning on one line.
func (s Style) Warning(w io.Writer, message string) {
	s.notice(w, yellow.text("warning: "), plain.text(message))
}

// Alarm writes a warning that must not be missed.
func (s Style) Alarm(w io.Writer, message string) {
	s.notice(w, alarm.text("WARNING: "), bold.text(message))
}

// Note writes a remark.
func (s Style) Note(w io.Writer, message string) { s.notice(w, faint.text(message)) }

// Error writes an error. Its further lines are indented, so that a line break in a name cannot pass for another message.
func (s Style) Error(w io.Writer, err error) {
	lead := alarm.text("error: ")
	for line := range strings.SplitSeq(strings.TrimRight(err.Error(), "\n"), "\n") {
		if line != "" {
			s.notice(w, lead, plain.text(strings.TrimLeft(line, "\t")))
		}
		lead = plain.text("  ")
	}
}

func (s Style) notice(w io.Writer, cells ...cell) {
	p := &page{Style: s}
	p.line(0, cells...)
	_ = p.flush(w) // there is nowhere left to report that standard error failed
}
