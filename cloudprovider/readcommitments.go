package cloudprovider

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/textfile"
)

// readCommitments makes sure, if there are no items, that the file does not have them under a misspelt name.
func readCommitments(items []json.RawMessage, file []byte) ([]Commitment, error) {
	if len(items) == 0 {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(file, &fields); err != nil {
			return nil, err
		}
		return nil, refuseTypos(fields, commitmentList.field)
	}
	commitments := make([]Commitment, len(items))
	for i, item := range items {
		var err error
		if commitments[i], err = readCommitment(item); err != nil {
			return nil, commitmentList.blame(i, commitments[i].Name, err)
		}
	}
	return commitments, nil
}

// readCommitment returns at least the name, if there is one.
// It skips no field, since one that was meant to narrow the scope would leave it wide.
func readCommitment(data []byte) (Commitment, error) {
	var in commitmentJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&in)
	trim := strings.TrimSpace
	m := Commitment{
		Name: trim(in.Name), Hourly: in.Hourly, Count: in.Count, Resource: in.Resource, Price: in.Price, Rate: in.Rate,
		InstanceType: trim(in.InstanceType), Family: trim(in.Family), Region: trim(in.Region), Zone: trim(in.Zone),
	}
	if err != nil {
		if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown { // this error has no type
			return m, fault.Atf(strings.Trim(field, `"`), "is unknown")
		}
		return m, textfile.ExplainJSON(err, data)
	}
	if len(in.Rates) > 0 {
		m.Rates = in.Rates
	}
	if in.Until != "" {
		if m.Until, err = time.Parse(time.RFC3339, in.Until); err != nil {
			return m, fault.Atf("until", "%.40q is not a time, such as 2027-06-01T00:00:00Z", in.Until)
		}
		m.Until = m.Until.UTC()
	}
	return m, nil
}
