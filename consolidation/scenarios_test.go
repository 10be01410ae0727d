package consolidation_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/scenario"
)

// Package scenario describes the files.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("testdata", "scenarios", "*.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			file, err := scenario.Read(path)
			require.NoError(t, err)
			for _, s := range file.Scenarios {
				t.Run(s.Name, func(t *testing.T) {
					got, err := s.Play(t.Context())
					require.NoError(t, err)
					if *update {
						s.Want = got
					}
					assert.Equal(t, s.Want, got, "%s: if the change is meant, run with -update", s.Position)
				})
			}
			if *update {
				require.NoError(t, file.Write())
			}
		})
	}
}
