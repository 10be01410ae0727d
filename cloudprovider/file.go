package cloudprovider

import (
	"encoding/json"

	"github.com/dovetail/dovetail/scheduling"
)

// catalogVersion is the newest format of a catalog file.
const catalogVersion = 1

// typeJSON and offeringJSON are the file's form of InstanceType and Offering.
type typeJSON struct {
	Name         string                             `json:"name"`
	Labels       map[string]scalar                  `json:"labels,omitempty"`
	Capacity     map[scheduling.ResourceName]scalar `json:"capacity,omitempty"`
	Allocatable  map[scheduling.ResourceName]scalar `json:"allocatable"`
	VolumeLimits map[string]int                     `json:"volumeLimits,omitempty"`
	Offerings    []offeringJSON                     `json:"offerings"`
}

type offeringJSON struct {
	Zone          string            `json:"zone"`
	CapacityType  CapacityType      `json:"capacityType"`
	Price         json.RawMessage   `json:"price"`
	Available     *bool             `json:"available,omitempty"`
	ReservationID string            `json:"reservationID,omitempty"`
	Remaining     *int              `json:"remaining,omitempty"`
	Labels        map[string]scalar `json:"labels,omitempty"`
}

// scalar is a string whose quotes may be left off, as in "cpu": 2.
type scalar string

// UnmarshalJSON keeps a number or a boolean as it is written.
func (s *scalar) UnmarshalJSON(data []byte) error {
	if first := data[0]; first == '"' || first == '{' || first == '[' || first == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func convertLabels[To, From ~string](labels map[string]From) map[string]To {
	if len(labels) == 0 {
		return nil
	}
	converted := make(map[string]To, len(labels))
	for key, value := range labels {
		converted[key] = To(value)
	}
	return converted
}
