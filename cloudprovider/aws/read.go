package aws

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/textfile"
)

// The price list of one region, for all operating systems, is some hundred MiB, and its longest entry some ten KiB.
const (
	maxFileBytes  = 2 << 30
	maxEntryBytes = 1 << 20
)

const (
	describeTypes      = "aws ec2 describe-instance-types"
	getProducts        = "aws pricing get-products"
	describeSpotPrices = "aws ec2 describe-spot-price-history"
)

// A list is the field that holds a command's results.
type list struct {
	command string
	add     func(im *Importer, entry []byte) error
}

var lists = map[string]list{
	"InstanceTypes":         {describeTypes, (*Importer).addType},
	"PriceList":             {getProducts, (*Importer).addProduct},
	"SpotPriceHistory":      {describeSpotPrices, (*Importer).addSpotPrice},
	"InstanceTypeOfferings": {"aws ec2 describe-instance-type-offerings", (*Importer).addOffering},
	"AvailabilityZones":     {"aws ec2 describe-availability-zones", (*Importer).addZone},
}

var errNotOutput = fmt.Errorf("not the JSON of `%s`, `%s` or `%s`: run the command with --output json and without --query",
	describeTypes, getProducts, describeSpotPrices)

// Read takes in the JSON output of one or more of these commands, which it tells apart by their content:
//
//	aws ec2 describe-instance-types
//	aws pricing get-products --service-code AmazonEC2
//	aws ec2 describe-spot-price-history
//	aws ec2 describe-instance-type-offerings --location-type availability-zone
//	aws ec2 describe-availability-zones
//
// The text is UTF-8 or UTF-16, may be gzipped, and is streamed: up to 2 GiB, and 1 MiB for an entry.
// After an error, the Importer may hold a part of it. Every error but a failure of r is a *scheduling.InputError.
func (im *Importer) Read(r io.Reader) error { return fault.Reading("", r, im.read) }

func (im *Importer) read(r io.Reader) error {
	text, err := textfile.Open(r, maxFileBytes)
	if err != nil {
		return err
	}
	if im.types == nil {
		im.types, im.zoneIDs = map[string]*typeInfo{}, map[string]string{}
		im.onDemand, im.spot, im.offered = map[placed]onDemandPrice{}, map[placed]spotPrice{}, map[placed]bool{}
	}
	s := &stream{text: text}
	s.Decoder = json.NewDecoder(s)
	for first := true; ; first = false {
		switch token, err := s.Token(); {
		case errors.Is(err, io.EOF) && first:
			return textfile.ErrEmpty
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.As(err, new(*json.SyntaxError)):
			return explain(err)
		case token != json.Delim('{'):
			return errNotOutput
		}
		if err := im.readOutput(s); err != nil {
			return err
		}
	}
}

// stream is a decoder that never holds more than an entry.
type stream struct {
	*json.Decoder
	text       io.Reader
	read, mark int64 // mark is where the last entry ended
}

func (s *stream) Read(p []byte) (int, error) {
	if s.read-s.mark > maxEntryBytes {
		return 0, fmt.Errorf("an entry is longer than the limit of %d MiB", maxEntryBytes>>20)
	}
	n, err := s.text.Read(p)
	s.read += int64(n)
	return n, err
}

// readOutput reads the rest of the object that one command printed.
func (im *Importer) readOutput(s *stream) error {
	command, more := "", false
	for s.More() {
		token, err := s.Token()
		if err != nil {
			return explain(err)
		}
		field, _ := token.(string)
		if l, ok := lists[field]; ok {
			command = l.command
			if err := im.readList(s, field, l); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := s.Decode(&value); err != nil {
			return explain(err)
		}
		more = more || field == "NextToken" && string(value) != "null" && string(value) != `""`
	}
	if _, err := s.Token(); err != nil {
		return explain(err)
	}
	if command == "" {
		return errNotOutput
	}
	if more {
		im.partial = append(im.partial, command)
	}
	return nil
}

func (im *Importer) readList(s *stream, field string, l list) error {
	if token, err := s.Token(); err != nil {
		return explain(err)
	} else if token != json.Delim('[') {
		return fault.Atf(field, "is not a list")
	}
	var entry json.RawMessage
	for i := 0; s.More(); i++ {
		err := s.Decode(&entry)
		if err == nil {
			err = l.add(im, entry)
		}
		if err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, explain(err))
		}
		s.mark = s.InputOffset()
	}
	_, err := s.Token()
	return explain(err)
}

// explain is for the inside of a value, where the text must not end.
func explain(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return textfile.ExplainJSON(err, nil)
}

// inType returns a fault in a field of an entry about an instance type.
func inType(name, field, format string, args ...any) error {
	return fault.Of(fault.KindType, name, fmt.Errorf("%s: %w", name, fault.Atf(field, format, args...)))
}
