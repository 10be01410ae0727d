package decode

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type inner struct {
	Count int32 `json:"count"`
	Flag  bool  `json:"flag"`
}

type outer struct {
	Name   string            `json:"name" decode:"unique"`
	Text   string            `json:"text"`
	Labels map[string]string `json:"labels" decode:"shared"`
	List   []inner           `json:"list"`
	Words  []string          `json:"words"`
	Inner  *inner            `json:"inner" decode:"shared"`
}

func decoded(t *testing.T, d *Decoder, text string) (outer, []Fault) {
	t.Helper()
	var value outer
	faults, err := d.Decode([]byte(text), &value)
	require.NoError(t, err)
	return value, faults
}

func TestDecodeAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Make[outer](), 1, 3).Draw(t, "values")
		var d Decoder
		for _, value := range rapid.SliceOf(rapid.SampledFrom(values)).Draw(t, "sequence") {
			text, err := json.MarshalIndent(value, "", " ")
			require.NoError(t, err)
			var want, got outer
			require.NoError(t, json.Unmarshal(text, &want))
			faults, err := d.Decode(text, &got)
			require.NoError(t, err)
			assert.Empty(t, faults)
			assert.Equal(t, want, got)
		}
	})
}

func TestScalarsConvert(t *testing.T) {
	got, faults := decoded(t, &Decoder{}, `{"name": 7, "text": 1.10, "labels": {"a": true, "b": null}, "list": [{"count": "3", "flag": "Yes"}, {"count": 2.0}]}`)
	assert.Empty(t, faults)
	assert.Equal(t, outer{Name: "7", Text: "1.10", Labels: map[string]string{"a": "true", "b": ""}, List: []inner{{3, true}, {2, false}}}, got)
}

func TestFaultsHavePathsAndAreFoundInEachObject(t *testing.T) {
	var d Decoder
	for range 2 {
		got, faults := decoded(t, &d, `{"labels": {"a": []}, "list": [{}, {"count": 3000000000, "flag": 2}], "words": "a", "inner": [], "text": "read"}`)
		assert.Equal(t, []Fault{
			{"labels.a", "must be a single value"},
			{"list[1].count", `"3000000000" is not a whole number of 32 bits`},
			{"list[1].flag", `"2" is not true or false`},
			{"words", "must be a list"},
			{"inner", "must be an object"},
		}, faults)
		assert.Equal(t, "read", got.Text)
	}
}

func TestStrictFindsUnknownFields(t *testing.T) {
	_, faults := decoded(t, &Decoder{Strict: true}, `{"list": [{"Count": 1}]}`)
	assert.Equal(t, []Fault{{"list[0].Count", UnknownField}}, faults)
}

func TestEqualTextIsShared(t *testing.T) {
	var d Decoder
	const text = `{"labels": {"a": "b"}, "inner": {}, "words": ["a"]}`
	first, _ := decoded(t, &d, text)
	next, _ := decoded(t, &d, text)
	decoded(t, &d, `{"labels": {}, "inner": {"count": 1}}`)
	later, _ := decoded(t, &d, text)
	assert.Same(t, &first.Words[0], &next.Words[0])
	assert.Same(t, first.Inner, later.Inner)
	assert.Equal(t, reflect.ValueOf(first.Labels).Pointer(), reflect.ValueOf(later.Labels).Pointer())
}

func TestCacheIsBounded(t *testing.T) {
	var d Decoder
	long := strings.Repeat("x", 1<<20)
	for i := range 2 * maxCacheBytes / len(long) {
		decoded(t, &d, fmt.Sprintf(`{"labels": {"%d": %q}}`, i, long))
	}
	held := d.schemas[reflect.TypeFor[outer]()].field([]byte("labels")).memory.all
	assert.LessOrEqual(t, len(held), maxCacheBytes/len(long))
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"name": "a\u00e9\n", "labels": {"a": 1}, "list": [{"count": -1, "flag": true}], "inner": null, "other": [1e3]}`)
	f.Add(`{"list": [{"count": 1},], "text": "a`)
	f.Fuzz(func(t *testing.T, text string) {
		var d Decoder
		var first, second outer
		faults, err := d.Decode([]byte(text), &first)
		if json.Valid([]byte(text)) {
			require.NoError(t, err)
		}
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(text[:d.in.at])), "took malformed JSON")
		again, err := d.Decode([]byte(text), &second)
		require.NoError(t, err)
		assert.Equal(t, faults, again)
		assert.Equal(t, first, second)
	})
}
