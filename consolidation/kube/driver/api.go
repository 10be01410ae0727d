package driver

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// api has the clients. client-go's typed ones would compile every API group into the programs that import this package.
type api struct {
	core     *rest.RESTClient
	claims   dynamic.ResourceInterface
	metadata metadata.Interface
}

func newAPI(config *rest.Config) (*api, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, "dovetail")
	config.QPS = cmp.Or(config.QPS, -1) // the API server paces it: at client-go's 5 a second, a turn would do next to nothing
	custom, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	a := &api{claims: custom.Resource(schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"})}
	if a.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := cmp.Or(corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.APIPath = "/api"
	config.ContentConfig = rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()}
	a.core, err = rest.RESTClientFor(config)
	return a, err
}

// node returns nil if there is none of that name.
func (a *api) node(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := a.core.Get().Resource("nodes").Name(name).Do(ctx).Into(node); err != nil {
		return nil, unlessGone(err)
	}
	return node, nil
}

func (a *api) nodes(ctx context.Context) ([]*corev1.Node, error) {
	var nodes corev1.NodeList
	err := a.core.Get().Resource("nodes").Do(ctx).Into(&nodes)
	return lo.ToSlicePtr(nodes.Items), err
}

// podsOn lists the pods of a node, or for "" those that have none.
func (a *api) podsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	var pods corev1.PodList
	err := a.core.Get().Resource("pods").Param("fieldSelector", "spec.nodeName="+node).Do(ctx).Into(&pods)
	return lo.ToSlicePtr(pods.Items), err
}

// pod returns nil if there is none. It lists, as the first release's manifests grant no get.
func (a *api) pod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	var named corev1.PodList
	err := a.core.Get().Namespace(namespace).Resource("pods").Param("fieldSelector", "metadata.name="+name).Do(ctx).Into(&named)
	if err != nil || len(named.Items) == 0 {
		return nil, err
	}
	return &named.Items[0], nil
}

// patch is the body of a merge patch. Null removes a field.
type patch map[string]any

func (p patch) bytes() []byte {
	text, _ := json.Marshal(p) // it holds only strings and API types
	return text
}

func (a *api) patchNode(ctx context.Context, name string, p patch) error {
	return unlessGone(a.core.Patch(types.MergePatchType).Resource("nodes").Name(name).Body(p.bytes()).Do(ctx).Error())
}

// patchPod changes the pod only if it still is as given, and then brings that up to date.
func (a *api) patchPod(ctx context.Context, pod *corev1.Pod, p patch, subresource ...string) error {
	p["metadata"] = patch{"resourceVersion": pod.ResourceVersion}
	var patched corev1.Pod // to decode into the old one would keep the fields that have gone
	err := a.core.Patch(types.MergePatchType).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(subresource...).
		Body(p.bytes()).Do(ctx).Into(&patched)
	if err == nil {
		*pod = patched
	}
	return err
}

func (a *api) remove(ctx context.Context, namespace, resource, name string) error {
	return unlessGone(a.core.Delete().Namespace(namespace).Resource(resource).Name(name).Body(&metav1.DeleteOptions{}).Do(ctx).Error())
}

// unlessGone counts an action on a missing object as done.
func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// unlessOvertaken also passes over an object that has changed since it was seen. The next step decides afresh.
func unlessOvertaken(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return unlessGone(err)
}
