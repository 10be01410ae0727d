package consolidation_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Nothing can be launched, so a goes only if x, which runs db-1, takes web-1.
func TestAMovePassesTheSchedulersFilters(t *testing.T) {
	type (
		pod  = scheduling.Pod
		node = scheduling.Node
	)
	const host, zone = scheduling.LabelHostname, scheduling.LabelZone
	var scenarios []variant
	add := func(name, want string, given func(s *scene, x *node, db *pod)) {
		scenarios = append(scenarios, variant{name, func(s *scene) { s.noLaunches(); given(s, s.spare("x", "small"), s.Pod("db-1", "x", 500, 512)) }, want})
	}
	fits := func(name string, given func(*scene, *node, *pod)) { add(name, "single-node a => x", given) }
	refused := func(name, rule string, given func(*scene, *node, *pod)) { add(name, "a: Unschedulable | "+rule, given) }

	fits("room to the last millicore", func(_ *scene, _ *node, db *pod) { db.Requests[scheduling.CPU] = 1000 })
	refused("cpu", "Insufficient cpu", func(_ *scene, _ *node, db *pod) { db.Requests[scheduling.CPU] = 1001 })
	refused("memory", "Insufficient memory", func(_ *scene, _ *node, db *pod) { db.Requests[scheduling.Memory] = 8 * scheduling.GiB })
	refused("an extended resource", "Insufficient gpu", func(s *scene, _ *node, _ *pod) { s.web.Requests["gpu"] = 1 })
	refused("pod count", "Too many pods", func(_ *scene, x *node, _ *pod) { x.Allocatable[scheduling.Pods] = 1 })
	refused("a terminating pod keeps its room", "cpu", func(_ *scene, _ *node, db *pod) { db.Requests[scheduling.CPU], db.Terminating = 1001, true })
	fits("a finished pod does not", func(_ *scene, _ *node, db *pod) { db.Requests[scheduling.CPU], db.Phase = 1001, scheduling.Succeeded })
	refused("a DaemonSet pod that is due has its room", "cpu", func(s *scene, _ *node, _ *pod) {
		s.DaemonSet("agent", 501, 1)
		s.edit(func(c *consolidation.Cluster) { c.Pods = c.Pods[:len(c.Pods)-1] })
	})
	refused("node selector", "selector", func(s *scene, _ *node, _ *pod) { s.web.NodeSelector = map[string]string{"disk": "ssd"} })
	refused("node affinity", "affinity", func(s *scene, _ *node, _ *pod) { s.web.NodeAffinity = nodesWith(zone, "zone-b") })
	refused("a taint", "taint", func(_ *scene, x *node, _ *pod) { x.Taints = noSchedule("gpu") })
	fits("a tolerated taint", func(s *scene, x *node, _ *pod) {
		x.Taints, s.web.Tolerations = noSchedule("gpu"), []scheduling.Toleration{{Key: "gpu", Exists: true}}
	})
	refused("a cordon", "unschedulable", func(_ *scene, x *node, _ *pod) { x.Cordoned = true })
	refused("a host port", "ports", func(s *scene, _ *node, db *pod) {
		s.web.HostPorts, db.HostPorts = []scheduling.HostPort{{Port: 53}}, []scheduling.HostPort{{Port: 53, IP: "10.0.0.1"}}
	})
	fits("the same port of another protocol", func(s *scene, _ *node, db *pod) {
		s.web.HostPorts, db.HostPorts = []scheduling.HostPort{{Port: 53}}, []scheduling.HostPort{{Port: 53, Protocol: "UDP"}}
	})
	fits("affinity that is met", func(s *scene, _ *node, _ *pod) { s.web.Affinity = affinityTerm(host, "db") })
	refused("affinity that is not", "affinity", func(s *scene, _ *node, _ *pod) { s.web.Affinity = affinityTerm(host, "cache") })
	fits("affinity to a pod that moves too", func(s *scene, _ *node, _ *pod) {
		s.web.Affinity = affinityTerm(host, "cache")
		s.Pod("cache-1", "a", 1, 1)
		s.options.Placement = consolidation.PlacementExact
	})
	refused("its own anti-affinity", "anti-affinity", func(s *scene, _ *node, _ *pod) { s.web.AntiAffinity = affinityTerm(host, "db") })
	refused("the other's", "anti-affinity", func(_ *scene, _ *node, db *pod) { db.AntiAffinity = affinityTerm(host, "web") })
	fits("which stops at its namespace", func(_ *scene, _ *node, db *pod) { db.Namespace, db.AntiAffinity = "data", affinityTerm(host, "web") })
	refused("unless it selects others", "anti-affinity", func(_ *scene, _ *node, db *pod) {
		db.Namespace, db.AntiAffinity = "data", affinityTerm(host, "web")
		db.AntiAffinity[0].NamespaceSelector = &scheduling.Selector{}
	})
	refused("a draining node still counts as a spread domain", "spread", func(s *scene, _ *node, _ *pod) {
		s.a.Labels[zone], s.web.Spread = "zone-b", spreadOver(zone, "web")
		s.Pod("web-2", "x", 1, 1)
	})
	fits("unless the spread honours its taint", func(s *scene, _ *node, _ *pod) {
		s.a.Labels[zone], s.web.Spread = "zone-b", spreadOver(zone, "web")
		s.web.Spread[0].HonorTaints = true
		s.Pod("web-2", "x", 1, 1)
	})
	fits("matchLabelKeys leaves out other revisions", func(s *scene, _ *node, _ *pod) {
		s.a.Labels[zone], s.web.Spread = "zone-b", spreadOver(zone, "web")
		s.web.Spread[0].MatchLabelKeys, s.web.Labels["revision"] = []string{"revision"}, "2"
		s.Pod("web-2", "x", 1, 1).Labels["revision"] = "1"
	})
	refused("minDomains", "spread", func(s *scene, _ *node, _ *pod) {
		s.web.Spread = spreadOver(zone, "web")
		s.web.Spread[0].MinDomains = 2
		s.Pod("web-2", "x", 1, 1)
	})
	refused("a volume's zone", "PersistentVolume", func(s *scene, x *node, _ *pod) {
		x.Labels[zone], s.web.Volumes = "zone-b", []scheduling.Volume{{Name: "data", NodeAffinity: nodesWith(zone, "zone-a")}}
	})
	refused("a local volume, even with launches", "PersistentVolume", func(s *scene, _ *node, _ *pod) {
		s.pool.NotReady, s.web.Volumes = false, []scheduling.Volume{{Name: "data", NodeAffinity: nodesWith(host, "a")}}
	})
	refused("an attach limit", "volume", func(s *scene, x *node, db *pod) {
		x.VolumeLimits = map[string]int{"disk": 1}
		s.web.Volumes, db.Volumes = []scheduling.Volume{{Name: "one", Driver: "disk"}}, []scheduling.Volume{{Name: "two", Driver: "disk"}}
	})
	fits("a shared volume attaches once", func(s *scene, x *node, db *pod) {
		x.VolumeLimits = map[string]int{"disk": 1}
		s.web.Volumes, db.Volumes = []scheduling.Volume{{Name: "one", Driver: "disk"}}, []scheduling.Volume{{Name: "one", Driver: "disk"}}
	})
	play(t, newOversized, scenarios)
}

func TestADestinationMustBeThereToStay(t *testing.T) {
	withX := func(given func(*scene, *scheduling.Node)) func(*scene) {
		return func(s *scene) {
			s.Pool("other").Disruption.Policy = nodepool.WhenEmpty
			given(s, s.loaded("x", "other", "small", 500))
		}
	}
	play(t, newOversized, []variant{
		{"another pool's node will do", withX(func(*scene, *scheduling.Node) {}), "single-node a => x; x: Policy"},
		{"not an unready one", withX(func(_ *scene, x *scheduling.Node) { x.NotReady = true }), downsized + "; x: Policy"},
		{"nor a starting one", withX(func(_ *scene, x *scheduling.Node) { delete(x.Labels, nodepool.LabelInitialized) }), downsized + "; x: NotInitialized"},
		{"nor an invalid one", withX(func(_ *scene, x *scheduling.Node) { x.Invalid = "bad" }), downsized + "; x: Invalid"},
		{"nor one that waits out consolidateAfter", withX(func(s *scene, _ *scheduling.Node) {
			s.Pool("other").Disruption.ConsolidateAfter = 48 * time.Hour
		}), downsized + "; x: ConsolidateAfter"},
		{"Never is no wait", withX(func(s *scene, _ *scheduling.Node) {
			s.Pool("other").Disruption.ConsolidateAfter = nodepool.Never
		}), "single-node a => x; x: ConsolidationDisabled"},
		{"a static node's room is used", func(s *scene) {
			s.Pool("fixed").Replicas = lo.ToPtr(1)
			s.Node("x", "fixed", "small")
		}, "single-node a => x; x: StaticPool"},
		{"a drifted node comes last", withX(func(s *scene, _ *scheduling.Node) {
			s.Pool("other").Disruption.Budgets, s.Claim("x").Drifted = []nodepool.Budget{{Nodes: "0"}}, true
			s.spare("y", "small")
			s.Pod("db-1", "y", 900, 1)
		}), "single-node a => y; x: Budget"},
		{"so does an expiring one", withX(func(s *scene, _ *scheduling.Node) {
			s.Claim("x").ExpireAfter = 24*time.Hour + time.Minute
			s.spare("y", "small")
			s.Pod("db-1", "y", 900, 1)
		}), "single-node a => y; x: Policy"},
		{"a node that receives pods stays", func(s *scene) { s.noLaunches(); s.loaded("b", "default", "small", 1000) }, "single-node a => b; b: Destination"},
		{"room is promised once", func(s *scene) {
			s.noLaunches()
			s.pool.Disruption.Policy, s.a.Cordoned = nodepool.WhenCheaper, true
			s.loaded("b", "default", "medium", 1500).Cordoned = true
			s.spare("x", "small")
		}, "single-node a => x; b: Unschedulable"},
	})
}

func TestWaitingPodsGetTheirRoomFirst(t *testing.T) {
	play(t, newOversized, []variant{
		{"a pending pod keeps the node that it needs", func(s *scene) { s.Pod("job-1", "", 6000, 1) }, "a: Nominated | default/job-1"},
		{"a gated one does not", func(s *scene) { s.Pod("job-1", "", 6000, 1).Gated = true }, downsized},
		{"nor one that fits nowhere", func(s *scene) { s.Pod("job-1", "", 7001, 1) }, downsized},
		{"nor one that a starting node will take", func(s *scene) { s.Pod("job-1", "", 6000, 1); s.starting("new", "default", s.large) }, downsized},
		{"its room on a destination is taken", func(s *scene) { s.spare("x", "small"); s.Pod("job-1", "", 1500, 1) }, downsized},
		{"a deleting node's pod waits too", func(s *scene) { s.loaded("b", "default", "large", 6000).Deleting = true }, "a: Nominated; b: Deleting"},
		{"while it has no home, nodes that it could use stay", func(s *scene) {
			s.loaded("b", "default", "large", 7500).Deleting = true
		}, "a: Nominated; b: Deleting | has no home yet"},
		{"others may go", func(s *scene) {
			s.Node("b", "default", "large", "zone-b").Deleting = true
			s.Pod("job-1", "b", 7500, 1).NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"}
		}, downsized + "; b: Deleting"},
	})
}

func TestPreferencesBlockOnlyGatheringAWorkload(t *testing.T) {
	prefer := func(key string, mode consolidation.Preferences, given func(*scene)) func(*scene) {
		return func(s *scene) { // web-1 could join web-2 on x, in zone-b
			s.noLaunches()
			s.spare("x", "medium", "zone-b")
			s.web.Spread, s.options.Preferences = spreadOver(key, "web"), mode
			s.web.Spread[0].ScheduleAnyway = true
			s.Pod("web-2", "x", 1000, 1).Spread = s.web.Spread
			given(s)
		}
	}
	const host, zone, moved = scheduling.LabelHostname, scheduling.LabelZone, "single-node a => x"
	third := func(s *scene) { s.spare("y", "small", "zone-c"); s.Pod("web-3", "y", 2000, 1) }
	wantsSSD := func(s *scene) {
		s.web.Spread, s.web.NodePreferences = nil, []scheduling.NodePreference{{Weight: 100, Term: nodesWith("disk", "ssd")[0]}}
	}
	play(t, newOversized, []variant{
		{"on one node", prefer(host, consolidation.PreferencesDefault, asItIs), "a: Preference | default/web-1"},
		{"in one zone", prefer(zone, consolidation.PreferencesDefault, asItIs), "a: Preference"},
		{"by soft anti-affinity too", prefer(host, consolidation.PreferencesDefault, func(s *scene) {
			s.web.Spread, s.web.AntiAffinity = nil, affinityTerm(host, "web")
			s.web.AntiAffinity[0].Weight = 100
		}), "a: Preference"},
		{"a terminating replica does not count", prefer(zone, consolidation.PreferencesDefault, func(s *scene) {
			s.Pod("web-3", s.Node("b", "default", "small").Name, 1, 1).Terminating = true
		}), "empty b; a: Preference"},
		{"not if it is in one zone already", prefer(zone, consolidation.PreferencesDefault, func(s *scene) { s.a.Labels[zone] = "zone-b" }), moved},
		{"nor if a third replica is elsewhere", prefer(zone, consolidation.PreferencesDefault, third), moved},
		{"nor for a preferred node", prefer(host, consolidation.PreferencesDefault, wantsSSD), moved},
		{"ignore blocks nothing", prefer(host, consolidation.PreferencesIgnore, asItIs), moved},
		{"respect holds the skew", prefer(zone, consolidation.PreferencesRespect, third), "a: Preference"},
		{"and the preferred node", prefer(host, consolidation.PreferencesRespect, wantsSSD), "a: Preference"},
	})
}

func TestEveryLaunchRespectsAPreferredNode(t *testing.T) {
	s := newOversized()
	s.options.Preferences = consolidation.PreferencesRespect
	s.web.NodePreferences = []scheduling.NodePreference{{Weight: 1, Term: scheduling.NodeSelectorTerm{MatchExpressions: requirement(scheduling.LabelZone, scheduling.NotIn, "zone-b")}}}
	assert.Equal(t, []string{"zone-a", "zone-c"}, s.replacement(t).Zones)
}

func TestOneCommandsLaunchCannotUpsetAnothersPods(t *testing.T) {
	s := newScene()
	s.pool.Disruption.Policy = nodepool.WhenCheaper
	for name, zone := range map[string]string{"a": "zone-a", "b": "zone-b"} {
		s.Node(name, "default", "large", zone).Cordoned = true
		s.Pod("web-"+name, name, 1500, 1).AntiAffinity = affinityTerm(scheduling.LabelZone, "web")
	}

	zones := lo.FlatMap(s.plan(t).Commands, func(cmd consolidation.Command, _ int) []string { return cmd.Replacements[0].Zones })

	assert.Len(t, zones, 2, "each launch has one zone")
	assert.Len(t, lo.Uniq(zones), 2)
}

func TestNoListedZoneCountsOnAPendingPodForItsSpread(t *testing.T) {
	s := newScene()
	s.options.Search = consolidation.Prefix()
	s.Spot("small", 0.06)
	s.small.Offerings[1].Price = 0.05 // zone-b is tried first, though spot in zone-a is what comes to be cheapest
	s.Node("a", "default", "large", "zone-c")
	s.spare("x", "small", "zone-b")
	s.spare("y", "small", "zone-c")
	s.starting("new", "lost", s.small) // in zone-a, where web-4 is to go
	for name, node := range map[string]string{"web-1": "a", "web-2": "x", "web-3": "y", "web-4": ""} {
		s.Pod(name, node, 1500, 1).Spread = spreadOver(scheduling.LabelZone, "web")
	}

	assert.Equal(t, []string{"zone-a"}, s.replacement(t).Zones)
}
