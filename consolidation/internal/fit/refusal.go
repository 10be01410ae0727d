package fit

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// Reasons as kube-scheduler words them, where it has the rule.
var reasons = map[Rule]string{
	Draining:             "node(s) were being drained",
	Cordon:               "node(s) were unschedulable",
	NodeAffinity:         "node(s) didn't match Pod's node affinity/selector",
	HostPort:             "node(s) didn't have free ports for the requested pod ports",
	VolumeLimit:          "node(s) exceed max volume count",
	VolumeAffinity:       "node(s) didn't match PersistentVolume's node affinity",
	Spread:               "node(s) didn't match pod topology spread constraints",
	PodAffinity:          "node(s) didn't match pod affinity rules",
	PodAntiAffinity:      "node(s) didn't match pod anti-affinity rules",
	ExistingAntiAffinity: "node(s) didn't satisfy existing pods anti-affinity rules",
	DeclaredFeature:      "node(s) didn't match Pod's required features",
	Headroom:             "node(s) would have too little headroom left",
	Preference:           "node(s) would break a soft constraint of the pod, or its balance over zones",
}

// Refusal is why a node does not take a pod.
type Refusal struct {
	Rule Rule
	// Reasons has one entry, or for Room one for each resource that is short.
	Reasons []string
}

// Refusal is the slow twin of Fits that explains itself. It names the rule that kube-scheduler would come to first.
func (s *State) Refusal(p PodID, n NodeID) Refusal {
	c, obj := s.m.class(p), &s.m.kinds[s.nodes[n].kind].example
	if int(n) < len(s.m.nodes) {
		obj = s.m.in.Nodes[n]
	}
	between, _ := s.broken(&c.hard, n)
	cheapest, _ := s.filter(p, n)
	failed := []Rule{between, cheapest, lo.Ternary(s.m.attached[p].fit(s, n), None, VolumeLimit), lo.Ternary(s.Up(n), None, Draining)}
	if !s.m.profile(p).admits.has(n, s.nodes[n].kind) {
		failed = append(failed, s.m.admission(c.example, obj))
	}
	failed = slices.DeleteFunc(failed, func(rule Rule) bool { return rule == None || rule == notAdmitted })

	switch first := lo.Min(failed); first {
	case None:
		return Refusal{}
	case Taint:
		t, _ := untoleratedTaint(c.example, obj)
		return Refusal{first, []string{fmt.Sprintf("node(s) had untolerated taint {%s: %s}", t.Key, t.Value)}}
	case Vetoed:
		return Refusal{first, []string{s.m.veto(c.example, obj)}}
	case Room:
		return Refusal{first, s.shortages(c.requests, n)}
	default:
		return Refusal{first, []string{reasons[first]}}
	}
}

func (s *State) shortages(requests Vector, n NodeID) (short []string) {
	for d, want := range requests {
		switch name := s.m.resources[d]; {
		case want == 0 || want <= s.Free(n)[d]:
		case name == scheduling.Pods:
			short = append(short, "Too many pods")
		default:
			short = append(short, "Insufficient "+string(name))
		}
	}
	return short
}
