package report

import (
	"io"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// Lint holds what was found in some NodePool manifests.
type Lint struct {
	// NodePools is how many were checked.
	NodePools int       `json:"nodePools"`
	Findings  []Finding `json:"findings"`
	// Templates and Patches are the files whose NodePools were not checked, and OtherFiles counts those with none.
	Templates  []string `json:"templates,omitempty"`
	Patches    []string `json:"patches,omitempty"`
	OtherFiles int      `json:"otherFiles,omitempty"`
}

// A Finding is a fault with the file that has it.
type Finding struct {
	File string `json:"file"`
	// Line is where the NodePool starts. It is given only if the file has another of that name.
	Line int `json:"line,omitempty"`
	consolidation.Finding
}

// Lint writes every finding on a line of its own, as compilers do.
func (s Style) Lint(w io.Writer, lint *Lint) error {
	p := newPage(s)
	faults := 0
	for _, f := range lint.Findings {
		severity := caution
		if f.Severity == consolidation.SeverityError {
			severity = alarm
			faults++
		}
		place := f.File
		if f.Line > 0 {
			place += ":" + strconv.Itoa(f.Line)
		}
		p.line(0, plain.text(place+": "), severity.text(string(f.Severity)),
			plain.text(": "+strings.Join(lo.Compact([]string{"NodePool " + f.NodePool, f.Path, f.Message}), ": ")))
	}
	if passedOver := passedOver(p, lint); passedOver != "" {
		p.line(0, plain.text(passedOver))
	}
	p.line(0, bold.textf("Checked %s: %s, %s.", Count(lint.NodePools, "NodePool"), Count(faults, "error"), Count(len(lint.Findings)-faults, "warning")))
	return p.flush(w)
}

func passedOver(p *page, lint *Lint) string {
	const named = 2
	var parts []string
	unchecked := func(files []string, noun string) {
		if len(files) > 0 {
			parts = append(parts, Count(len(files), noun)+" whose NodePools are not checked ("+p.list(files, named)+")")
		}
	}
	unchecked(lint.Templates, "template")
	unchecked(lint.Patches, "patch file")
	if lint.OtherFiles > 0 {
		parts = append(parts, Count(lint.OtherFiles, "file")+" with no NodePool of Karpenter's")
	}
	if len(parts) == 0 {
		return ""
	}
	return "Passed over " + strings.Join(parts, "; ") + "."
}
