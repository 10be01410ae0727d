package convert

import (
	"cmp"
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
	Invalid string
}

// Claim is a PersistentVolumeClaim.
type Claim struct {
	volume       string  // empty until it is bound
	class        *string // nil: the default class
	selectedNode string  // where a volume is being made for it
	deleting     bool
	lost         bool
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

// inTreePlugin is a volume source from before CSI.
type inTreePlugin struct {
	provisioner string
	driver      string // the CSI driver that has taken over, if any
	zonal       bool
	// exclusive means that kube-scheduler keeps two pods that name one such disk on different nodes.
	exclusive bool
	disk      func(*manifest.InTreeSource) *manifest.Disk
}

var inTreePlugins = []inTreePlugin{
	{"kubernetes.io/aws-ebs", "ebs.csi.aws.com", true, true, func(s *manifest.InTreeSource) *manifest.Disk { return s.AWS }},
	{"kubernetes.io/gce-pd", "pd.csi.storage.gke.io", true, true, func(s *manifest.InTreeSource) *manifest.Disk { return s.GCE }},
	{"kubernetes.io/azure-disk", "disk.csi.azure.com", true, false, func(s *manifest.InTreeSource) *manifest.Disk { return s.Azure }},
	{"kubernetes.io/azure-file", "file.csi.azure.com", false, false, func(s *manifest.InTreeSource) *manifest.Disk { return s.AzureFile }},
	{"kubernetes.io/cinder", "cinder.csi.openstack.org", true, false, func(s *manifest.InTreeSource) *manifest.Disk { return s.Cinder }},
	{"kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", true, false, func(s *manifest.InTreeSource) *manifest.Disk { return s.VSphere }},
	{"kubernetes.io/portworx-volume", "pxd.portworx.com", false, false, func(s *manifest.InTreeSource) *manifest.Disk { return s.Portworx }},
	{"kubernetes.io/iscsi", "", false, true, func(s *manifest.InTreeSource) *manifest.Disk { return s.ISCSI }},
	{"kubernetes.io/rbd", "", false, true, func(s *manifest.InTreeSource) *manifest.Disk { return s.RBD }},
}

// inTreeDisk returns the source's plug-in and a name for its disk, or an empty name if it has none.
func inTreeDisk(source *manifest.InTreeSource) (plugin inTreePlugin, name string) {
	for _, plugin := range inTreePlugins {
		if d := plugin.disk(source); d != nil {
			return plugin, plugin.provisioner + "/" + cmp.Or(d.VolumeID, d.PDName, d.DiskURI, d.ShareName, d.VolumePath, d.IQN, d.Image)
		}
	}
	return inTreePlugin{}, ""
}

// PersistentVolume converts a volume.
func PersistentVolume(in *manifest.PersistentVolume, f Faults) Volume {
	plugin, _ := inTreeDisk(&in.Spec.InTreeSource)
	volume := scheduling.Volume{
		Name: in.Metadata.Name, Driver: plugin.driver,
		NodeAffinity: both(nodeAffinity(in.Spec.NodeAffinity.Required), zoneLabelAffinity(in.Metadata.Labels)),
	}
	if in.Spec.CSI != nil {
		volume.Driver = in.Spec.CSI.Driver
	}
	f.checkAffinity("spec.nodeAffinity", volume.NodeAffinity)
	return Volume{Volume: volume, Invalid: f.String()}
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
		deleting:     in.Metadata.Deleted != "", lost: in.Status.Phase == "Lost", Invalid: f.String(),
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
