package live

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/dovetail/dovetail/consolidation/kube"
)

// A resource is a kind of object that the planner reads.
type resource struct {
	plural, group string
	versions      []string // the preferred one first
	// custom marks a kind that only some clusters have.
	custom bool
	// ifMissing is what to tell the user when a cluster lacks a custom kind.
	ifMissing string
	// ifForbidden is what a plan loses without the kind. If empty, no plan is safe without it.
	ifForbidden string
	// onlyWith names a resource without which this one is of no use.
	onlyWith string
	// namespace and name, if set, narrow it to one object, so that a role need allow no more.
	namespace, name string
}

// resources is in the order of listing, which errs towards keeping nodes. Were
// pods listed before nodes, a node that joined in between would look empty; and
// whatever restricts a pod is listed after it, so that it is at least as fresh.
var resources = []resource{
	{plural: "nodes", versions: []string{"v1"}},
	{plural: "csinodes", group: "storage.k8s.io", versions: []string{"v1"}},
	{plural: "nodeclaims", group: "karpenter.sh", versions: []string{"v1", "v1beta1"}, custom: true},
	{plural: "pods", versions: []string{"v1"}},
	{plural: "poddisruptionbudgets", group: "policy", versions: []string{"v1"}},
	{plural: "daemonsets", group: "apps", versions: []string{"v1"}},
	{plural: "persistentvolumeclaims", versions: []string{"v1"}},
	{plural: "persistentvolumes", versions: []string{"v1"}},
	{plural: "storageclasses", group: "storage.k8s.io", versions: []string{"v1"}},
	{plural: "namespaces", versions: []string{"v1"}},
	{plural: "services", versions: []string{"v1"}, ifForbidden: "where evicted pods go is predicted less well"},
	{plural: "nodepools", group: "karpenter.sh", versions: []string{"v1", "v1beta1"}, custom: true, ifMissing: "Karpenter is not installed"},
	{plural: "nodeoverlays", group: "karpenter.sh", versions: []string{"v1alpha1"}, custom: true, ifForbidden: "prices lack their adjustments"},
	{plural: "ec2nodeclasses", group: "karpenter.k8s.aws", versions: []string{"v1", "v1beta1"}, custom: true, ifForbidden: withoutNodeClass},
	{plural: "aksnodeclasses", group: "karpenter.azure.com", versions: []string{"v1beta1", "v1alpha2"}, custom: true, ifForbidden: withoutNodeClass},
	{plural: "nodeclasses", group: "eks.amazonaws.com", versions: []string{"v1"}, custom: true, ifForbidden: withoutNodeClass},
	{plural: "capacitybuffers", group: "autoscaling.x-k8s.io", versions: []string{"v1beta1", "v1alpha1"}, custom: true, ifForbidden: "a plan may give up their room"},
	{plural: "podtemplates", versions: []string{"v1"}, onlyWith: "capacitybuffers.autoscaling.x-k8s.io", ifForbidden: "the size of a CapacityBuffer may not be known"},
	{plural: "configmaps", versions: []string{"v1"}, namespace: "kube-system", name: "cluster-autoscaler-status", ifForbidden: "the sizes that cluster-autoscaler gives node groups are not known"},
}

const withoutNodeClass = "a replacement may list zones and types that its node class cannot launch, and its size is judged by running nodes alone"

// String returns the name that kubectl and RBAC know.
func (r *resource) String() string { return strings.TrimSuffix(r.plural+"."+r.group, ".") }

func (r *resource) apiPath(version string) string {
	if r.group == "" {
		return path.Join("/api", version)
	}
	return path.Join("/apis", r.group, version)
}

// A list is a resource at the path where this cluster serves it.
type list struct {
	*resource
	path string
}

func (l list) request(client rest.Interface, limit int) *rest.Request {
	request := client.Get().AbsPath(l.path).Param("limit", strconv.Itoa(limit))
	if l.name != "" {
		request = request.Param("fieldSelector", "metadata.name="+l.name)
	}
	return request
}

// survey finds out what can be listed, so that a refusal comes before the long wait and names every kind.
func survey(ctx context.Context, client rest.Interface) (lists []list, warnings []kube.Warning, err error) {
	var forbidden []string
	var refusal error
	for i := range resources {
		r := &resources[i]
		if r.onlyWith != "" && !slices.ContainsFunc(lists, func(l list) bool { return l.String() == r.onlyWith }) {
			continue
		}
		found, err := r.locate(ctx, client)
		switch {
		case err == nil:
			lists = append(lists, found)
		case apierrors.IsNotFound(err) && !r.custom && r.ifForbidden != "":
			warnings = append(warnings, kube.Warning{Message: fmt.Sprintf("the server does not serve %s, so %s", r, r.ifForbidden)})
		case apierrors.IsNotFound(err) && !r.custom:
			return nil, nil, fmt.Errorf("the server does not serve %s, which Kubernetes has had since 1.21: %w", r, err)
		case apierrors.IsNotFound(err):
			if r.ifMissing != "" {
				warnings = append(warnings, kube.Warning{Message: fmt.Sprintf("the cluster does not serve %s: %s", r, r.ifMissing)})
			}
		case apierrors.IsForbidden(err) && r.ifForbidden != "":
			warnings = append(warnings, kube.Warning{Message: fmt.Sprintf("listing %s is forbidden, so %s", r, r.ifForbidden)})
		case apierrors.IsForbidden(err):
			if forbidden = append(forbidden, r.String()); refusal == nil {
				refusal = err
			}
		case apierrors.IsUnauthorized(err):
			return nil, nil, fmt.Errorf("the server refused the credentials; log in again: %w", err)
		default:
			return nil, nil, fmt.Errorf("listing %s: %w", r, err)
		}
	}
	if refusal != nil {
		return nil, nil, fmt.Errorf("no plan is safe without %s; ask for a ClusterRole with the verb \"list\" on each\n%w",
			strings.Join(forbidden, ", "), refusal)
	}
	return lists, warnings, nil
}

// locate returns the list of the first version that the cluster serves.
func (r *resource) locate(ctx context.Context, client rest.Interface) (found list, err error) {
	for _, version := range r.versions {
		found = list{r, path.Join(r.apiPath(version), lo.Ternary(r.namespace == "", "", "namespaces"), r.namespace, r.plural)}
		err = found.request(client, 1).Do(ctx).Error()
		// The server checks rights first, so it also forbids a kind that it has never heard of.
		if r.custom && apierrors.IsForbidden(err) && r.knownAbsent(ctx, client, version) {
			err = apierrors.NewNotFound(schema.GroupResource{Group: r.group, Resource: r.plural}, "")
		}
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	return found, err
}

// knownAbsent asks the discovery API, which every user may read.
func (r *resource) knownAbsent(ctx context.Context, client rest.Interface, version string) bool {
	body, err := client.Get().AbsPath(r.apiPath(version)).DoRaw(ctx)
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	var served metav1.APIResourceList
	return json.Unmarshal(body, &served) == nil && served.Kind == "APIResourceList" &&
		!slices.ContainsFunc(served.APIResources, func(s metav1.APIResource) bool { return s.Name == r.plural })
}
