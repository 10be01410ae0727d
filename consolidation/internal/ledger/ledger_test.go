package ledger

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// twoNodes returns a ledger of the nodes a and b, with a budget of two, and a command that moves a's one pod to b.
func twoNodes(t *testing.T) (*Ledger, *command.Command) {
	t.Helper()
	size := scheduling.Resources{scheduling.CPU: 2 * scheduling.Core, scheduling.Memory: scheduling.GiB, scheduling.Pods: 10}
	small := cloudprovider.InstanceType{Name: "small", Allocatable: size, Offerings: []cloudprovider.Offering{{Zone: "z", Price: 1}}}
	pool := nodepool.NodePool{Name: "default", Disruption: nodepool.Disruption{Budgets: []nodepool.Budget{{Nodes: "2"}}}}
	empty := nodepool.NodePool{Name: "empty", Limits: scheduling.Resources{nodepool.Nodes: 1}}
	cluster := &snapshot.Cluster{
		NodePools: []nodepool.NodePool{pool, empty}, Catalog: cloudprovider.Catalog{InstanceTypes: []cloudprovider.InstanceType{small}},
		Nodes: []scheduling.Node{cloudprovider.NewNode("a", &pool, &small, &small.Offerings[0]), cloudprovider.NewNode("b", &pool, &small, &small.Offerings[0])},
		Pods:  []scheduling.Pod{{Name: "web", NodeName: "a", Requests: scheduling.Resources{scheduling.CPU: 500}}},
	}
	blueprints, err := snapshot.Learn(cluster, cluster, nil)
	require.NoError(t, err)
	s, err := snapshot.Compile(snapshot.Input{Cluster: cluster, Blueprints: blueprints, Clock: clock.New(t.Context())})
	require.NoError(t, err)
	c := &command.Command{Draft: command.Consolidating(s.NodeByName["a"])}
	c.Change.Moves = []fit.Move{{Pod: 0, To: fit.ToNode(s.NodeByName["b"].ID)}}
	return New(s, nil), c
}

func TestRollbackGivesBackWhatACommandTook(t *testing.T) {
	l, c := twoNodes(t)
	a, b := l.NodeByName["a"], l.NodeByName["b"]
	type standing struct {
		budget, size int
		free         bool
		roomOnB      int64
	}
	now := func() standing {
		return standing{l.BudgetLeft(a.Pool, snapshot.SingleNode), l.Size(a.Pool), l.Free(a) || l.Free(b), l.State.Free(b.ID)[fit.CPU]}
	}
	mark := l.Mark()

	l.Book(c)
	assert.Equal(t, standing{1, 1, false, 1500}, now())

	assert.Equal(t, []*command.Command{c}, l.Rollback(mark))
	assert.Equal(t, standing{2, 2, true, 2000}, now())
}

func TestTheAuditFindsATotalThatNoCommandExplains(t *testing.T) {
	l, c := twoNodes(t)
	l.Book(c)
	require.NotPanics(t, l.audit)

	l.accounts[0].planned++

	assert.Panics(t, l.audit)
}

func TestTheAuditAcceptsARollbackOfAnEmptyPoolsFirstLaunch(t *testing.T) {
	l, c := twoNodes(t)
	offer, found := lo.Find(l.Offers, func(o *snapshot.Offer) bool { return o.Pool.Name == "empty" })
	require.True(t, found)
	c.Launch(command.NewLaunchSet(offer))
	l.Book(c)

	l.Rollback(0)

	assert.NotPanics(t, l.audit)
}
