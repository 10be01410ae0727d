package live

import (
	"os"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
)

// asKarpenter, as the first argument, makes the test binary run Karpenter. The second is its kubeconfig, and the rest its flags.
const asKarpenter = "run-karpenter"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == asKarpenter {
		kubeconfig := os.Args[2]
		os.Args = slices.Delete(os.Args, 1, 3)
		runKarpenter(kubeconfig)
		return
	}
	ctrl.SetLogger(logr.Discard())
	m.Run()
}
