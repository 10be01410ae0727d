package crd

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/internal/syntax"
)

// NodePool checks a manifest, as encoding/json decodes it, and removes its null fields.
// The definition is that of its API version, as the provider of its node class installs it.
func NodePool(pool map[string]any) []Refusal {
	dropNulls(pool)
	d := definition{beta: pool["apiVersion"] == manifest.KarpenterV1Beta1, provider: providerOf(pool)}
	return object(properties{
		"apiVersion": oneOf(manifest.KarpenterV1, manifest.KarpenterV1Beta1),
		"kind":       oneOf("NodePool"),
		"metadata":   metadata,
		"spec":       d.spec(),
		"status":     anything,
	}, requires("apiVersion", "kind", "metadata", "spec"))(pool)
}

func providerOf(pool fields) provider {
	class := func(field string) string {
		value, _, _ := unstructured.NestedString(pool, "spec", "template", "spec", "nodeClassRef", field)
		return value
	}
	group, _, _ := strings.Cut(lo.CoalesceOrEmpty(class("group"), class("apiVersion")), "/")
	return providers[group]
}

type definition struct {
	beta bool
	provider
}

// byVersion returns the fields that both versions have, and those of this one.
func (d definition) byVersion(both, v1, v1beta1 properties) properties {
	return lo.Assign(both, lo.Ternary(d.beta, v1beta1, v1))
}

const (
	decimal         = `(\d+(\.\d*)?|\.\d+)`
	quantityPattern = `^[-+]?` + decimal + `([KMGTPE]i|[numkMGTPE]|[eE][-+]?` + decimal + `)?$`
	dnsLabel        = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	namePattern     = `^(` + dnsLabel + `(\.` + dnsLabel + `)*/)?([A-Za-z0-9][-\w.]*)?[A-Za-z0-9]$`
	wholeUnits      = "whole hours, minutes and seconds, such as 30s or 1h30m"
)

const (
	maxRequirements = 100
	maxLabels       = 100
	maxBudgets      = 50
)

var (
	anyText         = text()
	someText        = text(matching(`(?s).`, "a name"))
	labelValue      = text(bySyntax(syntax.LabelValue))
	qualifiedName   = matching(namePattern, "a name of letters, digits, '-', '_' and '.', after an optional domain and '/'")
	duration        = text(matching(`^(\d+[smh])+$`, wholeUnits))
	durationOrNever = text(matching(`^((\d+[smh])+|Never)$`, "Never, or "+wholeUnits))
	// The pattern of v1beta1 is anchored at one end only.
	betaDurationOrNever = text(matching(`^\d+[smh]|Never$`, "Never, or "+wholeUnits))
	quantityText        = text(matching(quantityPattern, "a quantity, such as 100 or 1.5Ti"))
)

func bySyntax(check func(string) error) func(string) []Refusal {
	return func(s string) []Refusal {
		if err := check(s); err != nil {
			return refuse("", "%v", err)
		}
		return nil
	}
}

var metadata = object(properties{
	"name": text(func(name string) []Refusal {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return refuse("", "%.80q is not a name of at most 253 lower-case letters, digits, '-' and '.'", name)
		}
		return nil
	}),
	"labels":      mapOf(unbounded, text(bySyntax(syntax.LabelKey)), labelValue),
	"annotations": mapOf(unbounded, text(bySyntax(func(key string) error { return syntax.LabelKey(strings.ToLower(key)) })), anyText),
	"namespace":   anyText, "generateName": anyText, "finalizers": listOf(unbounded, anyText), "ownerReferences": anything,
	"uid": anything, "resourceVersion": anything, "generation": anything, "selfLink": anything, "managedFields": anything,
	"creationTimestamp": anything, "deletionTimestamp": anything, "deletionGracePeriodSeconds": anything,
}, requires("name"))

func (d definition) spec() rule {
	template := object(properties{
		"metadata": object(properties{
			"labels":      mapOf(maxLabels, text(d.checkKey), labelValue),
			"annotations": mapOf(unbounded, anything, anyText),
		}),
		"spec": d.claimSpec(),
	}, requires("spec"))
	return object(d.byVersion(
		properties{"template": template, "disruption": d.disruption(), "limits": mapOf(unbounded, anything, quantity), "weight": between(1, 100)},
		properties{"replicas": between(0, math.MaxInt64)}, nil,
	), requires("template"), checkStatic)
}

func quantity(value any) []Refusal {
	n, isNumber := value.(float64)
	switch {
	case !isNumber:
		return quantityText(value)
	case n != math.Trunc(n):
		return refuse("", "%v is not a whole number, and so needs quotes", n)
	}
	return nil
}

func checkStatic(spec fields) (refusals []Refusal) {
	if spec["replicas"] == nil {
		return nil
	}
	if limits, _ := spec["limits"].(fields); len(lo.OmitByKeys(limits, []string{"nodes"})) > 0 {
		refusals = refuse("limits", "may have only nodes in a static pool")
	}
	if spec["weight"] != nil {
		refusals = append(refusals, refuse("weight", "is not allowed in a static pool")...)
	}
	return refusals
}

func (d definition) disruption() rule {
	budget := object(d.byVersion(properties{
		"nodes":    text(matching(`^((100|\d\d?)%|\d+)$`, "a count, or a percentage up to 100%")),
		"duration": text(matching(`^(\d+[hm]|\d+h\d+m)(0s)?$`, "whole hours and minutes, such as 10m or 1h30m")),
		"schedule": text(matching(`^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$`, `a cron schedule, such as "0 9 * * mon-fri" or "@daily"`)),
	}, properties{"reasons": listOf(maxBudgets, oneOf("Underutilized", "Empty", "Drifted"), checkDistinct)}, nil), checkWindow)

	return object(d.byVersion(
		properties{"budgets": listOf(maxBudgets, budget)},
		properties{"consolidationPolicy": oneOf("WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"), "consolidateAfter": durationOrNever},
		properties{"consolidationPolicy": oneOf("WhenEmpty", "WhenUnderutilized"), "consolidateAfter": betaDurationOrNever, "expireAfter": betaDurationOrNever},
	), d.checkConsolidateAfter)
}

func checkDistinct(texts []any) []Refusal {
	if twice := lo.FindDuplicates(texts); len(twice) > 0 {
		return refuse("", "has %s twice", twice[0])
	}
	return nil
}

func checkWindow(budget fields) []Refusal {
	switch hasSchedule, hasDuration := budget["schedule"] != nil, budget["duration"] != nil; {
	case hasSchedule && !hasDuration:
		return refuse("duration", "is needed with a schedule")
	case hasDuration && !hasSchedule:
		return refuse("schedule", "is needed with a duration")
	}
	return nil
}

func (d definition) checkConsolidateAfter(disruption fields) []Refusal {
	const field = "consolidateAfter"
	switch after, whenEmpty := disruption[field], disruption["consolidationPolicy"] == "WhenEmpty"; {
	case !d.beta && after == nil && d.needsConsolidateAfter:
		return refuse(field, "is missing (0s is the usual value)")
	case d.beta && after == nil && whenEmpty:
		return refuse(field, "is needed with WhenEmpty in v1beta1")
	case d.beta && after != nil && after != "Never" && !whenEmpty:
		return refuse(field, "can only be Never with WhenUnderutilized in v1beta1")
	}
	return nil
}

var taints = listOf(unbounded, object(properties{
	"key": text(qualifiedName), "value": text(qualifiedName),
	"effect": oneOf("NoSchedule", "PreferNoSchedule", "NoExecute"),
	"timeAdded": text(bySyntax(func(s string) error {
		_, err := time.Parse(time.RFC3339, s)
		return err
	})),
}, requires("key", "effect")))

func (d definition) claimSpec() rule {
	operators := []string{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}
	if !d.beta {
		operators = append(operators, "Gte", "Lte")
	}
	requirement := object(properties{
		"key":      text(qualifiedName, matching(`^.{0,316}$`, "a key of at most 316 characters"), d.checkKey),
		"operator": oneOf(operators...), "values": listOf(unbounded, anyText), "minValues": between(1, 50),
	}, requires("key", "operator"), checkValues)

	return object(d.byVersion(
		properties{"requirements": listOf(maxRequirements, requirement), "taints": taints, "startupTaints": taints},
		properties{
			"expireAfter": durationOrNever, "terminationGracePeriod": duration,
			"nodeClassRef": object(properties{"group": text(matching(`^[^/]+$`, "an API group, without a version")), "kind": someText, "name": someText},
				requires("group", "kind", "name")),
		},
		properties{
			"kubelet": betaKubelet, "resources": object(nil),
			"nodeClassRef": object(properties{"apiVersion": anyText, "kind": anyText, "name": anyText}, requires("name")),
		},
	), requires("nodeClassRef", "requirements"))
}

func checkValues(requirement fields) []Refusal {
	values, _ := requirement["values"].([]any)
	switch operator := requirement["operator"]; operator {
	case "In":
		if len(values) == 0 {
			return refuse("values", "In needs at least one value")
		}
		if least, _ := requirement["minValues"].(float64); float64(len(values)) < least {
			return refuse("minValues", "%v is more than the %d listed in values", least, len(values))
		}
	case "Gt", "Lt", "Gte", "Lte":
		bound, isText := lo.FirstOrEmpty(values).(string)
		if n, err := strconv.ParseInt(bound, 10, 64); len(values) != 1 || isText && (err != nil || n < 0) {
			return refuse("values", "%s needs exactly one whole number that is not negative", operator)
		}
	}
	return nil
}
