package market

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// askedLabels is what pods ask of the labels of nodes.
type askedLabels struct {
	// values has the keys that they read, each with the values that they name.
	values map[string]map[string]bool
	// shunned has the values that they rule out by key, and anyValue for all.
	shunned map[[2]string]bool
}

const anyValue = "*"

// shuns reports whether some pod cannot run on a node with the label, and can if it lacks the key.
func (a askedLabels) shuns(key, value string) bool {
	return a.shunned[[2]string{key, value}] || a.shunned[[2]string{key, anyValue}]
}

func labelsAskedBy(pods []scheduling.Pod) askedLabels {
	asked := askedLabels{map[string]map[string]bool{}, map[[2]string]bool{}}
	for i := range pods {
		p := &pods[i]
		if p.TiedToNode() {
			continue
		}
		for key, value := range p.NodeSelector {
			asked.add(key, value)
		}
		for _, term := range p.NodeAffinity {
			asked.addTerm(term)
			asked.addShunned(term)
		}
		for _, preference := range p.NodePreferences {
			asked.addTerm(preference.Term)
		}
		for _, term := range slices.Concat(p.Affinity, p.AntiAffinity) {
			asked.add(term.TopologyKey)
		}
		for _, spread := range p.Spread {
			asked.add(spread.TopologyKey)
		}
	}
	return asked
}

func (a askedLabels) addTerm(term scheduling.NodeSelectorTerm) {
	for _, r := range term.MatchExpressions {
		a.add(r.Key, lo.Ternary(r.Operator == scheduling.In, r.Values, nil)...)
	}
}

func (a askedLabels) addShunned(term scheduling.NodeSelectorTerm) {
	for _, r := range term.MatchExpressions {
		if r.Matches(nil) {
			for _, value := range lo.CoalesceSliceOrEmpty(r.Values, []string{anyValue}) {
				a.shunned[[2]string{r.Key, value}] = true
			}
		}
	}
}

func (a askedLabels) add(key string, values ...string) {
	if a.values[key] == nil {
		a.values[key] = map[string]bool{}
	}
	for _, value := range values {
		a.values[key][value] = true
	}
}
