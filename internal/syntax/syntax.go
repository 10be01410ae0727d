// Package syntax checks names that people type.
package syntax

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	maxNameLength   = 63
	maxDomainLength = 253
	nameRule        = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends"
)

var (
	labelName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)
	domain    = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
)

func validName(name string) bool { return len(name) <= maxNameLength && labelName.MatchString(name) }

// LabelKey returns an error unless Kubernetes accepts the key for a label, a taint or a resource.
func LabelKey(key string) error {
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed && validName(key) || validName(name) && len(prefix) <= maxDomainLength && domain.MatchString(prefix) {
		return nil
	}
	return fmt.Errorf("%.80q is not a valid key: an optional lower-case domain and '/', then %s", key, nameRule)
}

// LabelValue returns an error unless Kubernetes accepts the value for a label or a taint.
func LabelValue(value string) error {
	if value == "" || validName(value) {
		return nil
	}
	return fmt.Errorf("%.80q is not a valid label value: %s", value, nameRule)
}

// OneSlipApart reports whether two words are the same but for a letter added, dropped, changed or swapped with the next.
func OneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
