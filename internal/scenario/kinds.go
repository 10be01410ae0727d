package scenario

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// none stands for no pool, or no node.
const none = "-"

// A kind is a sort of object that a line can add. Its defaults are those of
// plantest.Builder, so that a scenario means the same as a test in Go.
type kind struct {
	// path leads from the cluster to the list of them.
	path string
	// params names the words that follow the name.
	params string
	add    func(b *builder, name string, args []string) error
}

var kinds = map[string]kind{
	"type":      {"Catalog.InstanceTypes", "CPU MEMORY PRICE", (*builder).addType},
	"pool":      {"NodePools", "", (*builder).addPool},
	"nodeclass": {"NodeClasses", "POOL", (*builder).addNodeClass},
	"node":      {"Nodes", "POOL TYPE", (*builder).addNode},
	"claim":     {"NodeClaims", "", (*builder).addClaim},
	"starting":  {"NodeClaims", "POOL TYPE", (*builder).addStarting},
	"pod":       {"Pods", "NODE CPU MEMORY", (*builder).addPod},
	"daemonset": {"DaemonSets", "CPU MEMORY", (*builder).addDaemonSet},
	"pdb":       {"PodDisruptionBudgets", "MAX-UNAVAILABLE", (*builder).addPDB},
	"buffer": {"CapacityBuffers", "", func(b *builder, name string, _ []string) error {
		return push(&b.cluster.CapacityBuffers, scheduling.CapacityBuffer{Namespace: "default", Name: name})
	}},
	"overlay": {"Overlays", "", func(b *builder, name string, _ []string) error {
		return push(&b.cluster.Overlays, cloudprovider.Overlay{Name: name})
	}},
	"inflight": {"InFlight", "", func(b *builder, id string, _ []string) error {
		return push(&b.cluster.InFlight, consolidation.Command{ID: id})
	}},
}

func (k kind) list(cluster *consolidation.Cluster) reflect.Value {
	v := reflect.ValueOf(cluster).Elem()
	for field := range strings.SplitSeq(k.path, ".") {
		v = v.FieldByName(field)
	}
	return v
}

// push cannot fail. It returns an error to be the last line of a kind's add.
func push[T any](list *[]T, object T) error {
	*list = append(*list, object)
	return nil
}

// scratch makes one object at a time: a plantest.Builder cannot hold every kind, nor a loaded cluster.
func (b *builder) scratch() *plantest.Builder { return &plantest.Builder{Now: b.cluster.Now} }

func (b *builder) instanceType(name string) (*cloudprovider.InstanceType, error) {
	return find(b.cluster.Catalog.InstanceTypes, "type", name)
}

func (b *builder) addType(name string, args []string) error {
	price, err := parsePrice(args[2])
	it := b.scratch().Type(name, 0, 0, price)
	if err := errors.Join(setSize(it.Allocatable, args), err); err != nil {
		return err
	}
	return push(&b.cluster.Catalog.InstanceTypes, *it)
}

func (b *builder) spot(args []string) error {
	if len(args) != 2 {
		return errors.New("expected spot TYPE PRICE")
	}
	it, typeErr := b.instanceType(args[0])
	price, priceErr := parsePrice(args[1])
	if err := errors.Join(typeErr, priceErr); err != nil {
		return err
	}
	for _, offering := range b.scratch().Type(it.Name, 0, 0, price).Offerings {
		offering.CapacityType = cloudprovider.Spot
		it.Offerings = append(it.Offerings, offering)
	}
	return nil
}

func (b *builder) addPool(name string, _ []string) error {
	return push(&b.cluster.NodePools, *b.scratch().Pool(name))
}

func (b *builder) addNodeClass(name string, args []string) error {
	pool, err := find(b.cluster.NodePools, "pool", args[0])
	if err != nil {
		return err
	}
	pool.Template.NodeClass = nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: name}
	return push(&b.cluster.NodeClasses, nodepool.NodeClass{NodeClassRef: pool.Template.NodeClass})
}

// addNode takes a type such as "large", or one with its zone or capacity type, such as "large/zone-b/spot".
func (b *builder) addNode(name string, args []string) error {
	scratch, poolName, offering := b.scratch(), "", strings.Split(args[1], "/")
	it, err := b.instanceType(offering[0])
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(it.Offerings, func(o cloudprovider.Offering) bool {
		return !slices.ContainsFunc(offering[1:], func(word string) bool { return word != o.Zone && word != string(o.CapacityType) })
	}) {
		return fmt.Errorf("there is no offering %s", args[1])
	}
	*scratch.Type(it.Name, 0, 0, 0) = *it
	if args[0] != none {
		pool, err := find(b.cluster.NodePools, "pool", args[0])
		if err != nil {
			return err
		}
		*scratch.Pool(pool.Name), poolName = *pool, pool.Name
	}
	return push(&b.cluster.Nodes, *scratch.Node(name, poolName, it.Name, offering[1:]...))
}

// withNodes returns a scratch builder that has the cluster's nodes.
func (b *builder) withNodes() *plantest.Builder {
	scratch := b.scratch()
	it := scratch.Type("placeholder", 0, 0, 0)
	for _, node := range b.cluster.Nodes {
		*scratch.Node(node.Name, "", it.Name) = node
	}
	return scratch
}

func (b *builder) addClaim(node string, _ []string) error {
	if _, err := find(b.cluster.Nodes, "node", node); err != nil {
		return err
	}
	return push(&b.cluster.NodeClaims, *b.withNodes().Claim(node))
}

func (b *builder) addStarting(name string, args []string) error {
	it, err := b.instanceType(args[1])
	if err != nil {
		return err
	}
	return push(&b.cluster.NodeClaims, nodepool.NodeClaim{
		Name: name, ProviderID: "cloud://" + name, Created: b.cluster.Now, Capacity: maps.Clone(it.Allocatable), Allocatable: maps.Clone(it.Allocatable),
		Labels: map[string]string{
			nodepool.LabelNodePool: args[0], nodepool.LabelCapacityType: string(cloudprovider.OnDemand),
			scheduling.LabelInstanceType: it.Name, scheduling.LabelZone: "zone-a",
		},
	})
}

func (b *builder) addPod(name string, args []string) error {
	node := ""
	if args[0] != none {
		node = args[0]
		if _, err := find(b.cluster.Nodes, "node", node); err != nil {
			return err
		}
	}
	pod := b.scratch().Pod(name, node, 0, 0)
	if err := setSize(pod.Requests, args[1:]); err != nil {
		return err
	}
	return push(&b.cluster.Pods, *pod)
}

func (b *builder) addDaemonSet(name string, args []string) error {
	set := b.scratch().DaemonSet(name, 0, 0)
	if err := setSize(set.Template.Requests, args); err != nil {
		return err
	}
	return push(&b.cluster.DaemonSets, *set)
}

func (b *builder) startDaemons(set scheduling.DaemonSet) {
	scratch := b.withNodes()
	*scratch.DaemonSet(set.Name, 0, 0) = set
	b.cluster.Pods = append(b.cluster.Pods, scratch.Cluster().Pods...)
}

func (b *builder) addPDB(workload string, args []string) error {
	return push(&b.cluster.PodDisruptionBudgets, *b.scratch().PDB(workload, args[0]))
}

func setSize(resources scheduling.Resources, args []string) error {
	var cpuErr, memoryErr error
	resources[scheduling.CPU], cpuErr = scheduling.ParseAmount(scheduling.CPU, args[0])
	resources[scheduling.Memory], memoryErr = scheduling.ParseAmount(scheduling.Memory, args[1])
	return errors.Join(cpuErr, memoryErr)
}

func parsePrice(text string) (float64, error) {
	price, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a price", text)
	}
	return price, nil
}
