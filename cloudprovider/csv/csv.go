// Package csv builds a catalog from a table of machines and prices, for any cloud or a data centre.
package csv

import (
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/textfile"
)

// All of EC2 in one region takes 10,000 rows and under 1 MiB.
const (
	maxBytes     = 32 << 20
	maxLineBytes = 64 << 10
	maxOfferings = 500_000
)

// Read reads a table with a header and one row for each offering:
//
//	name,cpu,memory,zone,price
//	small,4,16Gi,rack-a,0.11
//
// Title lines above the header, comments that start with #, blank rows and a row of totals are skipped.
// It needs the columns name, cpu, memory and price. It also knows zone, capacityType, spotPrice, available,
// reservationID, remaining, region, arch, os, pods, gpu, disk, allocatableCPU, allocatableMemory,
// "label:KEY" and "resource:NAME", in any order and letter case, and skips others.
//
// Cells are separated by commas, semicolons, tabs or bars, and numbers may have a decimal comma. The
// text is UTF-8, UTF-16 or Windows-1252, may be gzipped, and holds at most 32 MiB and 500,000 offerings.
// Every error but a failure of r is a *scheduling.InputError, whose Field is a column as it is named above.
func Read(r io.Reader) (cloudprovider.Catalog, error) { return fault.Read(r, read) }

func read(r io.Reader) (cloudprovider.Catalog, error) {
	data, guessed, err := textfile.Read(r, maxBytes)
	if err != nil {
		return cloudprovider.Catalog{}, err
	}
	catalog, err := readTable(data)
	if err != nil && guessed {
		err = fmt.Errorf("%w; the file is not UTF-8 and was read as Windows-1252: if that is wrong, save it as UTF-8", err)
	}
	return catalog, err
}

func readTable(data []byte) (cloudprovider.Catalog, error) {
	t, err := newTable(data)
	if err != nil {
		return cloudprovider.Catalog{}, err
	}
	// The first pass learns how the file writes its numbers.
	if err := t.eachRow(func(r *row) error { r.noteNumbers(); return nil }); err != nil {
		return cloudprovider.Catalog{}, err
	}
	b := builder{types: map[string]firstSeen{}, offerings: map[offeringKey]int{}}
	if err := t.eachRow(b.add); err != nil {
		return cloudprovider.Catalog{}, err
	}
	if len(b.catalog.InstanceTypes) == 0 {
		return cloudprovider.Catalog{}, errors.New("the table has a header but no rows")
	}
	if err := b.catalog.Validate(); err != nil {
		return cloudprovider.Catalog{}, err
	}
	return b.catalog, nil
}

// builder gathers the rows of each type.
type builder struct {
	catalog   cloudprovider.Catalog
	types     map[string]firstSeen
	offerings map[offeringKey]int // to the line
}

type firstSeen struct{ index, line int }

type offeringKey struct {
	name, zone, reservation string
	capacityType            cloudprovider.CapacityType
}

func (b *builder) add(r *row) error {
	described := r.instanceType()
	offerings := r.offerings()
	if r.err != nil {
		return r.err
	}
	first, seen := b.types[described.Name]
	if !seen {
		first = firstSeen{len(b.catalog.InstanceTypes), r.line}
		b.types[described.Name], b.catalog.InstanceTypes = first, append(b.catalog.InstanceTypes, described)
	}
	t := &b.catalog.InstanceTypes[first.index]
	if !maps.Equal(t.Capacity, described.Capacity) || !maps.Equal(t.Allocatable, described.Allocatable) || !maps.Equal(t.Labels, described.Labels) {
		return fmt.Errorf("%q has other resources or labels than on line %d", t.Name, first.line)
	}
	for _, o := range offerings {
		key := offeringKey{t.Name, o.Zone, o.ReservationID, o.CapacityType}
		if line, seen := b.offerings[key]; seen {
			return fmt.Errorf("%q has a price for %s in zone %q on line %d already", t.Name, o.CapacityType, o.Zone, line)
		}
		if b.offerings[key] = r.line; len(b.offerings) > maxOfferings {
			return fmt.Errorf("the table has more than the limit of %d offerings", maxOfferings)
		}
	}
	t.Offerings = append(t.Offerings, offerings...)
	return nil
}
