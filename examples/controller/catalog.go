package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/consolidation"
)

// loadCatalog is the place to ask a cloud's own API for types and prices.
func loadCatalog(path string, cluster consolidation.Cluster) (cloudprovider.Catalog, error) {
	if path == "" {
		return estimate.Catalog(cluster.Nodes, cluster.NodePools), nil
	}
	content, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return cloudprovider.Catalog{}, fmt.Errorf("--catalog: %w", err)
	}
	catalog, err := cloudprovider.ReadCatalog(bytes.NewReader(content))
	if err != nil {
		return cloudprovider.Catalog{}, fmt.Errorf("--catalog %s: %w", path, err)
	}
	return catalog, nil
}

// withoutFailedLaunches marks as unavailable, for their pool, the offerings that
// the record's failed launches chose from, so that the next plan tries something else.
func withoutFailedLaunches(catalog cloudprovider.Catalog, r *record) cloudprovider.Catalog {
	for _, replacement := range r.Command.Replacements {
		if slices.Contains(r.FailedLaunches, replacement.Name) {
			catalog.ByPool = lo.Assign(catalog.ByPool, map[string][]cloudprovider.InstanceType{
				replacement.NodePool: withoutOfferingsOf(replacement, catalog.For(replacement.NodePool)),
			})
		}
	}
	return catalog
}

func withoutOfferingsOf(r consolidation.Replacement, types []cloudprovider.InstanceType) []cloudprovider.InstanceType {
	types = slices.Clone(types)
	for i := range types {
		if !slices.Contains(r.InstanceTypes, types[i].Name) {
			continue
		}
		types[i].Offerings = lo.Map(types[i].Offerings, func(o cloudprovider.Offering, _ int) cloudprovider.Offering {
			capacityType := lo.CoalesceOrEmpty(o.CapacityType, cloudprovider.OnDemand)
			o.Unavailable = o.Unavailable || slices.Contains(r.Zones, o.Zone) && slices.Contains(r.CapacityTypes, capacityType)
			return o
		})
	}
	return types
}
