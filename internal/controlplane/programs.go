package controlplane

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	assetsVariable  = "KUBEBUILDER_ASSETS"
	requireVariable = "DOVETAIL_REQUIRE_CONTROL_PLANE"
)

// Require skips or fails the test, as the package comment says, unless all the programs are installed.
// Calling it first spares a test from starting an API server only to find that kubectl is missing.
func Require(tb testing.TB, programs ...string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("skipped under -short: this test starts a Kubernetes control plane")
	}
	for _, name := range programs {
		locate(tb, name)
	}
}

func locate(tb testing.TB, program string) (path string) {
	tb.Helper()
	candidates := []string{program}
	if assets := os.Getenv(assetsVariable); assets != "" {
		candidates = []string{filepath.Join(assets, program), program}
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			// The programs run in another folder.
			if path, err = filepath.Abs(found); err != nil {
				tb.Fatal(err)
			}
			return path
		}
	}
	const missing = "%s is neither in $" + assetsVariable + " nor on PATH; " +
		"conda-forge's etcd, kubernetes-server, kubernetes-client and kubernetes-helm packages have the programs"
	if os.Getenv(requireVariable) == "1" {
		tb.Fatalf(requireVariable+"=1, but "+missing, program)
	}
	tb.Skipf("skipped: "+missing, program)
	return ""
}
