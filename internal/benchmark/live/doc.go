// Package live tests Dovetail beside a real Karpenter, and races the two. It holds only tests.
//
// Each runs etcd, kube-apiserver, kube-scheduler and kube-controller-manager, and Karpenter
// on its kwok cloud provider. Only the kubelets are stand-ins.
//
//	go test ./live
//	go test ./live -run '^$' -bench Race
package live
