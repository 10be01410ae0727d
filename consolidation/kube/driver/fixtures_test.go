package driver_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/nodepool"
)

// Running pods and stored objects have these names, so the tests spell them out.
const (
	ourGate   = "dovetail/steering"
	theirGate = "example.com/quota"
	held      = "dovetail/held"
	theirs    = "example.com/theirs"
	recordKey = "record.json.gz"
)

type (
	fields = map[string]any
	texts  = map[string]string
)

func hold(claim string) texts { return texts{held: claim, nodepool.AnnotationDoNotDisrupt: "true"} }

func (c *cluster) annotate(path string, annotations texts) {
	c.send(http.MethodPatch, path, fields{"metadata": fields{"annotations": annotations}}, nil)
}

// beginToDelete leaves the object to a finalizer.
func (c *cluster) beginToDelete(path string) {
	c.patch(path, `{"metadata": {"finalizers": ["karpenter.sh/termination"]}}`)
	c.remove(path)
}

func (c *cluster) addPool(name string, policy nodepool.PolicyName, annotations texts) {
	c.send(http.MethodPost, pools, fields{
		"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": fields{"name": name, "annotations": annotations},
		"spec": fields{
			"disruption": fields{"consolidationPolicy": policy},
			"template":   fields{"spec": fields{"nodeClassRef": fields{"group": "example.com", "kind": "Class", "name": "default"}}},
		},
	}, nil)
}

// addNode adds a ready one to the pool "general", with NoSchedule taints of those keys.
func (c *cluster) addNode(name string, taints ...string) *corev1.Node {
	room := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("10")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: texts{nodepool.LabelNodePool: "general"}},
		Spec: corev1.NodeSpec{ProviderID: "cloud://" + name, Taints: lo.Map(taints, func(key string, _ int) corev1.Taint {
			return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
		})},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	c.send(http.MethodPost, nodes, node, node)
	return node
}

func (c *cluster) taints(node string) []string {
	return lo.Map(c.node(node).Spec.Taints, func(t corev1.Taint, _ int) string { return t.Key })
}

func (c *cluster) addClaim(name string, status fields) {
	c.send(http.MethodPost, claims, fields{
		"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "spec": fields{},
		"metadata": fields{"name": name, "labels": texts{nodepool.LabelNodePool: "general"}},
	}, nil)
	c.setStatus(claims+name, status)
}

func (c *cluster) setStatus(path string, status fields) {
	c.send(http.MethodPatch, path+"/status", fields{"status": status}, nil)
}

// addMachine adds a node and its claim, which is named "claim-" and the node's name.
func (c *cluster) addMachine(name string, taints ...string) *corev1.Node {
	c.addClaim("claim-"+name, fields{"nodeName": name, "providerID": "cloud://" + name})
	return c.addNode(name, taints...)
}

// onMachine returns an action on what addMachine has added.
func onMachine(verb execute.Verb, node *corev1.Node) execute.Action {
	return execute.Action{Verb: verb, Node: node.Name, UID: string(node.UID), NodeClaim: "claim-" + node.Name}
}

type podOption func(*corev1.Pod)

func on(node string) podOption { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

func ownedBy(kind, name string) podOption {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "1", Controller: lo.ToPtr(true)}}
	}
}

func annotated(key, value string) podOption {
	return func(p *corev1.Pod) { p.Annotations = texts{key: value} }
}

func behind(gates ...string) podOption {
	return func(p *corev1.Pod) {
		p.Spec.SchedulingGates = lo.Map(gates, func(name string, _ int) corev1.PodSchedulingGate { return corev1.PodSchedulingGate{Name: name} })
	}
}

func labelledAsCanary(p *corev1.Pod) { p.Labels = texts{"dovetail/canary": "true"} }

// newPod meets the restricted Pod Security Standard, which the released namespace enforces.
func newPod(name string, options ...podOption) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "pause", SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: lo.ToPtr(true), AllowPrivilegeEscalation: lo.ToPtr(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}}}},
	}
	for _, option := range options {
		option(pod)
	}
	return pod
}

// addPod adds one to the namespace "shop". It stays Pending.
func (c *cluster) addPod(name string, options ...podOption) *corev1.Pod {
	created := &corev1.Pod{}
	c.send(http.MethodPost, pods, newPod(name, options...), created)
	return created
}

func (c *cluster) addRunningPod(name, node string) {
	c.addPod(name, on(node))
	c.setStatus(pods+name, fields{"phase": "Running", "conditions": []fields{{"type": "Ready", "status": "True"}}})
}

func gates(pod *corev1.Pod) []string {
	return lo.Map(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate, _ int) string { return g.Name })
}

// recordOf reads a record from the members of its JSON.
func recordOf(members string) (record execute.Record) {
	lo.Must0(json.Unmarshal([]byte(`{"version": 1, `+members+`}`), &record))
	return record
}

// replacing is a record of one running command, which replaces the nodes by the launch "new".
func replacing(id string, nodes ...string) execute.Record {
	return recordOf(fmt.Sprintf(`"commands": [{"phase": "Launching", "command": {"id": %q, "nodes": %s, "replacements": [{"name": "new"}]}}]`,
		id, lo.Must(json.Marshal(nodes))))
}

// save puts the record in the place of the stored one.
func (c *cluster) save(d *driver.Driver, record execute.Record) {
	c.T().Helper()
	stored, _ := c.look(d)
	record.Revision = stored.Revision
	c.Require().NoError(d.Save(c.T().Context(), record))
}

func zip(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	lo.Must(writer.Write([]byte(text)))
	lo.Must0(writer.Close())
	return packed.Bytes()
}

// addRecord stores one as the first release did.
func (c *cluster) addRecord(name string, packed []byte) {
	c.send(http.MethodPost, configMaps, corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: texts{"dovetail/record": "command"}},
		BinaryData: map[string][]byte{recordKey: packed},
		Data:       texts{"phase": "Draining", "summary": "delete a node", "failure": ""},
	}, nil)
}
