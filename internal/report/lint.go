package report

import (
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// Lint holds what was found in some NodePool manifests.
type Lint struct {
	// NodePools is how many were checked.
	NodePools int       `json:"nodePools"`
	Findings  []Finding `json:"findings"`
}

// A Finding is a fault with the file that has it.
type Finding struct {
	File string `json:"file"`
	consolidation.Finding
}

// Lint writes every finding on a line of its own, as compilers do.
func (s Style) Lint(w io.Writer, lint *Lint) error {
	p := &page{Style: s}
	faults := 0
	for _, f := range lint.Findings {
		severity := caution
		if f.Severity == consolidation.SeverityError {
			severity = alarm
			faults++
		}
		p.line(0, plain.text(f.File+": "), severity.text(string(f.Severity)),
			plain.text(": "+strings.Join(lo.Compact([]string{"NodePool " + f.NodePool, f.Path, f.Message}), ": ")))
	}
	p.line(0, bold.textf("Checked %s: %s, %s.", Count(lint.NodePools, "NodePool"), Count(faults, "error"), Count(len(lint.Findings)-faults, "warning")))
	return p.flush(w)
}
