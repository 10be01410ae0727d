package convert

import (
	"slices"
	"strings"
	"time"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// The labels of zone and region from before they were stable.
const (
	LabelBetaZone   = "failure-domain.beta.kubernetes.io/zone"
	LabelBetaRegion = "failure-domain.beta.kubernetes.io/region"
)

// Volume is a PersistentVolume.
type Volume struct {
	scheduling.Volume
	// migrated replaces NodeAffinity in a cluster whose nodes have the label driverZone.
	migrated   scheduling.NodeAffinity
	driverZone string
	Invalid    string
}

// Claim is a PersistentVolumeClaim.
type Claim struct {
	volume       string  // empty until it is bound
	class        *string // nil: the default class
	selectedNode string  // where a volume is being made for it
	deleting     bool
	lost         bool
	onOneNode    bool
	Invalid      string
}

// Class is a StorageClass.
type Class struct {
	name   string
	driver string
	// provisions is false for a class whose volumes an administrator makes.
	provisions bool
	// waits is true if a volume is made where its pod lands, and false if the pod must follow the volume.
	waits     bool
	topology  scheduling.NodeAffinity
	isDefault bool
	created   time.Time
	Invalid   string
}

// PersistentVolume converts a volume.
func PersistentVolume(in *manifest.PersistentVolume, f Faults) Volume {
	plugin, _ := inTreeDisk(&in.Spec.InTreeSource)
	own, labelled := nodeAffinity(in.Spec.NodeAffinity.Required), zoneLabelAffinity(in.Metadata.Labels)
	volume := Volume{
		Volume:     scheduling.Volume{Name: in.Metadata.Name, Driver: plugin.driver, NodeAffinity: both(own, labelled), ReadWriteOnce: onOneNode(in.Spec.AccessModes)},
		driverZone: driverZones[plugin.driver],
	}
	if volume.driverZone != "" {
		volume.migrated = both(migratedAffinity(own, in.Metadata.Labels, volume.driverZone), labelled)
	}
	if in.Spec.CSI != nil {
		volume.Driver = in.Spec.CSI.Driver
	}
	f.checkAffinity("spec.nodeAffinity", volume.NodeAffinity)
	volume.Invalid = f.String()
	return volume
}

// onOneNode reports whether a volume with these modes attaches to one node at a time. It does unless one of them says otherwise.
func onOneNode(accessModes []string) bool {
	return len(accessModes) > 0 && !slices.Contains(accessModes, "ReadWriteMany") && !slices.Contains(accessModes, "ReadOnlyMany")
}

func (f *Faults) checkAffinity(path string, affinity scheduling.NodeAffinity) {
	user := scheduling.Pod{Volumes: []scheduling.Volume{{NodeAffinity: affinity}}}
	if err := user.Validate(); err != nil {
		f.Addf(path, "%s", strings.TrimPrefix(err.Error(), "spec.volumes[0].nodeAffinity"))
	}
}

// zoneLabelAffinity states kube-scheduler's VolumeZone filter as a node affinity: a node must
// match each zone and region label of the volume, unless it has no such label at all.
func zoneLabelAffinity(labels map[string]string) scheduling.NodeAffinity {
	var affinity scheduling.NodeAffinity
	var unlabelled scheduling.Requirements
	for _, keys := range [][2]string{{scheduling.LabelZone, LabelBetaZone}, {scheduling.LabelRegion, LabelBetaRegion}} {
		stable, beta := keys[0], keys[1]
		unlabelled = append(unlabelled, absent(stable), absent(beta))
		if value := labels[stable]; value != "" {
			affinity = both(affinity, anyOf(scheduling.Requirements{among(stable, value)}))
		}
		if value := labels[beta]; value != "" {
			affinity = both(affinity, anyOf(
				scheduling.Requirements{among(beta, value)}, scheduling.Requirements{absent(beta), among(stable, value)}))
		}
	}
	if affinity == nil {
		return nil
	}
	return append(affinity, anyOf(unlabelled)...)
}

func absent(key string) scheduling.Requirement {
	return scheduling.Requirement{Key: key, Operator: scheduling.DoesNotExist}
}

// among reads the label of a volume, which joins several zones with "__".
func among(key, values string) scheduling.Requirement {
	return scheduling.Requirement{Key: key, Operator: scheduling.In, Values: strings.Split(values, "__")}
}

func anyOf(terms ...scheduling.Requirements) scheduling.NodeAffinity {
	return each(terms, func(term scheduling.Requirements) scheduling.NodeSelectorTerm {
		return scheduling.NodeSelectorTerm{MatchExpressions: term}
	})
}

// both returns the affinity that picks the nodes which a and b pick.
func both(a, b scheduling.NodeAffinity) scheduling.NodeAffinity {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b)
	}
	var product scheduling.NodeAffinity
	for _, x := range a {
		for _, y := range b {
			term := scheduling.NodeSelectorTerm{} // an empty term picks nothing, and so does its product
			if len(x.MatchExpressions)+len(x.MatchFields) > 0 && len(y.MatchExpressions)+len(y.MatchFields) > 0 {
				term.MatchExpressions = slices.Concat(x.MatchExpressions, y.MatchExpressions)
				term.MatchFields = slices.Concat(x.MatchFields, y.MatchFields)
			}
			product = append(product, term)
		}
	}
	return product
}

// PersistentVolumeClaim converts a claim.
func PersistentVolumeClaim(in *manifest.PersistentVolumeClaim, f Faults) Claim {
	claim := Claim{
		volume: in.Spec.VolumeName, class: in.Spec.StorageClass,
		selectedNode: in.Metadata.Annotations["volume.kubernetes.io/selected-node"],
		deleting:     in.Metadata.Deleted != "", lost: in.Status.Phase == "Lost", onOneNode: onOneNode(in.Spec.AccessModes), Invalid: f.String(),
	}
	if class, set := in.Metadata.Annotations["volume.beta.kubernetes.io/storage-class"]; set {
		claim.class = &class
	}
	return claim
}

// StorageClass converts a class.
func StorageClass(in *manifest.StorageClass, f Faults) Class {
	f.oneOf("volumeBindingMode", in.BindingMode, "Immediate", "WaitForFirstConsumer")
	class := Class{
		name:       in.Metadata.Name,
		driver:     in.Provisioner,
		provisions: in.Provisioner != "" && in.Provisioner != "kubernetes.io/no-provisioner",
		waits:      in.BindingMode == "WaitForFirstConsumer",
		isDefault: in.Metadata.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			in.Metadata.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true",
		created: f.time("metadata.creationTimestamp", in.Metadata.Created),
	}
	for _, plugin := range inTreePlugins {
		if plugin.provisioner == in.Provisioner {
			class.driver = plugin.driver
		}
	}
	for _, topology := range in.AllowedTopologies {
		class.topology = append(class.topology, anyOf(each(topology.Expressions, func(r manifest.Requirement) scheduling.Requirement {
			return scheduling.Requirement{Key: r.Key, Operator: scheduling.In, Values: r.Values}
		}))...)
	}
	f.checkAffinity("allowedTopologies", class.topology)
	class.Invalid = f.String()
	return class
}
