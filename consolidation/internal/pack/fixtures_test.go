package pack

import (
	"flag"
	"fmt"
	"math"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// size is CPU and memory, in any unit.
type size struct{ cpu, memory int64 }

func (s size) resources() scheduling.Resources {
	return scheduling.Resources{scheduling.CPU: s.cpu, scheduling.Memory: s.memory, scheduling.Pods: 100}
}

type machine struct {
	size
	price float64
}

// host is a node that exists. A fixed one may not go.
type host struct {
	machine
	pods  []size
	fixed bool
}

// problemOf puts all hosts in one pool, with no budget to speak of.
func problemOf(catalog []machine, hosts ...host) Problem {
	var in fit.Input
	for i, h := range hosts {
		name := fmt.Sprintf("n%04d", i)
		in.Nodes = append(in.Nodes, &scheduling.Node{Name: name, Allocatable: h.resources()})
		for j, p := range h.pods {
			requests := scheduling.Resources{scheduling.CPU: p.cpu, scheduling.Memory: p.memory}
			in.Pods = append(in.Pods, scheduling.Pod{Name: fmt.Sprint(name, "-", j), NodeName: name, Requests: requests})
		}
	}
	c, p := fit.NewCompiler(in), Problem{Budgets: []int{len(hosts)}}
	for _, m := range catalog {
		id := c.AddOption(c.AddKind(&scheduling.Node{}), c.Vector(m.resources()), nil, 0)
		p.Options = append(p.Options, Option{ID: id, Price: m.price, On: [Menus]bool{true}})
	}
	p.State = c.Finish()
	for i, h := range hosts {
		n := Node{Price: h.price, Disruption: 1, Removable: !h.fixed, Receives: true}
		for pod, end := p.State.Model().Residents(fit.NodeID(i)); pod < end; pod++ {
			n.Pods = append(n.Pods, pod)
		}
		p.Nodes = append(p.Nodes, n)
	}
	return p
}

// listPrices allows any command within the terms, at the price of its options.
type listPrices struct {
	problem Problem
	terms   Terms
}

func (l listPrices) Terms([]fit.NodeID) Terms { return l.terms }

func (l listPrices) Quote(c *Command) (price float64, ok bool) {
	for _, b := range c.Bins {
		price += l.problem.Options[b.Option].Price
	}
	return price, true
}

var anyShape = Terms{MaxNodes: 100, MaxBins: 8}

func never() bool { return false }

// targeted chooses a target that takes no more than so many evictions.
func targeted(p Problem, evictions int) *Target {
	return Appraise(p).ChooseTarget(Quest{Effort: 1, Evictions: evictions, Stop: never})
}

func passOn(p Problem, aim Aim, terms Terms) Pass {
	return Pass{State: p.State, Alone: p.State, Rules: func() Rules { return listPrices{p, terms} }, Budgets: p.Budgets, Aim: aim, Effort: 1, Stop: never}
}

func propose(p Problem, aim Aim, terms Terms) Result {
	return targeted(p, math.MaxInt).Propose(passOn(p, aim, terms))
}

func drawProblem(t *rapid.T) Problem {
	catalog := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) machine {
		s := size{rapid.Int64Range(2, 32).Draw(t, "cpu"), rapid.Int64Range(2, 32).Draw(t, "memory")}
		return machine{s, float64(s.cpu+s.memory) * rapid.Float64Range(1, 2).Draw(t, "premium")}
	}), 1, 6).Draw(t, "catalog")
	hosts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) host {
		h := host{machine: rapid.SampledFrom(catalog).Draw(t, "type"), fixed: rapid.IntRange(0, 5).Draw(t, "fixed") == 5}
		for free := h.size; free.cpu > 0 && free.memory > 0 && (h.pods == nil || rapid.Bool().Draw(t, "more")); {
			p := size{rapid.Int64Range(1, free.cpu).Draw(t, "cpu"), rapid.Int64Range(1, free.memory).Draw(t, "memory")}
			h.pods, free = append(h.pods, p), size{free.cpu - p.cpu, free.memory - p.memory}
		}
		return h
	}), 1, 12).Draw(t, "hosts")
	return problemOf(catalog, hosts...)
}

func (listPrices) MayGo(fit.NodeID) bool { return true }
func (listPrices) EvictionsLeft() int    { return math.MaxInt }
func (listPrices) Take(*Command)         {}
