package consolidation_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// deletion removes the node, and has its name for an ID.
func deletion(node string, moves ...consolidation.Move) consolidation.Command {
	return consolidation.Command{ID: node, Method: consolidation.MethodSingleNode, Nodes: []string{node}, Moves: moves}
}

// codes returns what ValidateAll says of each command: "" for a yes.
func (s *scene) codes(t *testing.T, commands ...consolidation.Command) []consolidation.Code {
	t.Helper()
	refusals, err := s.planner(t).ValidateAll(t.Context(), s.cluster(), commands)
	require.NoError(t, err)
	return lo.Map(refusals, func(r *consolidation.RefusalError, _ int) consolidation.Code { return lo.FromPtr(r).Code })
}

func TestValidateAllSharesOutWhatCommandsNeed(t *testing.T) {
	s := newScene()
	s.budgets(nodepool.Budget{Nodes: "2"})
	s.spare("x", "small")
	for name, milliCPU := range map[string]int64{"a": 1500, "b": 1500, "c": 100, "d": 100} {
		s.loaded(name, "default", "large", milliCPU).Cordoned = true
	}

	codes := s.codes(t, deletion("a"), deletion("b"), deletion("c"), deletion("d"))

	assert.Equal(t, []consolidation.Code{"", consolidation.CodeUnschedulable, "", consolidation.CodeBudget}, codes, "b is refused, and so takes no budget")
}

func TestValidateAllRefusesToGuessAtARepeatedID(t *testing.T) {
	s := newOversized()

	_, err := s.planner(t).ValidateAll(t.Context(), s.cluster(), []consolidation.Command{deletion("a"), deletion("a")})

	require.EqualError(t, err, `commands[1].id: "a" is used twice`)
}

func TestValidateAllLetsACommandInFlightKeepItsShare(t *testing.T) {
	s := newOversized()
	s.budgets(nodepool.Budget{Nodes: "1"})
	s.loaded("b", "default", "large", 100)
	s.spare("x", "large")
	s.running(deletion("a"))
	assert.Equal(t, []consolidation.Code{consolidation.CodeBudget, ""}, s.codes(t, deletion("b"), deletion("a")))

	s.a.Annotations[nodepool.AnnotationDoNotDisrupt] = "true"
	assert.Equal(t, []consolidation.Code{consolidation.CodeDoNotDisrupt, consolidation.CodeBudget}, s.codes(t, deletion("a"), deletion("b")))
}

func TestValidateAllShedsNoNodeThatItHasJustFilled(t *testing.T) {
	s := newOversized()
	s.Pool("fixed").Replicas = lo.ToPtr(1)
	s.loaded("x", "fixed", "small", 100, 100)
	s.loaded("y", "fixed", "small", 1800)
	shed := consolidation.Command{Method: consolidation.MethodStatic, Nodes: []string{"x"}}

	assert.Equal(t, []consolidation.Code{"", consolidation.CodeNominated}, s.codes(t, deletion("a"), shed))
}

func TestBudgetsCountInTheOrderOfTheMethods(t *testing.T) {
	s := newOversized()
	s.spare("x", "large")
	empty := consolidation.Command{Method: consolidation.MethodEmpty, Nodes: []string{s.Node("b", "default", "small").Name}}

	s.budgets(nodepool.Budget{Nodes: "1", Reasons: []nodepool.Reason{nodepool.ReasonEmpty}})
	assert.Equal(t, []consolidation.Code{"", ""}, s.codes(t, deletion("a"), empty), "a plan has both, the empty node first")

	s.budgets(nodepool.Budget{Nodes: "1", Reasons: []nodepool.Reason{nodepool.ReasonUnderutilized}})
	assert.Equal(t, []consolidation.Code{"", consolidation.CodeBudget}, s.codes(t, empty, deletion("a")), "no plan has both")
}

func TestValidationNamesTheBrakeThatLeavesAPodWithoutAHome(t *testing.T) {
	s := newScene()
	s.Pod("web-1", s.Node("a", "default", "small", "zone-a").Name, 500, 512)
	s.Pod("web-2", s.Node("b", "default", "small", "zone-b").Name, 500, 512)
	s.options.Preferences = consolidation.PreferencesIgnore
	s.noLaunches()
	gathering := s.command(t)

	assert.Equal(t, []consolidation.Code{""}, s.codes(t, gathering))
	s.options.Brakes.HeadroomPercent = 60
	assert.Equal(t, []consolidation.Code{consolidation.CodeHeadroom}, s.codes(t, gathering))
	s.options.Brakes.HeadroomPercent, s.options.Preferences = 0, consolidation.PreferencesDefault
	assert.Equal(t, []consolidation.Code{consolidation.CodePreference}, s.codes(t, gathering))
}
