package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
)

// This file recognises the NodePools that a tool has yet to render or merge.

var templateExtensions = []string{".envsubst", ".gotmpl", ".j2", ".jinja", ".jinja2", ".template", ".tftpl", ".tmpl", ".tpl"}

var (
	ownKind      = regexp.MustCompile(`(?m)^kind: +\w`)
	ownSpec      = regexp.MustCompile(`(?m)^(spec|metadata):|"spec"`)
	poolKind     = regexp.MustCompile(kindKey + `(?i:NodePool)(List)?\b`)
	versionValue = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?([-.\w]*)`)
	embeddedPool = regexp.MustCompile(`apiVersion: ["']?karpenter\.sh/\S+\s+kind: ["']?NodePool\S?\s+(metadata|spec):`)

	// directive is, outside a comment, the syntax of Go's and Jinja's templates, Terraform, the shell or ERB.
	directive = regexp.MustCompile(`(?m)^[^#\n]*(\{[{%]|%\{|\$[{(]|<%)`)
	// yttDirective hides in a comment, so such a template is valid YAML.
	yttDirective = regexp.MustCompile(`(^|\s)#@( |[a-z]+/)`)
	// placeholder is what a value can hold of those, or what is left for sed or a person to fill in.
	placeholder = regexp.MustCompile(`\{[{%]|%\{|\$[{(A-Za-z_]|<[^<>]+>|__[A-Z]\w*__`)
	patchName   = regexp.MustCompile(`(?i)(^|[^a-z])patch(es)?([^a-z]|$)`)
)

// namesPool reports whether a document that cannot be read was meant to be a NodePool of Karpenter's.
func (d document) namesPool() bool {
	var group string
	if match := versionValue.FindSubmatch(d.text); match != nil {
		group = string(match[1])
	}
	return poolKind.Match(d.text) && meansNodePool(typeMeta{group, kindNodePool}) || group == karpenterGroup && !ownKind.Match(d.text) && ownSpec.Match(d.text)
}

// embedsPool reports whether there is a NodePool within something else, such as a chart's values or a playbook.
func (d document) embedsPool() bool { return embeddedPool.Match(d.text) }

// isTemplate is for a document with a NodePool, and is given what came of reading it.
func (d document) isTemplate(pools []SourcedNodePool, readErr error) bool {
	switch {
	case slices.Contains(templateExtensions, extensionOf(d.file)), yttDirective.Match(d.text):
		return true
	case readErr != nil:
		return directive.Match(d.text)
	}
	return len(pools) == 0
}

func withPlaceholders(pool SourcedNodePool, _ int) SourcedNodePool {
	object, _ := pool.object() // the check names the fault
	pool.placeholders = placeholdersIn("", object)
	return pool
}

// placeholdersIn leaves out annotations and the status, where any text is valid.
func placeholdersIn(path string, value any) (paths []string) {
	switch value := value.(type) {
	case string:
		return lo.Ternary(placeholder.MatchString(value), []string{path}, nil)
	case []any:
		for i, item := range value {
			paths = append(paths, placeholdersIn(fmt.Sprint(path, i, "."), item)...)
		}
	case fields:
		for key, item := range lo.OmitByKeys(value, []string{"annotations", "status"}) {
			paths = slices.Concat(paths, placeholdersIn(path, key), placeholdersIn(path+key+".", item))
		}
	}
	return paths
}

var toDots = strings.NewReplacer("[", ".", "]", "")

// restsOnPlaceholder reports whether a finding is about a value that is yet to be filled in, or about a field that holds one.
func (p SourcedNodePool) restsOnPlaceholder(f consolidation.Finding) bool {
	path := strings.TrimPrefix(toDots.Replace(f.Path)+".", ".")
	return slices.ContainsFunc(p.placeholders, func(other string) bool { return strings.HasPrefix(other, path) || strings.HasPrefix(path, other) })
}

// looksLikePatch is for one whose kustomization is elsewhere: it has a merge directive, or is only a part of a pool and called a patch.
func looksLikePatch(pool SourcedNodePool) bool {
	object, _ := pool.object()
	spec, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template", "spec")
	present, _ := spec.(fields)
	isPart := present["nodeClassRef"] == nil || present["requirements"] == nil
	return bytes.Contains(pool.Manifest, []byte(`"$patch":`)) ||
		isPart && (patchName.MatchString(filepath.Base(pool.File)) || patchName.MatchString(filepath.Base(filepath.Dir(pool.File))))
}

func isKustomization(file string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "kustomization"}, strings.ToLower(filepath.Base(file)))
}

// kustomizePatches returns the files that a folder's kustomizations name as patches.
func kustomizePatches(folder string) (map[string]bool, error) {
	patches := map[string]bool{}
	err := walkFiles(folder, []string{".yaml", ".yml", ""}, func(file string) error {
		if isKustomization(file) {
			for _, path := range patchesOf(file) {
				patches[filepath.Join(filepath.Dir(file), path)] = true
			}
		}
		return nil
	})
	return patches, err
}

// patchesOf reads what it can: the faults of a kustomization are for kustomize to name.
func patchesOf(file string) []string {
	var kustomization struct{ Patches, PatchesStrategicMerge, PatchesJSON6902 []any }
	_ = withRegularFile(file, func(in io.Reader) error {
		return stream.Split(in, func(piece stream.Piece) error { return json.Unmarshal(piece.JSON, &kustomization) })
	})
	entries := slices.Concat(kustomization.Patches, kustomization.PatchesStrategicMerge, kustomization.PatchesJSON6902)
	return lo.FilterMap(entries, func(entry any, _ int) (string, bool) {
		if object, ok := entry.(fields); ok {
			entry = object["path"]
		}
		path, ok := entry.(string)
		return path, ok
	})
}
