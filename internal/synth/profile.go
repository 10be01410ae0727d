package synth

import (
	"fmt"
	"math"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/scheduling"
)

// profile is all that tells one shape from another.
type profile struct {
	pools      []poolProfile
	daemonSets int
	namespaces int
	// kind owns the pods, unless they have volumes.
	kind string
	// maxReplicas cuts off the heavy tail of workload sizes.
	maxReplicas int
	// rollouts is how many workloads scale out at a time, so that a node gets a mix of them.
	rollouts int
	// leaving is the share of workloads that scale in after each wave of growth.
	leaving float64
	traits  traits
	// uniqueRequests gives no two workloads the same requests.
	uniqueRequests bool
	// everywhere adds a workload with one replica on every node.
	everywhere bool
}

// traits holds the share of workloads that have each constraint.
type traits struct {
	zoneSpread, hostSpread, antiAffinity, budget, volume, hostPort, doNotDisrupt float64
}

type poolProfile struct {
	name string
	// weight is the pool's part of the workloads, relative to the other pools.
	weight       int
	arch         string
	categories   []string
	maxCores     int
	capacityType cloudprovider.CapacityType
	tainted      bool
	budget       string
	// batch is the mean number of pending pods that a node is bought for.
	batch int
	// batchFromCPU is the size below which a pod only rides along in a batch.
	batchFromCPU int64
	requests     []request
}

// request is one row of a weighted table of pod sizes.
type request struct {
	weight         int
	cpu, mib, gpus int64
}

func (r request) amounts() amounts {
	return amounts{cpu: r.cpu, memory: r.mib * scheduling.MiB, gpus: r.gpus}
}

func serviceRequests() []request {
	return []request{
		{14, 100, 128, 0}, {14, 100, 256, 0}, {8, 200, 512, 0}, {14, 250, 512, 0}, {7, 250, 1024, 0},
		{6, 500, 512, 0}, {12, 500, 1024, 0}, {6, 500, 2048, 0}, {2, 500, 4096, 0}, {2, 1000, 1024, 0},
		{6, 1000, 2048, 0}, {3, 1000, 4096, 0}, {2, 2000, 4096, 0}, {2, 2000, 8192, 0}, {1, 4000, 8192, 0},
		{1, 4000, 16384, 0},
	}
}

func profileOf(shape Shape, nodes int) (profile, bool) {
	p := services(nodes)
	first := &p.pools[0]
	switch shape {
	case Web:
		if nodes >= 1000 {
			arm := *first
			arm.name, arm.arch, arm.tainted, arm.weight = "arm", "arm64", true, 1
			p.pools = append(p.pools, arm)
		}
	case Spot:
		first.name, first.capacityType, first.maxCores = "spot", cloudprovider.Spot, 96
	case Pools:
		// Two of these pods need a node that costs as much as two nodes for one. Three fit on it too.
		first.requests = []request{{2, 4200, 6144, 0}, {1, 4600, 8192, 0}, {4, 100, 128, 0}, {3, 100, 256, 0}}
		first.batch, first.batchFromCPU, first.budget = 1, 4000, "20%"
		p.pools, p.leaving, p.maxReplicas, p.traits = exclusive(*first, 7), 0, 3, traits{budget: 0.4}
	case Zones:
		first.batch, first.maxCores = 3, 16
		p.daemonSets, p.traits.zoneSpread = 7, 0.92
	case GPU:
		p.pools, p.kind, p.maxReplicas, p.traits = jobPools(*first), "Job", 16, traits{doNotDisrupt: 0.01}
		p.leaving = 0.7
	case UniquePods:
		first.batch = smallBatch
		p.uniqueRequests, p.maxReplicas, p.traits = true, 1, traits{}
	case ManySpreads:
		first.batch = smallBatch
		p.namespaces, p.maxReplicas, p.traits = 1, 6, traits{zoneSpread: 1, hostSpread: 0.5}
	case ManyPDBs:
		first.batch = smallBatch
		p.namespaces, p.maxReplicas, p.traits = 1, 6, traits{budget: 1}
	case ManyPools:
		first.batch, first.weight = smallBatch, 1
		p.pools, p.maxReplicas, p.traits = exclusive(*first, max(1, nodes/10)), 6, traits{}
		p.rollouts = 4 * len(p.pools)
	case AntiAffinity:
		first.batch = smallBatch
		p.everywhere, p.maxReplicas, p.traits = true, 100, traits{}
	default:
		return profile{}, false
	}
	return p, true
}

// smallBatch is the batch of the awkward shapes. It is the same at any size, so that ten times the nodes is ten times the pods.
const smallBatch = 12

// services is the profile that the others vary.
func services(nodes int) profile {
	// Larger clusters scale in larger steps, up to a point.
	pace := int(2 * math.Sqrt(float64(min(nodes, 5000))))
	return profile{
		pools: []poolProfile{{
			name: "default", weight: 5, arch: "amd64", categories: []string{"c", "m", "r"}, maxCores: 64,
			capacityType: cloudprovider.OnDemand, budget: "10%", requests: serviceRequests(),
			batch: 10 + pace*45/100,
		}},
		daemonSets:  4,
		namespaces:  4 + nodes/25,
		kind:        scheduling.KindReplicaSet,
		maxReplicas: min(10+nodes/2, 1000),
		rollouts:    16 + pace,
		leaving:     0.75,
		traits:      traits{zoneSpread: 0.3, antiAffinity: 0.1, budget: 0.4, volume: 0.03, hostPort: 0.01, doNotDisrupt: 0.01},
	}
}

// exclusive returns copies of a pool. Every other one keeps strangers out by a taint, and all draw their own pods by a selector.
func exclusive(model poolProfile, count int) []poolProfile {
	pools := slices.Repeat([]poolProfile{model}, count)
	for i := range pools {
		pools[i].name, pools[i].tainted = fmt.Sprintf("team-%d", i), i%2 == 0
	}
	return pools
}

func jobPools(model poolProfile) []poolProfile {
	cpu, gpu := model, model
	cpu.name, cpu.weight, cpu.maxCores, cpu.batch = "cpu", 1, 96, 8
	cpu.requests = []request{{3, 1000, 4096, 0}, {4, 4000, 8192, 0}, {4, 8000, 30720, 0}, {2, 12000, 49152, 0}, {1, 30000, 65536, 0}}
	gpu.name, gpu.weight, gpu.maxCores, gpu.batch = "gpu", 2, 192, 3
	gpu.categories, gpu.tainted = []string{"g", "p"}, true
	gpu.requests = []request{
		{4, 3000, 10240, 1}, {6, 7000, 24576, 1}, {10, 11000, 45056, 1}, {2, 15000, 57344, 1},
		{2, 16000, 65536, 2}, {1, 32000, 131072, 4}, {1, 80000, 327680, 8},
	}
	return []poolProfile{cpu, gpu}
}
