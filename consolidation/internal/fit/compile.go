package fit

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/scheduling"
)

// Compiler builds a Model in two steps, because which labels tell launchable
// nodes apart is known only once the pods have been read: NewCompiler reads
// them, the caller adds kinds and options, and Model does the rest.
type Compiler struct {
	m       *Model
	census  *Census
	nodes   nodeIndex
	read    labelKeys
	agents  map[*scheduling.Pod]ClassID
	kindIDs map[string]KindID
	sizes   []Vector // by SizeID
	key     key      // scratch
}

// NewCompiler classifies the pods and nodes of the input.
func NewCompiler(in Input) *Compiler {
	m := &Model{in: in, attached: map[PodID]attachments{}}
	c := &Compiler{m: m, census: cmp.Or(in.Census, &Census{}), nodes: indexNodes(m), agents: map[*scheduling.Pod]ClassID{}, kindIDs: map[string]KindID{}}
	var v variants
	var templates []*scheduling.Pod
	in.inTurn(
		func() { c.census.scanPods(m, c.nodes.byName) },
		func() { v = c.census.orderPods(m) },
		func() {
			templates = daemonTemplates(in.DaemonSets, lo.Map(v.firsts, func(p PodID, _ int) *scheduling.Pod { return m.objects[p] }))
		},
		func() {
			examples := lo.Map(v.live, func(id variantID, _ int) *scheduling.Pod { return c.census.variant(id).example })
			c.read = findLabelKeys(&in, slices.Concat(examples, templates, in.Agents))
		},
		func() { c.classify(v, templates) },
		c.findResources, c.shareSizes, m.compileVolumes, c.compileNodes,
	)
	return c
}

// itemsPerTask is how many nodes, classes or pods are handled at a time: on one core, and without asking Abandon.
// That many classes of synth's unique-pods-5000 take about 15 ms to compile.
const itemsPerTask = 1024

func (in *Input) abandoned() bool { return in.Abandon != nil && in.Abandon() }

// abandonedAt is for a loop: it asks once in itemsPerTask rounds.
func (in *Input) abandonedAt(i int) bool { return (i+1)%itemsPerTask == 0 && in.abandoned() }

func (in *Input) inTurn(stages ...func()) bool { return clock.InTurn(in.abandoned, stages...) }

// inParallel is inTurn for the ranges of [parallel.Ranges].
func (in *Input) inParallel(n, size int, task func(from, to int)) bool {
	parallel.Ranges(n, size, func(from, to int) {
		if !in.abandoned() {
			task(from, to)
		}
	})
	return !in.abandoned()
}

// Compile builds a model that can launch nothing, and its initial state.
func Compile(in Input) *State { return NewCompiler(in).Finish() }

// NodeKeys returns the labels whose values decide a node's kind.
func (c *Compiler) NodeKeys() []string { return c.read.node }

// Vector returns the amounts of the model's resources.
func (c *Compiler) Vector(r scheduling.Resources) Vector {
	v := make(Vector, len(c.m.resources))
	for d, name := range c.m.resources {
		v[d] = min(max(r[name], 0), scheduling.MaxAmount)
	}
	return v
}

// AddKind returns the kind of a new node with the labels, taints and features of n, which runs those of Input.Agents.
func (c *Compiler) AddKind(n *scheduling.Node, agents ...*scheduling.Pod) KindID {
	k := c.kindOf(n, true, lo.Map(agents, func(p *scheduling.Pod, _ int) ClassID { return c.agents[p] }))
	c.m.kinds[k].launchable = true
	return k
}

// ExpectOptions makes room for that many more.
func (c *Compiler) ExpectOptions(count int) { c.m.options = slices.Grow(c.m.options, count) }

// AddOption adds a launchable node. IDs count up from 0.
func (c *Compiler) AddOption(k KindID, allocatable Vector, volumeLimits map[string]int, headroom float64) OptionID {
	c.m.options = append(c.m.options, option{kind: k, shape: c.shapeOf(allocatable, volumeLimits, headroom)})
	return OptionID(len(c.m.options) - 1)
}

// Finish is Model, and then NewState.
func (c *Compiler) Finish() *State {
	if m := c.Model(); m != nil {
		return NewState(m)
	}
	return nil
}

// Model completes the model.
func (c *Compiler) Model() *Model {
	rules := func() { parallel.Do(c.compileSelectors, c.compileProfiles) }
	if !c.m.in.inTurn(c.numberDomains, rules, c.placeCounters, c.compileBrackets, c.compileDaemons) {
		return nil
	}
	rooms := make(Vector, 0, len(c.m.options)*len(c.m.resources))
	for i := range c.m.options {
		o := &c.m.options[i]
		rooms = append(rooms, o.allocatable...)
		o.room = slices.Clip(rooms[len(rooms)-len(o.allocatable):])
		o.room.Subtract(c.m.kinds[o.kind].overhead)
		c.m.reserveDaemonVolumes(o)
	}
	return c.m
}

// findResources gives a dimension to each resource that some pod asks for.
func (c *Compiler) findResources() {
	m := c.m
	m.resources = []scheduling.ResourceName{CPU: scheduling.CPU, Memory: scheduling.Memory, Slots: scheduling.Pods}
	others := map[scheduling.ResourceName]bool{}
	for i := 0; i < len(m.classes) && !m.in.abandonedAt(i); i++ {
		for name, amount := range m.classes[i].example.Requests {
			if amount > 0 && !slices.Contains(m.resources, name) {
				others[name] = true
			}
		}
	}
	m.resources = append(m.resources, sortedKeys(others)...)
	m.in.inParallel(len(m.classes), itemsPerTask, func(from, to int) {
		for i := from; i < to; i++ {
			cl := &m.classes[i]
			cl.requests = c.Vector(cl.example.Requests)
			cl.requests[Slots] = 1
		}
	})
}

// shareSizes gives classes with the same requests one copy of them, which then stays in the cache.
func (c *Compiler) shareSizes() {
	ids := map[string]SizeID{}
	for i := range c.m.classes {
		cl := &c.m.classes[i]
		c.key.start()
		c.key.amounts(cl.requests, allDigits)
		id, isNew := intern(ids, c.key.bytes)
		if isNew {
			c.sizes = append(c.sizes, cl.requests)
		}
		cl.size, cl.requests = id, c.sizes[id]
	}
}

func (c *Compiler) compileNodes() {
	for i, obj := range c.m.in.Nodes {
		n := &c.m.nodes[i]
		host, hasHost := obj.Labels[scheduling.LabelHostname]
		n.kind, n.host = c.kindOf(obj, hasHost, nil), noDomain
		if hasHost {
			n.host = int32(c.nodes.byHost[host][0])
			if len(c.nodes.byHost[host]) > 1 {
				c.m.twins = append(c.m.twins, NodeID(i))
			}
		}
		headroom := 0.0
		if c.m.in.Headroom != nil {
			headroom = c.m.in.Headroom(NodeID(i))
		}
		n.shape = c.shapeOf(c.Vector(obj.Allocatable), obj.VolumeLimits, headroom)
	}
}

func (c *Compiler) shapeOf(allocatable Vector, volumeLimits map[string]int, headroom float64) shape {
	return shape{
		allocatable:  allocatable,
		headroom:     [2]int64{int64(headroom * float64(allocatable[CPU])), int64(headroom * float64(allocatable[Memory]))},
		volumeLimits: limitsByDriver(c.m.drivers, volumeLimits),
	}
}
