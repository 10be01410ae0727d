package plantest

import (
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

type (
	podIncident  = func(*scheduling.Pod)
	nodeIncident = func(*scheduling.Node, *nodepool.NodeClaim)
)

// podIncident draws what sets one pod apart from its siblings: mostly nothing.
func (s source) podIncident() podIncident {
	annotate := func(key, value string) podIncident { return func(p *scheduling.Pod) { p.Annotations[key] = value } }
	switch {
	case s.sometimes(Protections, 10):
		return pick(s,
			annotate(nodepool.AnnotationDoNotDisrupt, "true"),
			annotate(nodepool.AnnotationDoNotDisrupt, "1h"),
			annotate(nodepool.AnnotationDoNotDisrupt, "1m"),
			annotate(scheduling.AnnotationSafeToEvict, "false"),
			annotate(scheduling.AnnotationDeletionCost, "1000000000"),
			annotate(nodepool.AnnotationDisruptionCost, "500000000"),
			func(p *scheduling.Pod) { p.Owner = scheduling.Owner{} },
			func(p *scheduling.Pod) {
				p.Owner, p.Annotations[scheduling.AnnotationSafeToEvict] = scheduling.Owner{}, "true"
			},
			func(p *scheduling.Pod) { p.Owner = scheduling.Owner{Kind: scheduling.KindNode, Name: p.NodeName} },
			func(p *scheduling.Pod) { p.Unsupported = "it has a resource claim" },
		)
	case s.sometimes(NodeGroups, 10):
		return pick(s,
			func(p *scheduling.Pod) { p.Priority = priorityCutoff - 1 },
			func(p *scheduling.Pod) { p.LocalVolumes = []string{"cache"} },
			func(p *scheduling.Pod) {
				p.LocalVolumes, p.Annotations[scheduling.AnnotationSafeLocalVolumes] = []string{"cache"}, "logs,cache"
			},
			func(p *scheduling.Pod) { p.Owner.Kind = "Rollout" },
			func(p *scheduling.Pod) { p.Namespace, p.Volumes = systemNamespace, nil },
			annotate(scheduling.AnnotationSafeToEvict, "on-completion"),
		)
	case s.sometimes(Churn, 8):
		return pick(s,
			func(p *scheduling.Pod) { p.Terminating = true },
			func(p *scheduling.Pod) { p.Phase = scheduling.Succeeded },
			func(p *scheduling.Pod) { p.Phase, p.Unready = scheduling.Pending, true },
		)
	case s.sometimes(PDBs, 10):
		return func(p *scheduling.Pod) { p.Unready = true }
	default:
		return func(*scheduling.Pod) {}
	}
}

// nodeIncident draws what has happened to a node since its pods came: mostly nothing.
func (s source) nodeIncident(now time.Time) nodeIncident {
	taint := func(t scheduling.Taint) nodeIncident {
		return func(n *scheduling.Node, _ *nodepool.NodeClaim) { n.Taints = append(n.Taints, t) }
	}
	annotate := func(key string) nodeIncident {
		return func(n *scheduling.Node, _ *nodepool.NodeClaim) { n.Annotations[key] = "true" }
	}
	switch {
	case s.sometimes(Drift, 5):
		return pick(s,
			func(_ *scheduling.Node, c *nodepool.NodeClaim) { c.Drifted = true },
			func(_ *scheduling.Node, c *nodepool.NodeClaim) {
				c.Drifted, c.TerminationGracePeriod = true, lo.ToPtr(time.Hour)
			},
			func(n *scheduling.Node, _ *nodepool.NodeClaim) { // a group's node can drift only so
				if lo.HasKey(n.Labels, labelTeam) {
					n.Labels[labelTeam] = "green"
				}
			},
			func(_ *scheduling.Node, c *nodepool.NodeClaim) { c.ExpireAfter = now.Sub(c.Created) + time.Minute },
		)
	case s.sometimes(Churn, 7):
		return pick(s,
			func(n *scheduling.Node, c *nodepool.NodeClaim) { n.Deleting, c.Deleting = true, true },
			taint(disruptedTaint),
			taint(scheduling.Taint{Key: nodepool.TaintToBeDeleted, Effect: scheduling.NoSchedule}),
			func(n *scheduling.Node, _ *nodepool.NodeClaim) { n.NotReady = true },
			func(n *scheduling.Node, c *nodepool.NodeClaim) {
				delete(n.Labels, nodepool.LabelInitialized)
				c.Initialized = time.Time{}
			},
		)
	case s.sometimes(NodeGroups, 12):
		return pick(s,
			func(n *scheduling.Node, _ *nodepool.NodeClaim) {
				n.Labels["node-role.kubernetes.io/control-plane"] = ""
			},
			func(n *scheduling.Node, _ *nodepool.NodeClaim) {
				n.NotReady, n.Taints = true, append(n.Taints, scheduling.Taint{Key: taintUnreachable, Effect: scheduling.NoExecute})
			},
		)
	case s.sometimes(Protections, 8):
		return pick(s,
			annotate(nodepool.AnnotationDoNotDisrupt),
			annotate(nodepool.AnnotationScaleDownDisabled),
			func(_ *scheduling.Node, c *nodepool.NodeClaim) { c.LastPodEvent = now.Add(-30 * time.Second) },
		)
	case s.sometimes(Taints, 8):
		return pick(s,
			taint(scheduling.Taint{Key: "example.com/repair", Effect: scheduling.NoSchedule}),
			func(n *scheduling.Node, _ *nodepool.NodeClaim) { n.Cordoned = true },
		)
	case s.sometimes(Pricing, 16):
		return func(n *scheduling.Node, c *nodepool.NodeClaim) {
			n.Labels[scheduling.LabelInstanceType], c.Labels[scheduling.LabelInstanceType] = "retired", "retired"
		}
	default:
		return func(*scheduling.Node, *nodepool.NodeClaim) {}
	}
}
