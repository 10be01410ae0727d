package crd

import "math"

var (
	evictionSignal = oneOf("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree", "pid.available")
	threshold      = text(matching(`^((\d\d?(\.\d\d?)?|100(\.00?)?)%)?$|`+quantityPattern, "a percentage or a quantity"))
	reservations   = mapOf(unbounded, oneOf("cpu", "memory", "ephemeral-storage", "pid"),
		text(matching(quantityPattern, "a quantity"), matching(`^[^-]`, "zero or more")))
)

// betaKubelet is the kubelet's settings, which moved to the node class in v1.
var betaKubelet = object(properties{
	"clusterDNS":                  listOf(unbounded, anyText),
	"cpuCFSQuota":                 typed[bool]("true or false"),
	"evictionHard":                mapOf(unbounded, evictionSignal, threshold),
	"evictionSoft":                mapOf(unbounded, evictionSignal, threshold),
	"evictionSoftGracePeriod":     mapOf(unbounded, evictionSignal, anyText),
	"evictionMaxPodGracePeriod":   between(math.MinInt32, math.MaxInt32),
	"imageGCHighThresholdPercent": between(0, 100),
	"imageGCLowThresholdPercent":  between(0, 100),
	"kubeReserved":                reservations,
	"systemReserved":              reservations,
	"maxPods":                     between(0, math.MaxInt32),
	"podsPerCore":                 between(0, math.MaxInt32),
}, checkSoftEviction, checkImageGC)

func checkSoftEviction(kubelet fields) []Refusal {
	thresholds, _ := kubelet["evictionSoft"].(fields)
	periods, _ := kubelet["evictionSoftGracePeriod"].(fields)
	same := len(thresholds) == len(periods)
	for signal := range thresholds {
		same = same && periods[signal] != nil
	}
	if !same {
		return refuse("evictionSoftGracePeriod", "must have the same signals as evictionSoft")
	}
	return nil
}

func checkImageGC(kubelet fields) []Refusal {
	high, hasHigh := kubelet["imageGCHighThresholdPercent"].(float64)
	low, hasLow := kubelet["imageGCLowThresholdPercent"].(float64)
	if hasHigh && hasLow && high <= low {
		return refuse("imageGCHighThresholdPercent", "must be above imageGCLowThresholdPercent")
	}
	return nil
}
