package plantest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/manifest"
)

// report describes the failure, and saves its files.
func (f *failure) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "invariant %q is broken on %#v:\n%v\n", f.invariant.Name, drawnCluster{f.Cluster}, f.err)
	for i := range f.Cluster.InFlight {
		fmt.Fprintf(&text, "\nin flight: %s", describe(&f.Cluster.InFlight[i]))
	}
	for i := range f.Plan.Commands {
		fmt.Fprintf(&text, "\ncommand %d: %s", i+1, describe(&f.Plan.Commands[i]))
	}
	var cluster, catalog bytes.Buffer
	if err := errors.Join(manifest.Write(&cluster, f.Cluster), cloudprovider.WriteCatalog(&catalog, f.Cluster.Catalog)); err != nil {
		fmt.Fprintf(&text, "\nThe cluster cannot be written as files (%v), so here is its value:\n%+v\n", err, f.Cluster)
		return text.String()
	}
	if folder, err := save(cluster.Bytes(), catalog.Bytes()); err != nil {
		fmt.Fprintf(&text, "\nThe files below were not saved: %v\n", err)
	} else {
		fmt.Fprintf(&text, "\nThe files below are saved in %s\n", folder)
	}
	fmt.Fprintf(&text, "dovetail plan -f cluster.json --catalog catalog.json %s\n", flagsFor(f.Options, f.Cluster.Now))
	if missing := f.beyondFlags(); len(missing) > 0 {
		fmt.Fprintf(&text, "The test also sets %s.\n", strings.Join(missing, ", "))
	}
	fmt.Fprintf(&text, "\ncluster.json:\n%s\ncatalog.json:\n%s", &cluster, &catalog)
	return text.String()
}

func describe(cmd *consolidation.Command) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s on %v\n", cmd.Method, cmd.Nodes)
	for _, r := range cmd.Replacements {
		fmt.Fprintf(&text, "  launch %s as %v %v in %v\n", r.Name, r.CapacityTypes, r.InstanceTypes, r.Zones)
	}
	for _, move := range cmd.Moves {
		fmt.Fprintf(&text, "  move %s to %s\n", move.Pod, move.To)
	}
	return text.String()
}

// save does not use the test's own temporary folder, which is gone by the time anybody reads the report.
func save(cluster, catalog []byte) (string, error) {
	folder, err := os.MkdirTemp("", "plantest-")
	if err != nil {
		return "", err
	}
	return folder, errors.Join(
		os.WriteFile(filepath.Join(folder, "cluster.json"), cluster, 0o600),
		os.WriteFile(filepath.Join(folder, "catalog.json"), catalog, 0o600),
	)
}

// flagsFor returns the command line's form of the clock and the options.
func flagsFor(o consolidation.Options, now time.Time) string {
	flags := []string{"--now=" + now.Format(time.RFC3339)}
	for name, value := range map[string]any{
		"seed": o.Seed, "effort": o.Effort, "spot-to-spot": o.SpotToSpot, "min-spot-types": o.MinSpotTypes,
		"placement": o.Placement, "scoring": o.Scoring, "preferences": o.Preferences,
		"forbid-outages": o.ForbidOutages, "evict-unsafe-pods": o.EvictUnsafePods, "delete-only": o.DeleteOnly, "eviction-cap": o.EvictionCap,
		"min-savings": o.Brakes.MinSavings, "min-savings-percent": o.Brakes.MinSavingsPercent, "eviction-price": o.Brakes.EvictionPrice,
		"max-nodes-per-command": o.Brakes.MaxNodes, "max-replacements-per-command": o.Brakes.MaxReplacements,
		"min-node-age": o.Brakes.MinNodeAge, "headroom-percent": o.Brakes.HeadroomPercent, "node-surcharge": o.Brakes.NodeSurcharge,
	} {
		if v := reflect.ValueOf(value); !v.IsZero() {
			flags = append(flags, fmt.Sprintf("--%s=%v", name, reflect.Indirect(v)))
		}
	}
	return setOf(flags)
}

// beyondFlags names what the case has that files and flags cannot express.
func (f *failure) beyondFlags() []string {
	return slices.Sorted(maps.Keys(lo.PickByValues(map[string]bool{
		"Options.Search":      f.Options.Search != nil,
		"Options.Ranker":      f.Options.Ranker != nil,
		"Options.Policy":      f.Options.Policy != nil,
		"Options.Policies":    len(f.Options.Policies) > 0,
		"Options.Constraints": len(f.Options.Constraints) > 0,
		"Cluster.InFlight":    len(f.Cluster.InFlight) > 0,
	}, []bool{true})))
}
