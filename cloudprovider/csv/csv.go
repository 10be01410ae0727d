// Package csv builds a catalog from a table of machines and prices, for any cloud or a data centre.
package csv

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/internal/textfile"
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
// It needs the columns name, cpu, memory and price. It also knows zone, capacityType, spotPrice, available,
// reservationID, remaining, region, arch, os, pods, gpu, disk, allocatableCPU, allocatableMemory,
// "label:KEY" and "resource:NAME", in any order and letter case, and skips others.
//
// Cells are separated by commas, semicolons, tabs or bars, and numbers may have a decimal comma. The
// text is UTF-8, UTF-16 or Windows-1252, may be gzipped, and holds at most 32 MiB and 500,000 offerings.
func Read(r io.Reader) (cloudprovider.Catalog, error) {
	data, err := textfile.Read(r, maxBytes)
	if err != nil {
		return cloudprovider.Catalog{}, err
	}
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

// table is a file whose header has been read.
type table struct {
	data      []byte
	separator rune
	*header
	numbers numberStyle
}

func newTable(data []byte) (*table, error) {
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	t := &table{data: data}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(line) > maxLineBytes {
			return nil, fmt.Errorf("line %d: is longer than the limit of %d KiB", number, maxLineBytes>>10)
		}
		if text := bytes.Trim(line, " \t\n,;|"); t.separator == 0 && len(text) > 0 && text[0] != '#' {
			t.separator = separatorOf(line)
		}
	}
	if t.separator == 0 {
		return nil, errors.New("the table has no header")
	}
	t.numbers.commaExpected = t.separator == ';'
	return t, nil
}

// separatorOf returns the separator that the header, or Excel's line "sep=;", has most of outside quotes.
func separatorOf(line []byte) rune {
	counts, quoted := map[rune]int{}, false
	for _, r := range string(line) {
		if r == '"' {
			quoted = !quoted
		} else if !quoted {
			counts[r]++
		}
	}
	return slices.MaxFunc([]rune(",;\t|"), func(a, b rune) int { return counts[a] - counts[b] })
}

// eachRow reads the header, and visits the rows after it that are not blank.
func (t *table) eachRow(visit func(*row) error) error {
	reader := csv.NewReader(bytes.NewReader(t.data))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = t.separator, '#', -1
	reader.TrimLeadingSpace = t.separator != '\t' // where it would swallow empty cells
	t.header = nil
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("not valid CSV: %w", err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		line, _ := reader.FieldPos(0)
		switch {
		case !slices.ContainsFunc(cells, filled), t.header == nil && strings.EqualFold(cells[0], "sep="):
		case t.header == nil:
			t.header, err = readHeader(cells)
		case len(cells) < t.width || slices.ContainsFunc(cells[t.width:], filled):
			err = fmt.Errorf("has %d cells, and the header has %d", len(cells), t.width)
		case !slices.Equal(cells[:t.width], t.titles): // as where two files were joined
			err = visit(&row{table: t, cells: cells, line: line})
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func filled(cell string) bool { return cell != "" }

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
