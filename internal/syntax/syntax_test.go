package syntax_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dovetail/dovetail/internal/syntax"
)

func FuzzLabelsAgreeWithKubernetes(f *testing.F) {
	for _, seed := range []string{
		"", "a", "A_b.c-d", "-a", "a.", "a b", "é", "a\n", "example.com/a", "Example.com/a", "/a", "a/", "a/b/c", "a..b/c",
		strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a", 253) + "/a", strings.Repeat("a", 254) + "/a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assert.Equal(t, len(validation.IsQualifiedName(text)) == 0, syntax.LabelKey(text) == nil, "as a key")
		assert.Equal(t, len(validation.IsValidLabelValue(text)) == 0, syntax.LabelValue(text) == nil, "as a value")
	})
}

func TestOneSlipApart(t *testing.T) {
	for word, want := range map[string]bool{"zne": true, "zonne": true, "zome": true, "znoe": true, "node": false, "zo": false, "zoneid": false} {
		assert.Equal(t, want, syntax.OneSlipApart(word, "zone"), word)
	}
}
