package convert

import (
	"fmt"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// maxMemoEntries bounds a memo, which keeps its keys alive.
const maxMemoEntries = 1 << 15

// memo remembers conversions, mostly by the address that the decoder gives to all equal values.
type memo[Key comparable, Value any] map[Key]Value

// get converts a value once. One with faults is converted each time, so that each object reports them.
func (m *memo[Key, Value]) get(key Key, f *Faults, convert func() Value) Value {
	value, known := (*m)[key]
	if known {
		return value
	}
	faults := len(*f)
	if value = convert(); len(*f) == faults {
		m.put(key, value)
	}
	return value
}

func (m *memo[Key, Value]) put(key Key, value Value) {
	if *m == nil || len(*m) >= maxMemoEntries {
		*m = memo[Key, Value]{}
	}
	(*m)[key] = value
}

type affinity struct {
	node        scheduling.NodeAffinity
	preferences []scheduling.NodePreference
	pod, anti   []scheduling.PodAffinityTerm
}

// addRules converts the rules that replicas have in common.
func (c *Pods) addRules(pod *scheduling.Pod, spec *manifest.PodSpec, f *Faults) {
	if in := spec.Affinity; in != nil {
		a := c.affinity.get(in, f, func() affinity { return f.affinity(in) })
		pod.NodeAffinity, pod.NodePreferences, pod.Affinity, pod.AntiAffinity = a.node, a.preferences, a.pod, a.anti
	}
	if in := spec.Tolerations; len(in) > 0 {
		pod.Tolerations = c.tolerations.get(&in[0], f, func() []scheduling.Toleration { return f.tolerations(in) })
	}
	if in := spec.Spread; len(in) > 0 {
		pod.Spread = c.spread.get(&in[0], f, func() []scheduling.SpreadConstraint { return f.spread(in) })
	}
}

func (f *Faults) affinity(in *manifest.Affinity) affinity {
	return affinity{
		node: nodeAffinity(in.Node.Required),
		preferences: each(in.Node.Preferred, func(p manifest.NodePreference) scheduling.NodePreference {
			return scheduling.NodePreference{Weight: p.Weight, Term: nodeSelectorTerm(p.Term)}
		}),
		pod:  f.podAffinity("podAffinity", in.Pod),
		anti: f.podAffinity("podAntiAffinity", in.AntiPod),
	}
}

func (f *Faults) podAffinity(field string, in manifest.PodAffinity) []scheduling.PodAffinityTerm {
	terms := each(in.Required, podAffinityTerm)
	for i, preferred := range in.Preferred {
		if preferred.Weight == 0 { // which in the model would make the term a required one
			f.Addf(fmt.Sprintf("spec.affinity.%s.preferredDuringSchedulingIgnoredDuringExecution[%d].weight", field, i), "is missing or 0")
			continue
		}
		term := podAffinityTerm(preferred.Term)
		term.Weight = preferred.Weight
		terms = append(terms, term)
	}
	return terms
}

func podAffinityTerm(t manifest.PodAffinityTerm) scheduling.PodAffinityTerm {
	return scheduling.PodAffinityTerm{
		TopologyKey: t.TopologyKey, Selector: selector(t.Selector),
		Namespaces: t.Namespaces, NamespaceSelector: selector(t.NamespaceSelector),
		MatchLabelKeys: t.MatchLabelKeys, MismatchLabelKeys: t.MismatchLabelKeys,
	}
}

func (f *Faults) tolerations(in []manifest.Toleration) []scheduling.Toleration {
	var out []scheduling.Toleration
	for i, t := range in {
		if comparesNumbers(t) {
			continue
		}
		f.oneOf(fmt.Sprintf("spec.tolerations[%d].operator", i), t.Operator, "Equal", "Exists")
		out = append(out, scheduling.Toleration{
			Key: t.Key, Exists: t.Operator == "Exists", Value: t.Value, Effect: scheduling.TaintEffect(t.Effect),
		})
	}
	return out
}

func comparesNumbers(t manifest.Toleration) bool { return t.Operator == "Gt" || t.Operator == "Lt" }

func (f *Faults) spread(in []manifest.SpreadConstraint) []scheduling.SpreadConstraint {
	out := make([]scheduling.SpreadConstraint, len(in))
	for i, c := range in {
		path := fmt.Sprintf("spec.topologySpreadConstraints[%d].", i)
		f.oneOf(path+"whenUnsatisfiable", c.WhenUnsatisfiable, "DoNotSchedule", "ScheduleAnyway")
		f.oneOf(path+"nodeAffinityPolicy", c.NodeAffinityPolicy, "Honor", "Ignore")
		f.oneOf(path+"nodeTaintsPolicy", c.NodeTaintsPolicy, "Honor", "Ignore")
		out[i] = scheduling.SpreadConstraint{
			TopologyKey: c.TopologyKey, MaxSkew: c.MaxSkew, MinDomains: c.MinDomains,
			Selector: selector(c.Selector), MatchLabelKeys: c.MatchLabelKeys,
			ScheduleAnyway:     c.WhenUnsatisfiable == "ScheduleAnyway",
			IgnoreNodeAffinity: c.NodeAffinityPolicy == "Ignore",
			HonorTaints:        c.NodeTaintsPolicy == "Honor",
		}
	}
	return out
}
