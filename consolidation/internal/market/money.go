package market

import (
	"math"
	"strconv"

	"github.com/dovetail/dovetail/cloudprovider"
)

// Money is a price per hour in billionths, so that equal sums are equal.
type Money int64

const (
	moneyUnit = 1e9
	// AnyPrice is a ceiling that no offering reaches.
	AnyPrice Money = math.MaxInt64 / 4
)

func ToMoney(price float64) Money { return Money(math.Round(min(price*moneyUnit, float64(AnyPrice)))) }

func (m Money) Float() float64 { return float64(m) / moneyUnit }

func (m Money) Times(factor float64) Money { return ToMoney(m.Float() * factor) }

func (m Money) String() string {
	return strconv.FormatFloat(math.Round(m.Float()*1e6)/1e6, 'f', -1, 64) + "/h"
}

// Reservation is capacity that is paid for already. All pools draw on the same.
type Reservation struct{ id, instanceType, zone string }

// ReservationOf returns the one that an offering, which may be nil, draws on.
func ReservationOf(t *cloudprovider.InstanceType, o *cloudprovider.Offering) (r Reservation, reserved bool) {
	if o == nil || o.CapacityType != cloudprovider.Reserved {
		return r, false
	}
	return Reservation{o.ReservationID, t.Name, o.Zone}, true
}
