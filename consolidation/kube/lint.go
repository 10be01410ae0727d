package kube

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube/internal/crd"
	"github.com/dovetail/dovetail/nodepool"
)

// overridingAnnotations are by the fields in which Dovetail knows more than Karpenter.
var overridingAnnotations = map[string]string{
	"spec.disruption.consolidationPolicy":     nodepool.AnnotationPolicy,
	"spec.disruption.spotToSpotConsolidation": nodepool.AnnotationSpotToSpot,
}

var (
	// pathOfReason is where Dovetail takes any name, as a reason that it does not know limits nothing of its own.
	pathOfReason = regexp.MustCompile(`^spec\.disruption\.budgets\[\d+]\.reasons\[\d+]$`)
	// pathCheckedLater is where Karpenter's controller is as strict as Dovetail, although its CRD is not.
	pathCheckedLater = regexp.MustCompile(`^spec\.template\.(metadata\.labels|spec\.(requirements|taints|startupTaints))|\.schedule$`)
)

// Lint is [consolidation.Lint] for a pool that is to be applied to a cluster, and so must satisfy Karpenter's CRD too,
// as the provider of its node class installs it. What the CRD refuses is an error. Where Dovetail accepts more on
// purpose, or refuses what Karpenter accepts, there is a warning that says which of the two refuses the pool.
func (p SourcedNodePool) Lint(catalog cloudprovider.Catalog, options consolidation.Options) []consolidation.Finding {
	normalized, _ := p.Normalized()
	invalid := normalized.Validate(slices.Collect(maps.Keys(options.Policies))...)
	faults := lo.Map(unjoin(invalid), func(err error, _ int) string { return err.Error() })

	byCRD := p.checkAgainstCRD(faults)
	findings := slices.Clone(byCRD)
	for _, f := range consolidation.Lint([]nodepool.NodePool{p.NodePool}, catalog, options) {
		if slices.ContainsFunc(byCRD, func(said consolidation.Finding) bool { return explains(said, f) }) {
			continue
		}
		switch isFault := slices.Contains(faults, (&nodepool.FieldError{Path: f.Path, Message: f.Message}).Error()); {
		case isFault && pathCheckedLater.MatchString(f.Path):
			f.Message += "; Karpenter's CRD lets this pass, but neither Karpenter nor Dovetail can work with it"
		case isFault:
			f.Severity, f.Message = consolidation.SeverityWarning, f.Message+"; Karpenter's CRD accepts this, but Dovetail will refuse the pool"
		}
		findings = append(findings, f)
	}
	return slices.DeleteFunc(findings, p.restsOnPlaceholder)
}

// checkAgainstCRD is given the faults for which Dovetail refuses the pool.
func (p SourcedNodePool) checkAgainstCRD(faults []string) []consolidation.Finding {
	if p.applied == nil && p.Manifest == nil || p.IsGroup() { // a saved node group is not for Karpenter
		return nil
	}
	object, err := p.object()
	if err != nil {
		return []consolidation.Finding{{NodePool: p.Name, Severity: consolidation.SeverityError, Message: err.Error()}}
	}
	return lo.Map(crd.NodePool(object), func(r crd.Refusal, _ int) consolidation.Finding {
		f := consolidation.Finding{NodePool: p.Name, Severity: consolidation.SeverityError, Path: r.Path}
		f.Message = r.Problem + "; Karpenter's CRD will refuse the file"
		annotation, overridable := overridingAnnotations[r.Path]
		accepted := overridable && !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, r.Path+": ") })
		if r.Unknown && (accepted || pathOfReason.MatchString(r.Path)) {
			f.Severity, f.Message = consolidation.SeverityWarning, f.Message+", though Dovetail accepts it"
			f.Message += lo.Ternary(overridable, "; both accept the annotation "+annotation, "")
		}
		return f
	})
}

// explains reports whether a finding of the CRD's makes another needless. One without a path is about fields that cannot be read.
func explains(said, other consolidation.Finding) bool {
	within := func(inner, outer string) bool {
		return outer == "" || strings.HasPrefix(inner, outer+".") || strings.HasPrefix(inner, outer+"[")
	}
	return said.Path == other.Path ||
		said.Severity == consolidation.SeverityError && (within(said.Path, other.Path) || within(other.Path, said.Path))
}
