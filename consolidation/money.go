package consolidation

import (
	"math"
	"strconv"
)

// money is a price per hour in billionths, so that equal sums are equal.
type money int64

const (
	moneyUnit = 1e9
	// anyPrice is a ceiling that no offering reaches.
	anyPrice money = math.MaxInt64 / 4
)

func toMoney(price float64) money { return money(math.Round(min(price*moneyUnit, float64(anyPrice)))) }

func (m money) float() float64 { return float64(m) / moneyUnit }

func (m money) times(factor float64) money { return toMoney(m.float() * factor) }

func (m money) String() string {
	return strconv.FormatFloat(math.Round(m.float()*1e6)/1e6, 'f', -1, 64) + "/h"
}
