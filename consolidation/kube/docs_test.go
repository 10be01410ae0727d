package kube_test

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/manifest"
)

func jsonNames(t reflect.Type) []string {
	if t.Kind() == reflect.Slice {
		return jsonNames(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return lo.FlatMap(reflect.VisibleFields(t), func(f reflect.StructField, _ int) []string {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "-" && f.IsExported() {
			return append(jsonNames(f.Type), name)
		}
		return nil
	})
}

func TestTheFormatsPageIsUpToDate(t *testing.T) {
	page := string(lo.Must(os.ReadFile("../../docs/formats.md")))
	assert.Contains(t, page, manifest.DumpCommand)

	names := append(jsonNames(reflect.TypeFor[consolidation.Plan]()), jsonNames(reflect.TypeFor[consolidation.Simulation]())...)
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(lo.Must(os.ReadFile("../kept.go"))), -1)
	require.NotEmpty(t, codes)
	for _, code := range codes {
		names = append(names, code[1])
	}
	assert.Empty(t, lo.Reject(names, func(name string, _ int) bool { return strings.Contains(page, "`"+name+"`") }), "not documented")

	samples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(page, -1)
	require.Len(t, samples, 2)
	for i, into := range []any{&consolidation.Plan{}, &consolidation.Simulation{}} {
		require.NoError(t, json.Unmarshal([]byte(samples[i][1]), into))
		assert.JSONEq(t, samples[i][1], toJSON(into))
	}
}
