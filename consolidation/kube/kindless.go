package kube

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	karpenterGroup = "karpenter.sh"
	kindEvent      = "Event"
)

// otherType stands for any that is known not to be one of the planner's.
var otherType = typeMeta{kind: "Other"}

// clues are the fields that give away the kind of an object which names none.
// Each of those outside the metadata is in every object of one kind that an API server sends, and in no other.
type clues struct {
	Metadata struct {
		Name     string `json:"name" decode:"unique"`
		SelfLink string `json:"selfLink" decode:"unique"`
	} `json:"metadata"`
	InvolvedObject *struct{} `json:"involvedObject"`
	Provisioner    string    `json:"provisioner"`
	Spec           struct {
		Containers      []struct{} `json:"containers"`
		Drivers         []struct{} `json:"drivers"`
		Finalizers      []string   `json:"finalizers"`
		AccessModes     []string   `json:"accessModes"`
		ReclaimPolicy   string     `json:"persistentVolumeReclaimPolicy"`
		SessionAffinity string     `json:"sessionAffinity"`
	} `json:"spec"`
	Status struct {
		NodeInfo           *struct{} `json:"nodeInfo"`
		DesiredScheduled   *int      `json:"desiredNumberScheduled"`
		DisruptionsAllowed *int      `json:"disruptionsAllowed"`
	} `json:"status"`
}

// selfLink is an object's path at the API server, which it carried until Kubernetes 1.20.
var selfLink = regexp.MustCompile(`^/apis?/((?:[^/]+/)?v\d\w*)/(?:namespaces/[^/]+/)?([a-z0-9]+)/[^/]+$`)

// plainType returns the object's type, or none if it is not plain. That of its file comes last.
func (c *clues) plainType(ofFile typeMeta) typeMeta {
	if match := selfLink.FindStringSubmatch(c.Metadata.SelfLink); match != nil {
		return cmp.Or(typeOfResource(match[1], match[2]), otherType)
	}
	if c.Metadata.Name == "" {
		return typeMeta{}
	}
	return cmp.Or(typeMeta{kind: c.kindByShape()}, ofFile)
}

func (c *clues) kindByShape() string {
	switch {
	case len(c.Spec.Containers) > 0:
		return kindPod
	case c.InvolvedObject != nil:
		return kindEvent
	case c.Status.NodeInfo != nil:
		return kindNode
	case c.Status.DesiredScheduled != nil:
		return kindDaemonSet
	case c.Status.DisruptionsAllowed != nil:
		return kindBudget
	case c.Spec.ReclaimPolicy != "":
		return kindVolume
	case len(c.Spec.AccessModes) > 0: // which a volume has too
		return kindVolumeClaim
	case c.Provisioner != "":
		return kindClass
	case len(c.Spec.Drivers) > 0:
		return kindCSINode
	case len(c.Spec.Finalizers) > 0:
		return kindNamespace
	case c.Spec.SessionAffinity != "":
		return kindService
	}
	return ""
}

var (
	// A support bundle has cluster-resources/nodes.json, cluster-resources/pods/NAMESPACE.json,
	// and cluster-resources/custom-resources/RESOURCE.GROUP as a file or a folder.
	bundleResource       = regexp.MustCompile(`(?:^|/)cluster-resources/([-\w]+)(?:/[^/]+)?\.json$`)
	bundleCustomResource = regexp.MustCompile(`(?:^|/)cluster-resources/custom-resources/(\w+)\.([^/]+?)(?:/[^/]+)?\.(?:json|yaml)$`)
	// Others write pods.json, Pods.json or, as Sonobuoy does today, core_v1_pods.json.
	resourceFile = regexp.MustCompile(`^(?:([-.\w]+)_v\d[a-z0-9]*_)?([-\w]+)\.(?:json|ya?ml)(?:\.gz)?$`)
)

// typeByName returns what a file's name says that it lists, or none.
func typeByName(file string) typeMeta {
	file = strings.ToLower(filepath.ToSlash(file))
	if match := bundleCustomResource.FindStringSubmatch(file); match != nil {
		return cmp.Or(typeMeta{kind: typeOfResource(match[2], match[1]).kind}, otherType)
	}
	if match := bundleResource.FindStringSubmatch(file); match != nil {
		return cmp.Or(typeOfResource("", match[1]), otherType)
	}
	if match := resourceFile.FindStringSubmatch(path.Base(file)); match != nil {
		return typeMeta{kind: typeOfResource(match[1], match[2]).kind}
	}
	return typeMeta{}
}

var shortNames = map[string]string{"pv": kindVolume, "pvc": kindVolumeClaim, "pdb": kindBudget}

// typeOfResource returns the type of a resource such as "storageclasses" or "storage-classes", if the planner uses it.
func typeOfResource(apiVersion, resource string) typeMeta {
	resource = strings.ReplaceAll(resource, "-", "")
	head := typeMeta{apiVersion, shortNames[strings.TrimSuffix(resource, "s")]}
	for kind := range kinds {
		if ending, found := strings.CutPrefix(resource, strings.ToLower(kind)); found && (ending == "s" || ending == "es") {
			head.kind = kind
		}
	}
	if readerFor(head) == nil {
		return typeMeta{}
	}
	return head
}
