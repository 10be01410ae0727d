package method

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/place"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/words"
)

// maxBatch is the most pods that are packed together. Each bin is chosen from all that are left, so the work is quadratic.
const maxBatch = 2000

// Provision launches nodes for the pods that wait and have no room, if it is asked to.
func Provision(r *Run) {
	if r.Provision {
		ProvideFor(r, r.Homeless())
	}
}

// ProvideFor launches nodes for some of the ledger's homeless pods. The heaviest pools are filled first, and the most important pods served first.
func ProvideFor(r *Run, pods []fit.PodID) {
	// A drain that is stuck may stay so. Those of its pods that it does evict come back as pending ones.
	ending := lo.Keyify(lo.Filter(r.Nodes, func(n *snapshot.Node, _ int) bool { return r.DrainEnds(n) }))
	pods = lo.Filter(pods, func(p fit.PodID, _ int) bool {
		home := r.Model.Home(p)
		return r.Model.Pod(p).Owner.Kind != snapshot.KindBuffer && !r.EndsWithNode(p) && (home == fit.Nowhere || lo.HasKey(ending, r.Nodes[home]))
	})
	pods, unknown := lo.FilterReject(pods, func(p fit.PodID, _ int) bool { return unmodelled(r, p) == "" })
	pods = beyondComingNodes(r, pods)
	slices.SortStableFunc(pods, func(a, b fit.PodID) int { return cmp.Compare(r.Model.Pod(b).Priority, r.Model.Pod(a).Priority) })
	refusals := map[fit.PodID]*refusal.Refusal{}
	for _, pool := range lo.UniqBy(r.Pools, func(p *snapshot.Pool) int32 { return p.Weight }) {
		for _, alike := range lo.PartitionBy(pods, func(p fit.PodID) batchKey { return batchOf(r, p) }) {
			key := batchOf(r, alike[0])
			v := provider{Run: r, refusals: refusals, hopeless: map[fit.ClassID]bool{}, together: key.sharer != nil}
			v.sells = func(o *snapshot.Offer) bool {
				return o.Pool.Weight >= pool.Weight && (!key.expendable || !o.Pool.IsGroup())
			}
			for _, batch := range lo.Chunk(alike, maxBatch) {
				v.provide(batch)
			}
		}
	}
	if !r.Clock.Expired() {
		r.Shortfalls = append(r.Shortfalls, shortfalls(r, slices.Concat(pods, unknown), refusals)...)
	}
}

// unmodelled says why there is no telling what node the pod needs, or is empty.
func unmodelled(r *Run, p fit.PodID) string {
	obj := r.Model.Pod(p)
	return cmp.Or(obj.Unsupported, lo.Ternary(obj.Invalid != "" || r.Model.Fault(p) != nil, "it is faulty", ""))
}

// beyondComingNodes returns the pods that would not fit on what the commands so far launch for no pod of their own.
func beyondComingNodes(r *Run, pods []fit.PodID) []fit.PodID {
	defer r.State.Rollback(r.State.Mark())
	coming := lo.FlatMap(r.Commands, func(c *command.Command, _ int) []fit.NodeID {
		return lo.Ternary(len(c.Nodes) == 0, lo.RangeFrom(c.FirstBin, len(c.Change.Bins)), nil)
	})
	return place.All(r.Model, pods, func(p fit.PodID) bool {
		n, found := lo.Find(coming, func(n fit.NodeID) bool { return r.State.Fits(p, n) })
		if found {
			r.State.Place(p, n)
		}
		return found
	})
}

// batchKey tells apart the pods that cannot be packed together.
type batchKey struct {
	// expendable pods make no node group grow.
	expendable bool
	// sharer is the same for pods that share a disk, and so need one node.
	sharer *fit.PodID
}

func batchOf(r *Run, p fit.PodID) (key batchKey) {
	key.expendable = snapshot.Expendable(r.Model.Pod(p)) && slices.ContainsFunc(r.Pools, (*snapshot.Pool).IsGroup)
	if disks := r.SharedDisks[p]; len(disks) > 0 {
		key.sharer = &disks[0].Pods[0]
	}
	return key
}

// provider launches some of the offers for one kind of batch.
type provider struct {
	*Run
	sells    func(*snapshot.Offer) bool
	together bool
	refusals map[fit.PodID]*refusal.Refusal
	hopeless map[fit.ClassID]bool
}

// provide packs anew for as long as that serves more pods, since a limit may leave room for smaller nodes only.
// Then it halves the rest, so that a pod that cannot be served holds up no other.
func (v *provider) provide(pods []fit.PodID) {
	if pods = v.waiting(pods); len(pods) == 0 || v.Clock.Expired() {
		return
	}
	d := command.Draft{Method: snapshot.Provision, Filters: []func(*snapshot.Offer) bool{v.sells, launch.WithinLimits(v.Ledger)}}
	drafts, servable := v.draftsFor(d, pods)
	for _, d := range drafts {
		if v.Clock.Expired() {
			return
		}
		why := v.attempt(d, v.Make)
		for _, p := range d.Pods() {
			v.refusals[p] = refusal.Closer(why, v.refusals[p])
		}
	}
	switch left := v.waiting(servable); {
	case len(left) < len(servable):
		v.provide(left)
	case len(left) > 1 && !v.together:
		v.provide(left[:len(left)/2])
		v.provide(left[len(left)/2:])
	case len(left) == 1:
		v.hopeless[v.Model.Class(left[0])] = true
	}
}

func (v *provider) waiting(pods []fit.PodID) []fit.PodID {
	return lo.Filter(pods, func(p fit.PodID, _ int) bool { return v.State.At(p) == fit.Nowhere && !v.hopeless[v.Model.Class(p)] })
}

// shortfalls says, for each workload, how many of the pods are left without a node, and why.
func shortfalls(r *Run, pods []fit.PodID, refusals map[fit.PodID]*refusal.Refusal) []string {
	left := lo.Filter(pods, func(p fit.PodID, _ int) bool { return r.State.At(p) == fit.Nowhere })
	workloadOf := func(p fit.PodID) snapshot.Workload { return snapshot.WorkloadOf(r.Model.Pod(p)) }
	return lo.Map(lo.PartitionBy(left, workloadOf), func(pods []fit.PodID, _ int) string {
		why, p := "its rules on other pods allow no new node", pods[0]
		holds := func(o *snapshot.Offer) bool {
			return !o.Pool.Static() && o.Room.Holds(r.Model.Requests(p)) && r.Model.KindAdmits(o.Kind, p)
		}
		switch offers := lo.Filter(r.Offers, func(o *snapshot.Offer, _ int) bool { return holds(o) && r.InStock(o) }); {
		case unmodelled(r, p) != "":
			why = unmodelled(r, p)
		case len(offers) == 0:
			why = "no pool can launch a node that would take it"
		case !slices.ContainsFunc(offers, func(o *snapshot.Offer) bool { return r.sells(o.Pool) }) || !slices.ContainsFunc(offers, launch.WithinLimits(r.Ledger)):
			why = "a node for it would take NodePool " + offers[0].Pool.Name + " over its limits"
		case batchOf(r, p).expendable:
			why = "its priority is too low to make a node group grow"
		case refusals[p] != nil:
			why = refusals[p].Message
		}
		return fmt.Sprintf("%s lacks room for %s: %s", workloadOf(p), words.Plural(len(pods), "pod"), why)
	})
}
