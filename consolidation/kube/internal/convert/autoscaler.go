package convert

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/dovetail/dovetail/internal/manifest"
)

// AutoscalerStatusName is that of the ConfigMap in which cluster-autoscaler reports on its node groups.
const AutoscalerStatusName = "cluster-autoscaler-status"

// maxStatusBytes is the most that a ConfigMap can hold.
const maxStatusBytes = 1 << 20

// AutoscalerStatus is what cluster-autoscaler says of its groups.
type AutoscalerStatus struct {
	Groups  []ScaledGroup
	Invalid string
}

// ScaledGroup is a node group under the name that its cloud has for it.
type ScaledGroup struct {
	Name   string `yaml:"name"`
	Health struct {
		MinSize uint16 `yaml:"minSize"`
		// MaxSize is 0 if the status has none.
		MaxSize uint32 `yaml:"maxSize"`
	} `yaml:"health"`
}

// groupInProse matches a group in the status of releases before 1.30, which is not YAML.
var groupInProse = regexp.MustCompile(`Name:\s+(\S+)\s+Health:.*minSize=(\d+), maxSize=(\d+)`)

// Status converts cluster-autoscaler's ConfigMap.
func Status(in *manifest.ConfigMap, f Faults) AutoscalerStatus {
	text := in.Data.Status
	if strings.HasPrefix(strings.TrimSpace(text), "Cluster-autoscaler status at") {
		groups := lo.Map(groupInProse.FindAllStringSubmatch(text, -1), func(match []string, _ int) string {
			return fmt.Sprintf("{name: %q, health: {minSize: %s, maxSize: %s}}", match[1], match[2], match[3])
		})
		text = "nodeGroups: [" + strings.Join(groups, ", ") + "]"
	}
	var status struct {
		Groups []ScaledGroup `yaml:"nodeGroups"`
	}
	if len(text) > maxStatusBytes {
		f.Addf("data.status", "is larger than the 1 MiB that a ConfigMap holds")
	} else if err := yaml.Unmarshal([]byte(text), &status); err != nil {
		f.Addf("data.status", "%.200s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if len(f) > 0 {
		return AutoscalerStatus{Invalid: f.String()}
	}
	return AutoscalerStatus{Groups: status.Groups}
}
