package kube_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

func TestMain(m *testing.M) {
	// The same values on every run, unless the command line says otherwise: -rapid.seed=0 draws new ones.
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.nofailfile", "true"))
	m.Run()
}

const samplePath = "testdata/cluster.yaml"

type fields = map[string]any

func sample() string { return string(lo.Must(os.ReadFile(samplePath))) }

func parse(text string) fields {
	var object fields
	lo.Must0(yaml.Unmarshal([]byte(text), &object))
	return object
}

func sampleObjects() []fields {
	return lo.Map(strings.Split(sample(), "\n---\n"), func(text string, _ int) fields { return parse(text) })
}

// kubectlList wraps the items as kubectl does. Keys are written in order, so its kind comes after them.
func kubectlList(items []fields) fields {
	return fields{"apiVersion": "v1", "kind": "List", "items": items, "metadata": fields{"resourceVersion": ""}}
}

func toJSON(value any) string { return string(lo.Must(json.MarshalIndent(value, "", "    "))) + "\n" }

func toYAML(value any) string { return string(lo.Must(yaml.Marshal(value))) }

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") + "\n" }

// read reads each text as a source of its own: "1.yaml", "2.yaml" and so on.
func read(sources ...string) (consolidation.Cluster, []kube.Warning, error) {
	return readWith(&kube.Reader{}, sources...)
}

func readWith(reader *kube.Reader, sources ...string) (consolidation.Cluster, []kube.Warning, error) {
	for i, text := range sources {
		if err := reader.Read(fmt.Sprint(i+1, ".yaml"), strings.NewReader(text)); err != nil {
			return consolidation.Cluster{}, nil, err
		}
	}
	return reader.Cluster()
}

func mustRead(t require.TestingT, sources ...string) (consolidation.Cluster, []string) {
	cluster, warnings, err := read(sources...)
	require.NoError(t, err)
	return cluster, lo.Map(warnings, func(w kube.Warning, _ int) string { return w.String() })
}

// pod returns a pod on the sample's node, with more fields in its spec.
func pod(name, spec string) string {
	if !strings.Contains(strings.ReplaceAll(spec, "initContainers", ""), "containers:") {
		spec = "containers: [{name: main}], " + spec
	}
	return fmt.Sprintf("{kind: Pod, metadata: {name: %s, namespace: shop}, spec: {nodeName: node-a, %s}}", name, spec)
}
