package convert

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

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

// driverZones are the labels by which the CSI drivers that have taken over name a node's zone.
var driverZones = map[string]string{
	"ebs.csi.aws.com":       "topology.ebs.csi.aws.com/zone",
	"pd.csi.storage.gke.io": "topology.gke.io/zone",
}

// migratedAffinity translates an in-tree volume's affinity as kube-scheduler does: the driver's
// own label takes the place of the zone, which the volume's labels give if its affinity does not.
func migratedAffinity(own scheduling.NodeAffinity, labels map[string]string, driverZone string) scheduling.NodeAffinity {
	hasZone := false
	affinity := slices.Clone(own)
	for i := range affinity {
		affinity[i].MatchExpressions = each(own[i].MatchExpressions, func(r scheduling.Requirement) scheduling.Requirement {
			switch r.Key {
			case scheduling.LabelZone, LabelBetaZone:
				r.Key, hasZone = driverZone, true
			case LabelBetaRegion:
				r.Key = scheduling.LabelRegion
			}
			return r
		})
	}
	if zones := cmp.Or(labels[scheduling.LabelZone], labels[LabelBetaZone]); zones != "" && !hasZone {
		return both(affinity, anyOf(scheduling.Requirements{among(driverZone, zones)}))
	}
	return affinity
}
