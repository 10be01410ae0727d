package backtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	// slot is the grid that all changes are on. An elastic Deployment is scaled in every third.
	slot          = 5 * time.Minute
	slotsPerScale = 3
	elasticShare  = 0.6
	// rolloutChance is that of a Deployment on one day, in its first workingHours.
	rolloutChance = 0.3
	workingHours  = 9 * time.Hour
	// podsPerJob is how many pods a cluster has for each Job that is made up for it.
	podsPerJob = 100
)

// Model makes up a load for the cluster. It is a model, and no forecast. Only the workloads that run wholly on pools that can grow take part.
//
//   - Six in ten Deployments with several replicas follow a daily curve, with some noise. It swings by 25% to 65% around
//     the replicas that they have. The start is mid-morning, whatever the clock says, so the peak comes after about six hours.
//   - Three in ten Deployments are rolled out each day, in its first nine hours.
//   - Each Job runs for 10 minutes to 2 hours, pauses for up to one, and runs again. A cluster without Jobs gets one
//     for every 100 pods, with 1 to 8 pods like those of a Deployment.
//   - A spot node is taken back once in 50 days, and spot prices move by up to 10%.
//
// A longer span only adds changes at the end.
func Model(cluster consolidation.Cluster, span time.Duration, seed uint64) Load {
	m := &modeller{Load: Load{For: span, Interruptions: 0.02, PriceSwing: 0.1, Seed: seed}}
	if span > maxSpan { // which Run refuses
		return m.Load
	}
	byKind := lo.GroupBy(growingWorkloads(&cluster), func(w *workload) string { return w.kind })
	for _, w := range byKind[kindDeployment] {
		m.followCurve(w)
		m.rollOutNowAndThen(w)
	}
	for _, w := range lo.CoalesceSliceOrEmpty(byKind[kindJob], m.madeUpJobs(byKind[kindDeployment])) {
		m.repeat(w)
	}
	return m.Load
}

func growingWorkloads(c *consolidation.Cluster) []*workload {
	grows := lo.SliceToMap(c.NodePools, func(p nodepool.NodePool) (string, bool) { return p.Name, !p.Static() })
	nodes := lo.SliceToMap(c.Nodes, func(n scheduling.Node) (string, bool) { return n.Name, grows[n.Labels[nodepool.LabelNodePool]] })
	return lo.Filter(workloadsOf(livePods(c)).all, func(w *workload, _ int) bool {
		return lo.EveryBy(w.members, func(p scheduling.Pod) bool { return nodes[p.NodeName] && p.Unsupported == "" && p.Invalid == "" })
	})
}

type modeller struct{ Load }

func (m *modeller) add(c Change) {
	if c.At < m.For {
		m.Changes = append(m.Changes, c)
	}
}

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }

func slotsBetween(random *rand.Rand, low, high time.Duration) time.Duration {
	return low + slot*time.Duration(random.Int64N(int64((high-low)/slot)+1))
}

func (m *modeller) followCurve(w *workload) {
	random := randomFor(m.Seed, "curve", w.String())
	if random.Float64() >= elasticShare || w.replicas < 2 {
		return
	}
	swing, lateness := between(random, 0.25, 0.65), random.NormFloat64()*1.5
	noise, replicas := 0.0, w.replicas
	for at := slotsBetween(random, slot, slotsPerScale*slot); at < m.For; at += slotsPerScale * slot {
		noise = 0.85*noise + 0.04*random.NormFloat64()
		level := (1 + swing*math.Sin(2*math.Pi*(at.Hours()-lateness)/24)) * (1 + noise)
		if wanted := lo.Clamp(int(math.Round(level*float64(w.replicas))), 2, maxReplicas); wanted != replicas {
			replicas = wanted
			m.add(Change{At: at, Workload: w.String(), Replicas: replicas})
		}
	}
}

func (m *modeller) rollOutNowAndThen(w *workload) {
	random := randomFor(m.Seed, "rollouts", w.String())
	for morning := time.Duration(0); morning < m.For; morning += day {
		if random.Float64() < rolloutChance {
			m.add(Change{At: morning + slotsBetween(random, slot, workingHours), Workload: w.String(), Rollout: true})
		}
	}
}

// madeUpJobs have no members, as they have yet to run.
func (m *modeller) madeUpJobs(deployments []*workload) []*workload {
	random := randomFor(m.Seed, "jobs")
	return lo.Times(lo.SumBy(deployments, func(w *workload) int { return w.replicas })/podsPerJob, func(i int) *workload {
		like, owner := &deployments[random.IntN(len(deployments))].template, scheduling.Owner{Kind: kindJob, Name: fmt.Sprint("modelled-job-", i)}
		return &workload{namespace: like.Namespace, kind: kindJob, name: owner.Name, replicas: 1 + random.IntN(8), template: scheduling.Pod{
			Namespace: like.Namespace, Owner: owner, Requests: like.Requests,
			NodeSelector: like.NodeSelector, NodeAffinity: like.NodeAffinity, Tolerations: like.Tolerations,
		}}
	})
}

func (m *modeller) repeat(job *workload) {
	random := randomFor(m.Seed, "runs", job.String())
	for at, running := time.Duration(0), len(job.members) > 0; at < m.For; running = !running {
		if running {
			at += slotsBetween(random, 2*slot, 2*time.Hour)
			m.add(Change{At: at, Workload: job.String()})
		} else {
			at += slotsBetween(random, slot, time.Hour)
			m.add(Change{At: at, Workload: job.String(), Replicas: job.replicas, Template: lo.Ternary(len(job.members) == 0, &job.template, nil)})
		}
	}
}
