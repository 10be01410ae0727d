package cloudprovider

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/syntax"
	"github.com/dovetail/dovetail/internal/textfile"
	"github.com/dovetail/dovetail/scheduling"
)

// The limits are some twenty times all of EC2 in one region. That on values bounds the memory that a dense file takes.
const (
	maxCatalogBytes  = 128 << 20
	maxCatalogValues = 4_000_000
)

// ReadCatalog reads a catalog file and validates it. The file is JSON of at most 128 MiB and four
// million values, in UTF-8 or UTF-16, and may be gzipped. An unknown field is skipped, unless it is in a
// commitment or looks like a misspelling. A file without a version is version 1, and a later version is refused.
// Every error but a failure of r is a *[scheduling.InputError].
func ReadCatalog(r io.Reader) (Catalog, error) { return fault.Read(r, readCatalog) }

func readCatalog(r io.Reader) (Catalog, error) {
	data, _, err := textfile.Read(r, maxCatalogBytes)
	if err != nil {
		return Catalog{}, err
	}
	if bytes.Count(data, []byte(",")) > maxCatalogValues {
		return Catalog{}, fmt.Errorf("the file holds more than the limit of %d values", maxCatalogValues)
	}
	var file struct {
		Version       *count                       `json:"version"`
		Estimated     bool                         `json:"estimated"`
		Caveats       []string                     `json:"caveats"`
		InstanceTypes []json.RawMessage            `json:"instanceTypes"`
		ByPool        map[string][]json.RawMessage `json:"byPool"`
		Commitments   []json.RawMessage            `json:"commitments"`
	}
	err = json.Unmarshal(data, &file)
	// The version comes first, as a newer format may well not decode.
	switch {
	case file.Version != nil && *file.Version > catalogVersion:
		return Catalog{}, fault.Atf("version", "the catalog has format version %d, and this release reads up to %d: upgrade Dovetail",
			*file.Version, catalogVersion)
	case err != nil:
		return Catalog{}, textfile.ExplainJSON(err, data)
	case file.Version != nil && *file.Version < 1:
		return Catalog{}, fault.Atf("version", "%d is less than 1", *file.Version)
	case len(file.InstanceTypes) == 0 && len(file.ByPool) == 0:
		return Catalog{}, fault.Atf("instanceTypes", "the catalog lists no instance types")
	}

	catalog := Catalog{Estimated: file.Estimated}
	if len(file.Caveats) > 0 {
		catalog.Caveats = file.Caveats
	}
	if catalog.InstanceTypes, err = readTypes(file.InstanceTypes); err != nil {
		return Catalog{}, err
	}
	if len(file.ByPool) > 0 {
		catalog.ByPool = make(map[string][]InstanceType, len(file.ByPool))
	}
	for _, pool := range slices.Sorted(maps.Keys(file.ByPool)) {
		if catalog.ByPool[pool], err = readTypes(file.ByPool[pool]); err != nil {
			return Catalog{}, fmt.Errorf("pool %q: %w", pool, err)
		}
	}
	if catalog.Commitments, err = readCommitments(file.Commitments, data); err != nil {
		return Catalog{}, err
	}
	if err := catalog.Validate(); err != nil {
		return Catalog{}, err
	}
	return catalog, nil
}

func readTypes(items []json.RawMessage) ([]InstanceType, error) {
	var types []InstanceType
	for i, item := range items {
		t, err := readType(item)
		if err != nil {
			return nil, typeList.blame(i, t.Name, err)
		}
		types = append(types, t)
	}
	return types, nil
}

// readType returns at least the type's name, if it has one.
func readType(data []byte) (InstanceType, error) {
	var in typeJSON
	err := decodeType(data, &in)
	t := InstanceType{Name: strings.TrimSpace(in.Name), Labels: convertLabels[string](in.Labels), VolumeLimits: convertCounts[int](in.VolumeLimits)}
	switch {
	case err != nil:
		return t, textfile.ExplainJSON(err, data)
	case in.Name == "" && in.Allocatable == nil:
		return t, errors.New("has no name and no allocatable: is this a Dovetail catalog?")
	case in.Offerings == nil:
		return t, fault.Atf("offerings", "is missing")
	}
	if t.Capacity, err = readResources(in.Capacity); err != nil {
		return t, fault.Under("capacity", err)
	}
	if t.Allocatable, err = readResources(in.Allocatable); err != nil {
		return t, fault.Under("allocatable", err)
	}
	for i := range in.Offerings {
		offering, err := readOffering(&in.Offerings[i])
		if err != nil {
			return t, fault.Under(fmt.Sprintf("offerings[%d]", i), err)
		}
		t.Offerings = append(t.Offerings, offering)
	}
	return t, nil
}

func decodeType(data []byte, into *typeJSON) error {
	strict := json.NewDecoder(bytes.NewReader(data))
	if strict.DisallowUnknownFields(); strict.Decode(into) == nil {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return err
	}
	var typeFields map[string]json.RawMessage
	var nested struct{ Offerings []map[string]json.RawMessage }
	if err := errors.Join(json.Unmarshal(data, &typeFields), json.Unmarshal(data, &nested)); err != nil {
		return err
	}
	for i, fields := range nested.Offerings {
		if err := refuseTypos(fields, "zone", "capacityType", "available", "labels"); err != nil {
			return fault.Under(fmt.Sprintf("offerings[%d]", i), err)
		}
	}
	return refuseTypos(typeFields, "labels", "capacity", "volumeLimits")
}

// refuseTypos keeps a misspelt field from being skipped, which would leave it at its default.
func refuseTypos(fields map[string]json.RawMessage, optional ...string) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, known := range optional {
			if fields[known] == nil && !strings.EqualFold(name, known) && syntax.OneSlipApart(strings.ToLower(name), strings.ToLower(known)) {
				return fault.Atf(name, "is unknown: is %q meant?", known)
			}
		}
	}
	return nil
}

func readResources(quantities map[scheduling.ResourceName]scalar) (scheduling.Resources, error) {
	var resources scheduling.Resources
	if len(quantities) > 0 {
		resources = make(scheduling.Resources, len(quantities))
	}
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		amount, err := scheduling.ParseAmount(name, string(quantities[name]))
		if err != nil {
			return nil, fault.Atf(string(name), "%w", err)
		}
		resources[name] = amount
	}
	return resources, nil
}

func readOffering(in *offeringJSON) (Offering, error) {
	o := Offering{
		Zone:          strings.TrimSpace(in.Zone),
		CapacityType:  in.CapacityType,
		Unavailable:   in.Available != nil && !*in.Available,
		ReservationID: in.ReservationID,
		Labels:        convertLabels[string](in.Labels),
	}
	o.CapacityType = o.capacityType()
	if in.Remaining != nil {
		o.Remaining = int(*in.Remaining)
	} else if o.CapacityType == Reserved {
		return o, fault.Atf("remaining", "is missing from a reserved offering")
	}
	if in.Price == nil || string(in.Price) == "null" {
		return o, fault.Atf("price", "is missing")
	}
	var text scalar
	err := text.UnmarshalJSON(in.Price)
	if err == nil {
		o.Price, err = strconv.ParseFloat(string(text), 64)
	}
	if err != nil {
		return o, fault.Atf("price", "%.40s is not a number", in.Price)
	}
	return o, nil
}
