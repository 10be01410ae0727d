package nodelabel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/scheduling"
)

// AnnotationMadeUp lists, with commas, the labels that the model gives a node and Kubernetes does not know of.
// They tie a group's node to its pool and its price, and no pod can select them.
const AnnotationMadeUp = "dovetail/made-up-labels"

const labelRole = "kubernetes.io/role"

// controlPlaneRoles are the keys of the labels and taints by which kubeadm, kOps, OpenShift, k3s and RKE mark such a node.
var controlPlaneRoles = []string{
	"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane",
	"node-role.kubernetes.io/etcd", "node-role.kubernetes.io/api-server", "node.kubernetes.io/microk8s-controlplane",
}

// TellsRole reports whether a label or taint with this key and value can mark a node as the control plane's.
func TellsRole(key, value string) bool {
	return slices.Contains(controlPlaneRoles, key) || key == labelRole && (value == "master" || value == "control-plane")
}

// MarksControlPlane reports whether the node's labels or taints say that it runs the control plane.
func MarksControlPlane(n *scheduling.Node) bool {
	if TellsRole(labelRole, n.Labels[labelRole]) {
		return true
	}
	return slices.ContainsFunc(controlPlaneRoles, func(key string) bool {
		value, labelled := n.Labels[key]
		return labelled && value != "false" || slices.ContainsFunc(n.Taints, func(t scheduling.Taint) bool { return t.Key == key })
	})
}

// OfControlPlane reports whether the pod is a static one that the cluster cannot do without, as a node with no role may run.
func OfControlPlane(p *scheduling.Pod) bool {
	if p.Owner.Kind != scheduling.KindNode {
		return false
	}
	component := cmp.Or(p.Labels["component"], p.Labels["k8s-app"], p.Name)
	return strings.HasPrefix(component, "etcd") || strings.HasPrefix(component, "kube-apiserver")
}
