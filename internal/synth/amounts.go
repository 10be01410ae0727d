package synth

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// amounts is the resources that are modelled, in a form that is cheap to add and compare.
type amounts struct{ cpu, memory, gpus, pods int64 }

func amountsOf(r scheduling.Resources) amounts {
	return amounts{r[scheduling.CPU], r[scheduling.Memory], r[resourceGPU], r[scheduling.Pods]}
}

func (a amounts) plus(b amounts) amounts {
	return amounts{a.cpu + b.cpu, a.memory + b.memory, a.gpus + b.gpus, a.pods + b.pods}
}

func (a amounts) minus(b amounts) amounts {
	return amounts{a.cpu - b.cpu, a.memory - b.memory, a.gpus - b.gpus, a.pods - b.pods}
}

func (a amounts) holds(b amounts) bool {
	return a.cpu >= b.cpu && a.memory >= b.memory && a.gpus >= b.gpus && a.pods >= b.pods
}

// withSlot returns what a pod with these requests takes of a node.
func (a amounts) withSlot() amounts { return a.plus(amounts{pods: 1}) }

func (a amounts) resources() scheduling.Resources {
	return lo.OmitByValues(scheduling.Resources{
		scheduling.CPU: a.cpu, scheduling.Memory: a.memory, resourceGPU: a.gpus, scheduling.Pods: a.pods,
	}, []int64{0})
}
