package fit

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// Compiler builds a Model in two steps, because which labels tell launchable
// nodes apart is known only once the pods have been read: NewCompiler reads
// them, the caller adds kinds and options, and Finish does the rest.
type Compiler struct {
	m       *Model
	vectors vectorArena
	key     key

	podKeys      map[string]bool // pod labels that a selector reads
	nodeKeys     []string        // node labels that anything reads, but the hostname
	topologyKeys []string        // by keyID
	features     []string        // that some pod needs
	services     map[string][]*scheduling.Service
	agents       map[*scheduling.Pod]ClassID

	kindIDs map[string]KindID
	byName  map[string]NodeID
	byHost  map[string][]NodeID

	index      *classIndex
	counterIDs map[string]counterID
	scopeIDs   map[string]scopeID
}

func newCompiler(in Input) *Compiler {
	c := &Compiler{
		m:          &Model{in: in, attached: map[PodID][]attachment{}},
		agents:     map[*scheduling.Pod]ClassID{},
		kindIDs:    map[string]KindID{},
		byName:     make(map[string]NodeID, len(in.Nodes)),
		byHost:     make(map[string][]NodeID, len(in.Nodes)),
		counterIDs: map[string]counterID{},
		scopeIDs:   map[string]scopeID{},
	}
	for i, n := range in.Nodes {
		c.byName[n.Name] = NodeID(i)
	}
	return c
}

// NewCompiler classifies the pods and nodes of the input.
func NewCompiler(in Input) *Compiler {
	c := newCompiler(in)
	var v variants
	var templates []*scheduling.Pod
	c.inTurn(
		func() { v = c.orderPods() },
		func() { templates = c.daemonTemplates(v) },
		func() { c.findKeys(slices.Concat(v.samples, templates, in.Agents)) },
		func() { c.classify(v, templates) },
		c.findResources, c.compileVolumes, c.compileNodes,
	)
	return c
}

// inTurn runs the stages until the work is abandoned, and reports whether all ran.
func (c *Compiler) inTurn(stages ...func()) bool {
	for _, stage := range stages {
		if c.abandoned() {
			return false
		}
		stage()
	}
	return !c.abandoned()
}

func (c *Compiler) abandoned() bool { return c.m.abandoned() }

func (m *Model) abandoned() bool { return m.in.Abandon != nil && m.in.Abandon() }

// Compile builds a model that can launch nothing, and its initial state.
func Compile(in Input) *State { return NewCompiler(in).Finish() }

// NodeKeys returns the labels whose values decide a node's kind.
func (c *Compiler) NodeKeys() []string { return c.nodeKeys }

// Vector returns the amounts of the model's resources.
func (c *Compiler) Vector(r scheduling.Resources) Vector {
	v := c.vectors.next(len(c.m.resources))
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

// Finish completes the model, and returns the state in which every pod is at home.
func (c *Compiler) Finish() *State {
	if !c.inTurn(c.numberDomains, c.compileProfiles, c.compileTopology, c.compileDaemons) {
		return nil
	}
	for i := range c.m.options {
		o := &c.m.options[i]
		o.room = c.vectors.next(len(o.allocatable))
		copy(o.room, o.allocatable)
		o.room.Subtract(c.m.kinds[o.kind].overhead)
	}
	return newState(c.m)
}

// findResources gives a dimension to each resource that some pod asks for.
func (c *Compiler) findResources() {
	m := c.m
	m.resources = []scheduling.ResourceName{CPU: scheduling.CPU, Memory: scheduling.Memory, Slots: scheduling.Pods}
	others := map[scheduling.ResourceName]bool{}
	for i := range m.classes {
		for name, amount := range m.classes[i].sample.Requests {
			if amount > 0 && !slices.Contains(m.resources, name) {
				others[name] = true
			}
		}
	}
	m.resources = append(m.resources, slices.Sorted(maps.Keys(others))...)
	for i := range m.classes {
		cl := &m.classes[i]
		cl.requests = c.Vector(cl.sample.Requests)
		cl.requests[Slots] = 1
		cl.padding = paddingOf(cl.requests)
	}
}

func (c *Compiler) compileNodes() {
	for i, obj := range c.m.in.Nodes {
		n := &c.m.nodes[i]
		host, hasHost := obj.Labels[scheduling.LabelHostname]
		n.kind, n.host = c.kindOf(obj, hasHost, nil), noDomain
		if hasHost {
			c.byHost[host] = append(c.byHost[host], NodeID(i))
			n.host = int32(c.byHost[host][0])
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
		volumeLimits: c.volumeLimitsOf(volumeLimits),
	}
}
