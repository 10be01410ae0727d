package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// How much of each list a report shows without Style.All.
const (
	shownBlockers  = 5
	shownKeptNodes = 3
)

// A keptGroup is the nodes that stay for one reason.
type keptGroup struct {
	name  string
	code  consolidation.Code
	nodes []consolidation.Kept // dearest first
	price float64
}

// groupKept groups kept nodes by a name, dearest group first. Those named "" are left out.
func groupKept(inv inventory, kept []consolidation.Kept, name func(consolidation.Kept) string) []keptGroup {
	var groups []keptGroup
	for name, nodes := range lo.GroupBy(kept, name) {
		if name == "" {
			continue
		}
		slices.SortFunc(nodes, func(a, b consolidation.Kept) int {
			return cmp.Or(cmp.Compare(inv.prices[b.Node], inv.prices[a.Node]), cmp.Compare(a.Node, b.Node))
		})
		price := lo.SumBy(nodes, func(k consolidation.Kept) float64 { return inv.prices[k.Node] })
		groups = append(groups, keptGroup{name: name, code: nodes[0].Code, nodes: nodes, price: price})
	}
	slices.SortFunc(groups, func(a, b keptGroup) int { return cmp.Or(cmp.Compare(b.price, a.price), cmp.Compare(a.name, b.name)) })
	return groups
}

func byCode(k consolidation.Kept) string { return string(k.Code) }

// blockers groups the nodes that somebody's setting keeps by the object to change.
// The cluster is the one whose nodes were kept, by a plan with these commands.
func blockers(cluster *consolidation.Cluster, inv inventory, kept []consolidation.Kept, commands []consolidation.Command) []keptGroup {
	targets := lo.FlatMap(commands, func(c consolidation.Command, _ int) []consolidation.Target { return c.Targets })
	paced := lo.SliceToMap(targets, func(t consolidation.Target) (string, bool) { return t.NodePool, true })
	workloads := map[string]string{}
	for _, k := range kept {
		if k.Pod != "" {
			workloads[k.Pod] = "Pod " + k.Pod
		}
	}
	for i := range cluster.Pods {
		if pod := &cluster.Pods[i]; pod.Owner != (scheduling.Owner{}) && workloads[pod.Key()] != "" {
			workloads[pod.Key()] = workloadOf(pod)
		}
	}
	pools := lo.SliceToMap(cluster.Nodes, func(n scheduling.Node) (string, string) { return n.Name, n.Labels[nodepool.LabelNodePool] })

	return groupKept(inv, kept, func(k consolidation.Kept) string {
		reason := reasons[k.Code]
		switch {
		case reason.blame == nobody, k.Code == consolidation.CodeBudget && paced[pools[k.Node]]: // a budget in use only slows things down
			return ""
		case reason.blame == thePool:
			return "NodePool " + pools[k.Node] + ": " + reason.phrase
		case k.PodDisruptionBudget != "":
			return "PodDisruptionBudget " + k.PodDisruptionBudget + ": " + reason.phrase
		default:
			return cmp.Or(workloads[k.Pod], "Node "+k.Node) + ": " + reason.phrase
		}
	})
}

// workloadOf names the object whose template a person would edit.
func workloadOf(pod *scheduling.Pod) string {
	kind, name := pod.Owner.Kind, pod.Owner.Name
	if deployment, ok := strings.CutSuffix(name, "-"+pod.Labels["pod-template-hash"]); ok && kind == scheduling.KindReplicaSet {
		kind, name = "Deployment", deployment
	}
	return kind + " " + pod.Namespace + "/" + name
}

// lastCommands returns those of the plan whose kept nodes a simulation lists.
func lastCommands(sim *consolidation.Simulation) []consolidation.Command {
	return lo.LastOrEmpty(sim.Rounds).Commands
}

func writeKept(p *page, cluster *consolidation.Cluster, inv inventory, kept []consolidation.Kept, commands []consolidation.Command) {
	if len(kept) == 0 {
		return
	}
	p.heading("Kept: " + Count(len(kept), "node"))
	for _, g := range groupKept(inv, kept, byCode) {
		reason := reasons[g.code]
		name, summary := bold, ": "+Count(len(g.nodes), "node")
		if reason.blame != nobody {
			name = caution
		}
		if g.price > 0 {
			summary += ", " + p.hourly(g.price) + ", " + p.monthly(g.price)
		}
		p.line(2, name.text(g.name), plain.text(summary))
		shown, rest := head(p, g.nodes, shownKeptNodes)
		p.table(4, lo.Map(shown, func(k consolidation.Kept, i int) []cell {
			if i > 0 && k.Message == shown[i-1].Message {
				k.Message = "likewise"
			}
			return []cell{plain.text(k.Node), plain.figure(p.priceOf(inv, k.Node)), faint.text(k.Message)}
		}))
		p.more(4, len(rest), "node")
	}
	writeCostliest(p, blockers(cluster, inv, kept, commands))
}

func writeCostliest(p *page, groups []keptGroup) {
	if len(groups) == 0 {
		return
	}
	p.heading("Costliest blockers, by the price of the nodes that they hold")
	shown, rest := head(p, groups, shownBlockers)
	p.table(2, lo.Map(shown, func(g keptGroup, _ int) []cell {
		return []cell{yellow.figure(p.worth(g)), plain.text(Count(len(g.nodes), "node")), plain.text(g.name)}
	}))
	p.more(2, len(rest), "blocker")
	p.line(2, faint.text(`"dovetail advise" finds what lifting each would save.`))
	p.line(2, faint.text(`"dovetail explain NODE" lists all that holds a node.`))
}
