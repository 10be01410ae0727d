package kube_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ExampleReader() {
	var reader kube.Reader
	if err := reader.ReadPath("testdata/cluster.yaml"); err != nil {
		log.Fatal(err)
	}
	const edited = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template: {spec: {requirements: []}}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAftr: 5m}`
	if err := reader.Read("edited.yaml", strings.NewReader(edited)); err != nil {
		log.Fatal(err)
	}
	cluster, warnings, err := reader.Cluster()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.Pods[0].Key(), "runs on", cluster.Nodes[0].Name, "under", cluster.NodePools[0].Policy())
	fmt.Println(warnings[0])
	// Output:
	// shop/db-0 runs on node-a under WhenEmpty
	// edited.yaml: NodePool default: spec.disruption.consolidateAftr: is not a known field, and is ignored
}

func ExampleObjects_Cluster() {
	asking := func(cpu string) []corev1.Container {
		return []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}
	}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-1"},
		Spec:       corev1.PodSpec{InitContainers: asking("2"), Containers: asking("500m")},
	}
	cluster, _, err := kube.Objects{Pods: []corev1.Pod{pod}}.Cluster()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.Pods[0].Key(), cluster.Pods[0].Requests)
	// Output: shop/web-1 cpu=2
}

func ExampleCache() {
	var cache kube.Cache                // one for as long as the controller runs
	turn := func(pods ...*corev1.Pod) { // as a lister returns them
		cluster, _, err := kube.Objects{PodPointers: pods, Cache: &cache}.Cluster()
		if err != nil {
			log.Fatal(err)
		}
		for _, pod := range cluster.Pods {
			fmt.Printf("%s is on %q\n", pod.Name, pod.NodeName)
		}
	}
	db := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "a", ResourceVersion: "1"}, Spec: corev1.PodSpec{NodeName: "node-1"}}
	web := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "b", ResourceVersion: "2"}}
	turn(web, db)

	web = web.DeepCopy()
	web.ResourceVersion, web.Spec.NodeName = "3", "node-2"
	turn(web, db) // converts web alone
	// Output:
	// db is on "node-1"
	// web is on ""
	// db is on "node-1"
	// web is on "node-2"
}

func ExampleNodeClaim() {
	pool := nodepool.NodePool{Name: "default", UID: "pool-uid", Template: nodepool.Template{
		NodeClass: nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "private"},
	}}
	claim, err := kube.NodeClaim(pool, consolidation.Replacement{ // one of a command's Replacements
		Name: "default-r1", NodePool: "default", InstanceTypes: []string{"m6a.large", "m5.large"},
		Zones: []string{"us-east-1a"}, CapacityTypes: []cloudprovider.CapacityType{cloudprovider.Spot},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(claim.GetKind(), claim.GetName(), "of", claim.GetOwnerReferences()[0].Name)
	fmt.Println(claim.GetLabels())
	// Output:
	// NodeClaim default-r1 of default
	// map[karpenter.k8s.aws/ec2nodeclass:private karpenter.sh/nodepool:default]
}

func ExampleNodePoolManifest() {
	object, err := kube.NodePoolManifest(nodepool.NodePool{Name: "default", Limits: scheduling.Resources{scheduling.CPU: 100 * scheduling.Core}})
	if err != nil {
		log.Fatal(err)
	}
	text, err := yaml.Marshal(object)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// apiVersion: karpenter.sh/v1
	// kind: NodePool
	// metadata:
	//   name: default
	// spec:
	//   disruption:
	//     consolidateAfter: 0s
	//   limits:
	//     cpu: "100"
	//   template:
	//     spec:
	//       requirements: []
}

func ExampleWriteSnapshot() {
	cluster := consolidation.Cluster{Namespaces: []scheduling.Namespace{{Name: "shop"}}}
	if err := kube.WriteSnapshot(os.Stdout, cluster); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"apiVersion":"v1","kind":"List","items":[
	// {"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}
	// ]}
}

func ExampleAnonymize() {
	cluster := kube.Anonymize(consolidation.Cluster{Pods: []scheduling.Pod{
		{Namespace: "shop", Name: "web", NodeSelector: map[string]string{"team": "sales", scheduling.LabelArch: "arm64"}},
	}})
	fmt.Println(cluster.Pods[0].Key(), cluster.Pods[0].NodeSelector)
	// Output: namespace-1/pod-1 map[kubernetes.io/arch:arm64 label-1:value-1]
}
