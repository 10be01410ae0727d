package kube

import (
	"fmt"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
)

const oneAtATime = "a plan would move pods between them, so give one cluster at a time"

// ofAnotherCluster is given what was read before under the object's name. Every cluster
// has two landmarks from its start, whose UIDs are therefore as good as the cluster's.
func (o *object) ofAnotherCluster(old origin) bool {
	return o.otherUID(old.capture) && (o.kind == kindNamespace && o.key.Name == systemNamespace ||
		o.kind == kindService && o.key == convert.Key{Namespace: "default", Name: "kubernetes"})
}

func (o *object) twoClusters(old origin) error {
	return o.errorFor(fmt.Errorf("the input holds two clusters: this object has another UID in %s, line %d; %s", old.file, old.line, oneAtATime))
}
