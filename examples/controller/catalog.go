package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/consolidation"
)

// catalogFile keeps the last catalog that could be read, so that a bad edit stops plans and not the drains under way.
type catalogFile struct {
	path string
	last atomic.Pointer[cloudprovider.Catalog]
}

// reload is the place to ask a cloud's own API for types and prices.
func (f *catalogFile) reload() error {
	if f.path == "" {
		return nil
	}
	content, err := os.ReadFile(filepath.Clean(f.path))
	if err != nil {
		return fmt.Errorf("--catalog: %w", err)
	}
	catalog, err := cloudprovider.ReadCatalog(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("--catalog %s: %w", f.path, err)
	}
	f.last.Store(&catalog)
	return nil
}

func (f *catalogFile) forCluster(cluster consolidation.Cluster) cloudprovider.Catalog {
	if catalog := f.last.Load(); catalog != nil {
		return *catalog
	}
	return estimate.Catalog(cluster.Nodes, cluster.NodePools)
}
