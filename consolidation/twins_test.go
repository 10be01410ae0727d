package consolidation_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// constantsOf returns the literals of a file's constants that have the type.
func constantsOf(t *testing.T, path, typeName string) (literals []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), filepath.FromSlash(path), nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if name, ok := spec.Type.(*ast.Ident); ok && name.Name == typeName {
				literals = append(literals, spec.Values[0].(*ast.BasicLit).Value)
			}
		}
	}
	require.NotEmpty(t, literals)
	return literals
}

func TestTheEngineHasTheSameCodesAndMethods(t *testing.T) {
	assert.ElementsMatch(t, constantsOf(t, "kept.go", "Code"), constantsOf(t, "internal/refusal/refusal.go", "Code"))
	const anyMethod = `""`
	assert.ElementsMatch(t, append(constantsOf(t, "plan.go", "Method"), anyMethod), constantsOf(t, "internal/snapshot/saved.go", "Method"))
}
