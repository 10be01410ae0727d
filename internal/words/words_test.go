package words_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/internal/words"
)

func TestOnlyOneIsSingular(t *testing.T) {
	assert.Equal(t, "0 pods", words.Plural(0, "pod"))
	assert.Equal(t, "1 pod", words.Plural(int32(1), "pod"))
	assert.Equal(t, "2 pods", words.Plural(uint8(2), "pod"))
}
