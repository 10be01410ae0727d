package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/scheduling"
)

// subject says where a cluster comes from: a generator, or else files.
type subject struct {
	Shape synth.Shape
	Nodes int

	Snapshot string
	Catalog  string
	Now      time.Time

	Seed       uint64
	SpotToSpot bool
	// Span, unless it is 0, is for how long its load changes.
	Span time.Duration
}

// description is a cluster before any planner has run.
type description struct {
	Name string `json:"name"`
	// Fingerprint covers all that Karpenter's result depends on.
	Fingerprint string  `json:"fingerprint"`
	Pods        int     `json:"pods"`
	MovablePods int     `json:"movablePods"`
	Cost        float64 `json:"cost"`
}

func (s subject) name() string {
	if s.Snapshot == "" {
		return fmt.Sprintf("%s-%d", s.Shape, s.Nodes)
	}
	name := strings.TrimSuffix(filepath.Base(s.Snapshot), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func (s subject) load() (consolidation.Cluster, []kube.Warning, error) {
	if s.Snapshot == "" {
		cluster, err := synth.Generate(s.Shape, s.Nodes, s.Seed)
		return cluster, nil, err
	}
	var reader kube.Reader
	if err := reader.ReadPath(s.Snapshot); err != nil {
		return consolidation.Cluster{}, nil, err
	}
	cluster, warnings, err := reader.Cluster()
	if err != nil {
		return consolidation.Cluster{}, nil, fmt.Errorf("%s: %w", s.Snapshot, err)
	}
	cluster.Now = s.Now
	cluster.Catalog, err = readCatalog(s.Catalog)
	return cluster, warnings, err
}

func readCatalog(path string) (cloudprovider.Catalog, error) {
	file, err := os.Open(path)
	if err != nil {
		return cloudprovider.Catalog{}, err
	}
	defer file.Close()
	catalog, err := cloudprovider.ReadCatalog(file)
	if err != nil {
		return cloudprovider.Catalog{}, fmt.Errorf("%s: %w", path, err)
	}
	return catalog, nil
}

func (s subject) describe(cluster consolidation.Cluster) (description, error) {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	if err := errors.Join(encoder.Encode(cluster), encoder.Encode(s.SpotToSpot), encoder.Encode(s.Span)); err != nil {
		return description{}, err
	}
	return description{
		Name:        s.name(),
		Fingerprint: hex.EncodeToString(hash.Sum(nil)),
		Pods:        len(cluster.Pods),
		MovablePods: lo.CountBy(cluster.Pods, func(p scheduling.Pod) bool { return p.NeedsHome() }),
		Cost:        lo.Sum(lo.Values(cluster.NodePrices())),
	}, nil
}
