package main

import (
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// connect uses the given kubeconfig, or else the pod's ServiceAccount. It reads neither $KUBECONFIG nor
// ~/.kube/config: a program that removes nodes must not pick up whichever cluster someone last worked on.
func connect(kubeconfig string) (*rest.Config, error) {
	load, source := rest.InClusterConfig, "outside a cluster, --kubeconfig is needed"
	if kubeconfig != "" {
		load, source = func() (*rest.Config, error) { return readKubeconfig(kubeconfig) }, "--kubeconfig "+kubeconfig
	}
	config, err := load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	config.QPS = -1 // the API server's priority and fairness paces it
	return config, nil
}

func readKubeconfig(path string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
}
