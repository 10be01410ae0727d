package nodepool

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/internal/syntax"
	"github.com/dovetail/dovetail/scheduling"
)

const pathTemplateSpec = "spec.template.spec."

func (t *Template) check(f *faults) {
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		path := "spec.template.metadata.labels[" + key + "]"
		f.add(path, checkKey(key))
		f.add(path, syntax.LabelValue(t.Labels[key]))
	}
	if len(t.Requirements) > maxRequirements {
		f.addf(pathTemplateSpec+"requirements", "%d are more than %d", len(t.Requirements), maxRequirements)
	}
	for i, r := range t.Requirements {
		checkRequirement(fmt.Sprintf("%srequirements[%d]", pathTemplateSpec, i), r, f)
	}
	t.Kubelet.check(pathTemplateSpec+"kubelet", f)
	seen := map[scheduling.Taint]string{}
	checkTaints("taints", t.Taints, seen, f)
	checkTaints("startupTaints", t.StartupTaints, seen, f)
	checkDurationOrNever(pathTemplateSpec+"expireAfter", t.ExpireAfter, f)
	if grace := t.TerminationGracePeriod; grace != nil && *grace < 0 {
		f.addf(pathTemplateSpec+"terminationGracePeriod", "%s is negative", *grace)
	}
}

// checkKey also refuses the labels of which every node gets its own value, whatever its pool says.
func checkKey(key string) error {
	if key == scheduling.LabelHostname || key == LabelNodePool || key == LabelRegistered || key == LabelInitialized {
		return fmt.Errorf("%s is set by the autoscaler, and not by a pool", key)
	}
	return syntax.LabelKey(key)
}

func checkRequirement(path string, r scheduling.Requirement, f *faults) {
	if err := checkKey(r.Key); err != nil {
		f.add(path+".key", err)
		r.Key = "valid" // so that Validate gets to the other fields
	}
	if r.MinValues < 0 || r.MinValues > maxMinValues {
		f.addf(path+".minValues", "%d is not between 1 and %d", r.MinValues, maxMinValues)
		r.MinValues = 0
	}
	if err := r.Validate(); err != nil {
		field, message, _ := strings.Cut(err.Error(), ": ")
		f.addf(path+"."+field, "%s", message)
		return
	}
	compares := slices.Contains([]scheduling.Operator{scheduling.Gt, scheduling.Gte, scheduling.Lt, scheduling.Lte}, r.Operator)
	for i, value := range r.Values {
		valuePath := fmt.Sprintf("%s.values[%d]", path, i)
		if n, _ := strconv.ParseInt(value, 10, 64); compares && n < 0 {
			f.addf(valuePath, "%d is negative", n)
		} else {
			f.add(valuePath, syntax.LabelValue(value))
		}
	}
}

// checkTaints notes in seen where each key and effect first came up: a node can have only one taint of them.
func checkTaints(field string, taints []scheduling.Taint, seen map[scheduling.Taint]string, f *faults) {
	for i, taint := range taints {
		place := fmt.Sprintf("%s[%d]", field, i)
		path := pathTemplateSpec + place
		f.add(path+".key", syntax.LabelKey(taint.Key))
		f.add(path+".value", syntax.LabelValue(taint.Value))
		if e := taint.Effect; e != scheduling.NoSchedule && e != scheduling.PreferNoSchedule && e != scheduling.NoExecute {
			f.addf(path+".effect", "%q is not NoSchedule, PreferNoSchedule or NoExecute", e)
		}
		taint.Value = ""
		if first, twice := seen[taint]; twice {
			f.addf(path, "has the key and effect of %s", first)
		} else {
			seen[taint] = place
		}
	}
}
