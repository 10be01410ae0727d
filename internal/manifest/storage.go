package manifest

import (
	"fmt"
	"regexp"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// storage stands each Volume of the model on a PersistentVolume and a bound claim of the same name.
type storage struct {
	objects []any
	names   map[string]string  // of PersistentVolumes, by identity
	taken   map[string]bool    // those names
	claims  map[[2]string]bool // by namespace and name
}

var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func newStorage(c *consolidation.Cluster) *storage {
	s := &storage{names: map[string]string{}, taken: map[string]bool{}, claims: map[[2]string]bool{}}
	for i := range c.DaemonSets {
		s.mount(c.DaemonSets[i].Namespace, c.DaemonSets[i].Template.Volumes)
	}
	for i := range c.Pods {
		s.mount(c.Pods[i].Namespace, c.Pods[i].Volumes)
	}
	return s
}

// mount returns a pod's volumes, and adds the objects behind those that are new.
func (s *storage) mount(namespace string, volumes []scheduling.Volume) []Volume {
	var mounts []Volume
	for i, volume := range volumes {
		name := s.persistentVolume(namespace, volume)
		if key := [2]string{namespace, name}; !s.claims[key] {
			s.claims[key] = true
			s.objects = append(s.objects, boundClaim(namespace, name, accessOf(volume)))
		}
		mounts = append(mounts, Volume{Name: fmt.Sprint("volume-", i), Claim: &ClaimSource{ClaimName: name}})
	}
	return mounts
}

func (s *storage) persistentVolume(namespace string, volume scheduling.Volume) string {
	identity := fmt.Sprintf("%#v", volume)
	if name, known := s.names[identity]; known {
		return name
	}
	name := volume.Name
	if !objectName.MatchString(name) || s.taken[name] {
		name = "pv-" + derivedUID("PersistentVolume", "", identity)
	}
	s.names[identity], s.taken[name] = name, true

	out := PersistentVolume{Header: header("v1", "PersistentVolume", Metadata{Name: name}), Status: Phase{"Bound"}}
	out.Spec.Capacity, out.Spec.AccessModes = someStorage(), accessOf(volume)
	out.Spec.ClaimRef = Metadata{Namespace: namespace, Name: name}
	out.Spec.NodeAffinity.Required = fromNodeAffinity(volume.NodeAffinity)
	if volume.Driver != "" {
		out.Spec.CSI = &CSISource{Driver: volume.Driver, Handle: name}
	} else {
		out.Spec.HostPath = map[string]string{"path": "/mnt/" + name}
	}
	s.objects = append(s.objects, out)
	return name
}

func boundClaim(namespace, name string, access []string) PersistentVolumeClaim {
	return PersistentVolumeClaim{
		Header: header("v1", "PersistentVolumeClaim", Metadata{
			Namespace: namespace, Name: name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"},
		}),
		Spec: ClaimSpec{
			VolumeName: name, StorageClass: new(string), AccessModes: access, Resources: Resources{Requests: someStorage()},
		},
		Status: Phase{"Bound"},
	}
}

func someStorage() map[string]string { return map[string]string{"storage": "1Gi"} }

func accessOf(volume scheduling.Volume) []string {
	return []string{lo.Ternary(volume.ReadWriteOnce, "ReadWriteOnce", "ReadWriteMany")}
}
