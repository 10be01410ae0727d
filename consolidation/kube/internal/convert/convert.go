// Package convert turns decoded Kubernetes objects into the model, with the
// defaults of the API server and the arithmetic of kube-scheduler.
//
// No conversion fails. What is wrong with an object goes into its Invalid text,
// as "field.path: problem", and the rest of it is converted all the same.
package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// maxAnnotationBytes drops annotations that hold whole documents, such as kubectl's last applied configuration.
const maxAnnotationBytes = 512

// Faults collects what is wrong with one object.
type Faults []string

// Addf adds a fault in the field at path.
func (f *Faults) Addf(path, format string, args ...any) {
	*f = append(*f, path+": "+fmt.Sprintf(format, args...))
}

// add adds an error that starts with its field's path.
func (f *Faults) add(err error) {
	if err != nil {
		*f = append(*f, strings.Split(err.Error(), "\n")...)
	}
}

// String returns the first few faults, or "" for none.
func (f Faults) String() string {
	const shown = 5
	if len(f) > shown {
		return fmt.Sprintf("%s; and %d more", f[:shown], len(f)-shown)
	}
	return strings.Join(f, "; ")
}

// invalid returns the Invalid text of an object. One that a snapshot has marked keeps its text.
func (f Faults) invalid(metadata *manifest.Metadata) string {
	return cmp.Or(metadata.Annotations[manifest.AnnotationInvalid], f.String())
}

// oneOf checks a field that may also be absent.
func (f *Faults) oneOf(path, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		f.Addf(path, "%.40q is not one of %s", value, strings.Join(allowed, ", "))
	}
}

func (f *Faults) time(path, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil { // PyYAML writes a time that it has parsed with a space for the T
		t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	}
	if err != nil {
		f.Addf(path, "%.40q is not a time, such as 2026-06-01T12:00:00Z", text)
	}
	return t.UTC()
}

func (f *Faults) duration(path, text string) time.Duration {
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		f.Addf(path, "%.40q is not a duration, such as 30s, 10m or 720h", text)
		return 0
	}
	return d
}

func (f *Faults) durationOrNever(path, text string) time.Duration {
	if text == "Never" {
		return nodepool.Never
	}
	return f.duration(path, text)
}

func (f *Faults) resources(path string, quantities map[string]string) scheduling.Resources {
	if len(quantities) == 0 {
		return nil
	}
	resources, sound := make(scheduling.Resources, len(quantities)), len(*f)
	for name, quantity := range quantities {
		amount, err := scheduling.ParseAmount(scheduling.ResourceName(name), strings.TrimSpace(quantity))
		if err != nil {
			f.Addf(path+"."+name, "%v", err)
			continue
		}
		resources[scheduling.ResourceName(name)] = amount
	}
	slices.Sort((*f)[sound:])
	return resources
}

// Namespace returns the namespace of an object of a kind that has one.
func Namespace(metadata *manifest.Metadata) string { return cmp.Or(metadata.Namespace, "default") }

// annotations returns those worth keeping: the same map, if that is all of them.
func annotations(metadata *manifest.Metadata) map[string]string {
	dropped := func(key, value string) bool {
		switch key {
		case manifest.AnnotationInvalid, manifest.AnnotationUnsupported, manifest.AnnotationInferred, manifest.AnnotationManaged,
			manifest.AnnotationGroupSize, manifest.AnnotationGroupTypes, manifest.AnnotationFeatures,
			"kubectl.kubernetes.io/last-applied-configuration":
			return true
		}
		return len(value) > maxAnnotationBytes && key != scheduling.AnnotationSafeLocalVolumes
	}
	for key, value := range metadata.Annotations {
		if dropped(key, value) {
			kept := map[string]string{}
			maps.Copy(kept, metadata.Annotations)
			maps.DeleteFunc(kept, dropped)
			return orNil(kept)
		}
	}
	return orNil(metadata.Annotations)
}

func orNil(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return m
}

// share reads a count or percentage. Some programs write every number with a point.
func share(text string) string { return strings.TrimSuffix(text, ".0") }

// isTrue reads a condition's status, which YAML without quotes turns into a boolean.
func isTrue(status string) bool { return strings.EqualFold(status, "True") }

// each maps a list, and returns nil for an empty one.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	return lo.Map(list, func(element From, _ int) To { return convert(element) })
}
