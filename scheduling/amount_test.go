package scheduling_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

func TestParseAmount(t *testing.T) {
	for name, cases := range map[scheduling.ResourceName]map[string]int64{
		scheduling.CPU: {"2": 2000, "250m": 250, "0.1": 100, ".5": 500, "1.": 1000, "+1": 1000, "-0": 0, "1n": 1, "1500u": 2, "1e3": 1e6, "1Ki": 1024e3},
		scheduling.Memory: {
			"1.5Gi": 3 << 29, "1G": 1e9, "129e6": 129e6, "1E3": 1000, "1500m": 2, "0.1Ki": 103, "1Pi": scheduling.MaxAmount,
			"1e-99999999999": 1, "0e99999999999": 0, "0." + strings.Repeat("0", 5000) + "1Ei": 1,
		},
	} {
		for quantity, want := range cases {
			got, err := scheduling.ParseAmount(name, quantity)
			require.NoError(t, err)
			assert.Equal(t, want, got, "%s %.20s", name, quantity)
		}
	}
}

func TestParseAmountRefuses(t *testing.T) {
	for _, quantity := range []string{"", ".", "Gi", "1 Gi", "1GB", "1gi", "1K", "1ki", "1,5", "1e", "1e1.5", "1_", "1e1_0", "0x10", "--1", "NaN"} {
		_, err := scheduling.ParseAmount(scheduling.Memory, quantity)
		assert.ErrorContains(t, err, "is not a quantity", quantity)
	}
	_, err := scheduling.ParseAmount(scheduling.CPU, "-1n")
	assert.EqualError(t, err, `"-1n" is negative`)

	for _, quantity := range []string{"1125899906842625", "9223372036854775807", "9223372036854775808", "18446744073709551617", "8Ei", "16Ei", "0.9Ei", "1e99999999999"} {
		got, err := scheduling.ParseAmount(scheduling.Memory, quantity)
		assert.ErrorIs(t, err, strconv.ErrRange, quantity)
		assert.ErrorContains(t, err, "is above 1Pi")
		assert.EqualValues(t, scheduling.MaxAmount, got)
	}
}

var (
	// Kubernetes takes minutes over a long exponent, and reads 0 where there is no digit, as in "Gi".
	longExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)
	hasDigit     = regexp.MustCompile(`^[+-]?\.?\d`)
)

func agreesWithKubernetes(t require.TestingT, quantity string) {
	for name, scale := range map[scheduling.ResourceName]resource.Scale{scheduling.CPU: resource.Milli, scheduling.Memory: 0} {
		got, err := scheduling.ParseAmount(name, quantity)
		require.True(t, got >= 0 && got <= scheduling.MaxAmount)
		if longExponent.MatchString(quantity) || !hasDigit.MatchString(quantity) {
			continue
		}
		want, wantErr := resource.ParseQuantity(quantity)
		if wantErr != nil || want.Sign() < 0 || want.Cmp(*resource.NewScaledQuantity(scheduling.MaxAmount, scale)) > 0 {
			require.Error(t, err, quantity)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, want.ScaledValue(scale), got, "%s %s", name, quantity)
	}
}

func TestParseAmountAgreesWithKubernetes(t *testing.T) {
	quantities := rapid.StringMatching(`[+-]?\d{1,17}(\.\d{0,12})?([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d{1,2})?`)
	rapid.Check(t, func(t *rapid.T) { agreesWithKubernetes(t, quantities.Draw(t, "quantity")) })
}

func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"250m", "1.5Gi", "1e3", "-0.0", "9223372036854775807", "0.000000001Ei", "1e-2147483649"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, quantity string) { agreesWithKubernetes(t, quantity) })
}

func TestFormatAmountReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]scheduling.ResourceName{scheduling.CPU, scheduling.Memory, scheduling.Pods, "hugepages-2Mi"}).Draw(t, "name")
		unit := rapid.SampledFrom([]int64{1, 1000, 1024, 1e6, scheduling.MiB, 1e15, scheduling.MaxAmount}).Draw(t, "unit")
		amount := unit * rapid.Int64Range(0, scheduling.MaxAmount/unit).Draw(t, "count")
		got, err := scheduling.ParseAmount(name, scheduling.FormatAmount(name, amount))
		require.NoError(t, err)
		require.Equal(t, amount, got)
	})
}
