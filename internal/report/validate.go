package report

import (
	"io"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// A Validation holds the verdict on each command of a saved plan.
type Validation struct {
	Valid    bool      `json:"valid"`
	Commands []Verdict `json:"commands"`
}

// A Verdict says whether one command is still safe.
type Verdict struct {
	ID      string              `json:"id"`
	Nodes   []string            `json:"nodes"`
	Valid   bool                `json:"valid"`
	Refusal *consolidation.Kept `json:"refusal,omitempty"`
	title   string
}

// NewValidation returns the validation of a plan without commands.
func NewValidation() *Validation { return &Validation{Valid: true, Commands: []Verdict{}} }

// Add records the verdict on the next command. A nil refusal accepts it.
func (v *Validation) Add(c *consolidation.Command, refusal *consolidation.Kept) {
	v.Valid = v.Valid && refusal == nil
	v.Commands = append(v.Commands, Verdict{
		ID: c.ID, Nodes: append([]string{}, c.Nodes...), Valid: refusal == nil, Refusal: refusal, title: title(c),
	})
}

// Validation writes the verdicts as text. No refusal is ever left out.
func (s Style) Validation(w io.Writer, v *Validation) error {
	p := newPage(s)
	refused := lo.CountBy(v.Commands, func(c Verdict) bool { return !c.Valid })
	switch {
	case len(v.Commands) == 0:
		p.line(0, bold.text("The plan has no commands."))
	case refused == 0:
		p.line(0, gain.textf("The plan is still safe: %s accepted.", Count(len(v.Commands), "command")))
	default:
		p.line(0, alarm.textf("The plan is out of date: %s of %s refused.", number(refused), Count(len(v.Commands), "command")))
	}
	shown, rest := head(p, v.Commands, shownCommands)
	var rows [][]cell
	for i, c := range v.Commands {
		what := c.title
		if len(c.Nodes) > 0 {
			what += ": " + p.list(c.Nodes, shownNames)
		}
		ordinal := plain.figure(number(i+1) + ".")
		if !c.Valid {
			why := lo.Ternary(c.Refusal.Node == "", "", "node "+c.Refusal.Node+": ") + c.Refusal.Message
			rows = append(rows, []cell{ordinal, red.text("refused"), plain.text(what)}, []cell{{}, {}, yellow.textf("%s: %s", c.Refusal.Code, why)})
		} else if i < len(shown) {
			rows = append(rows, []cell{ordinal, green.text("accepted"), plain.text(what)})
		}
	}
	p.table(2, rows)
	if accepted := lo.CountBy(rest, func(c Verdict) bool { return c.Valid }); accepted > 0 {
		p.line(2, faint.textf("and %s more accepted", number(accepted)))
	}
	return p.flush(w)
}
