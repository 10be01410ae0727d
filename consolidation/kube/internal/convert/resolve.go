package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// Key names an object within its kind.
type Key struct{ Namespace, Name string }

// String returns "namespace/name", or the name alone.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, then name.
func (k Key) Compare(other Key) int {
	if k.Namespace != other.Namespace {
		return strings.Compare(k.Namespace, other.Namespace)
	}
	return strings.Compare(k.Name, other.Name)
}

// Storage is what a pod's volumes refer to.
type Storage struct {
	// Volume, Claim and Node return nil for an object that is not there.
	Volume  func(Key) *Volume
	Claim   func(Key) *Claim
	Node    func(Key) *scheduling.Node
	Classes []*Class

	classes      map[string]*Class
	defaultClass string
	migrated     map[string]bool // the driverZones that some node has
	diskUsers    map[string]int  // of inline disks that cannot be shared on a node
}

// missingError is the lack of an object that a whole snapshot would have.
type missingError struct{ kind, name string }

func (e missingError) Error() string {
	return fmt.Sprintf("the %s %s, which is not in the snapshot", e.kind, e.name)
}

// Prepare must be called before Resolve, with all the pods and nodes.
func (s *Storage) Prepare(pods []*Pod, nodes []scheduling.Node) {
	s.migrated = map[string]bool{}
	for _, key := range driverZones {
		s.migrated[key] = slices.ContainsFunc(nodes, func(node scheduling.Node) bool { return node.Labels[key] != "" })
	}
	s.classes = lo.KeyBy(s.Classes, func(class *Class) string { return class.name })
	if defaults := lo.Filter(s.Classes, func(class *Class, _ int) bool { return class.isDefault }); len(defaults) > 0 {
		s.defaultClass = slices.MinFunc(defaults, func(a, b *Class) int { // the newest, as the API server chooses
			return cmp.Or(b.created.Compare(a.created), cmp.Compare(a.name, b.name))
		}).name
	}
	s.diskUsers = map[string]int{}
	for _, pod := range pods {
		for i := range pod.mounts {
			if plugin, name := inTreeDisk(&pod.mounts[i].InTreeSource); plugin.exclusive && !pod.Finished() {
				s.diskUsers[name]++
			}
		}
	}
}

// Resolve returns the pod with its Volumes. A pod with a volume that might not follow it
// to another node is Unsupported; lacking reports that the cause is a missing object.
func (s *Storage) Resolve(in *Pod) (pod scheduling.Pod, lacking bool) {
	pod = in.Pod
	for i := range in.mounts {
		volume, err := s.volume(&pod, &in.mounts[i])
		if err != nil {
			_, missing := lo.ErrorsAs[missingError](err)
			lacking = lacking || missing
			pod.Unsupported = cmp.Or(pod.Unsupported, err.Error())
			pod.Gated = pod.Gated || pod.NodeName == "" && s.unusable(pod.Namespace, &in.mounts[i])
		}
		if volume.Name != "" && !slices.ContainsFunc(pod.Volumes, func(v scheduling.Volume) bool { return v.Name == volume.Name }) {
			pod.Volumes = append(pod.Volumes, volume)
		}
	}
	return pod, lacking
}

// unusable reports whether the mount is of a claim for which kube-scheduler tries no node at all.
func (s *Storage) unusable(namespace string, mount *manifest.Volume) bool {
	if mount.Claim == nil {
		return false
	}
	claim := s.Claim(Key{namespace, mount.Claim.ClaimName})
	return claim == nil || claim.deleting || claim.lost
}

// volume returns, even with an error, what is known of the volume: it counts against its node's attach limit.
func (s *Storage) volume(pod *scheduling.Pod, mount *manifest.Volume) (scheduling.Volume, error) {
	switch {
	case mount.Claim != nil:
		return s.claimed(Key{pod.Namespace, mount.Claim.ClaimName})
	case mount.Ephemeral != nil:
		return s.ephemeral(Key{pod.Namespace, pod.Name + "-" + mount.Name}, mount.Ephemeral.Template.Spec.StorageClass)
	default:
		return s.inline(pod, &mount.InTreeSource)
	}
}

func (s *Storage) claimed(key Key) (scheduling.Volume, error) {
	claim := s.Claim(key)
	if claim == nil {
		return scheduling.Volume{}, missingError{"PersistentVolumeClaim", key.String()}
	}
	volume, err := s.backing(key, claim)
	switch {
	case claim.Invalid != "":
		err = fmt.Errorf("the claim %s, which is faulty (%s)", key, claim.Invalid)
	case claim.deleting:
		err = fmt.Errorf("the claim %s, which is being deleted", key)
	case claim.lost:
		err = fmt.Errorf("the claim %s, which has lost its volume", key)
	}
	return volume, err
}

func (s *Storage) backing(key Key, claim *Claim) (scheduling.Volume, error) {
	if claim.volume != "" {
		return s.bound(claim.volume)
	}
	volume, class, err := s.provisioned(key, claim.class)
	volume.ReadWriteOnce = claim.onOneNode
	if err == nil && !class.waits {
		err = fmt.Errorf("the claim %s, which is not bound yet", key)
	}
	if claim.selectedNode != "" {
		onNode := scheduling.Requirement{Key: scheduling.FieldNodeName, Operator: scheduling.In, Values: []string{claim.selectedNode}}
		volume.NodeAffinity = both(volume.NodeAffinity, scheduling.NodeAffinity{{MatchFields: scheduling.Requirements{onNode}}})
	}
	return volume, err
}

func (s *Storage) bound(name string) (scheduling.Volume, error) {
	volume := s.Volume(Key{Name: name})
	switch {
	case volume == nil:
		return scheduling.Volume{}, missingError{"PersistentVolume", name}
	case volume.Invalid != "":
		return scheduling.Volume{Name: name, Driver: volume.Driver}, fmt.Errorf("the volume %s, which is faulty (%s)", name, volume.Invalid)
	case s.migrated[volume.driverZone]:
		migrated := volume.Volume
		migrated.NodeAffinity = volume.migrated
		return migrated, nil
	}
	return volume.Volume, nil
}

// provisioned returns the volume that a class would make for a claim.
func (s *Storage) provisioned(claim Key, className *string) (scheduling.Volume, *Class, error) {
	name := lo.FromPtrOr(className, s.defaultClass)
	class := s.classes[name]
	switch {
	case name == "" || class != nil && !class.provisions:
		return scheduling.Volume{}, nil, fmt.Errorf("the claim %s, for which no storage class makes a volume", claim)
	case class == nil:
		return scheduling.Volume{}, nil, missingError{"StorageClass", name}
	case class.Invalid != "":
		return scheduling.Volume{}, nil, fmt.Errorf("the storage class %s, which is faulty (%s)", name, class.Invalid)
	}
	return scheduling.Volume{Name: claim.String(), Driver: class.driver, NodeAffinity: class.topology}, class, nil
}

// ephemeral returns the volume that the pod's successor will get. The present one pins nothing.
func (s *Storage) ephemeral(key Key, className *string) (scheduling.Volume, error) {
	present := lo.FromPtr(s.Claim(key))
	if className == nil && s.defaultClass == "" {
		className = present.class
	}
	old, oldErr := s.bound(present.volume)
	volume, class, err := s.provisioned(key, className)
	if err != nil {
		return scheduling.Volume{Name: old.Name, Driver: old.Driver}, err
	}
	// A class that does not wait chooses the zone itself, which is harmless only if its volumes have none.
	if !class.waits && (oldErr != nil || len(old.NodeAffinity) > 0) {
		err = fmt.Errorf("the ephemeral volume %s, whose storage class chooses a zone without waiting for the pod", key)
	}
	return volume, err
}

// inline returns a disk that the pod names itself. No object says where such a disk is, but the pod's node can reach it.
func (s *Storage) inline(pod *scheduling.Pod, source *manifest.InTreeSource) (scheduling.Volume, error) {
	plugin, name := inTreeDisk(source)
	volume := scheduling.Volume{Name: name, Driver: plugin.driver}
	if node := s.Node(Key{Name: pod.NodeName}); node != nil && plugin.zonal {
		for _, key := range []string{LabelBetaZone, scheduling.LabelZone} {
			if zone := node.Labels[key]; zone != "" {
				volume.NodeAffinity = anyOf(scheduling.Requirements{among(key, zone)})
			}
		}
	}
	if s.diskUsers[name] > 1 {
		return volume, fmt.Errorf("the disk %s, which another pod names too", name)
	}
	return volume, nil
}
