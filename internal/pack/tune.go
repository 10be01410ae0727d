package pack

import (
	"os"
	"strconv"
)

func tune(name string, v float64) float64 {
	if f, err := strconv.ParseFloat(os.Getenv(name), 64); err == nil {
		return f
	}
	return v
}

// Tune is temporary.
func Tune(name string, v float64) float64 { return tune(name, v) }
