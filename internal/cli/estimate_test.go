package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryOutputSaysHowRoughTheEstimateIs(t *testing.T) {
	blade := file(t, "blade.yaml", `
apiVersion: v1
kind: Node
metadata: {name: blade-1, labels: {node.kubernetes.io/instance-type: blade}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
`)
	for _, format := range []string{"text", "html", "json"} {
		output := run(t, "simulate", "-f", sample, "-f", blade, "-o", format).ok(t)
		assert.Contains(t, output, "within 10% of the US list price; spot is a flat 40% of on-demand", format)
		assert.Contains(t, output, "a poor guess where the cloud or family is unknown: blade", format)
	}
}
