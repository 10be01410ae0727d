package plantest_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const tenant = "example.com/tenant"

var (
	newYork  = lo.Must(time.LoadLocation("America/New_York"))
	weekdays = []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday}
)

// A safeguard is a shipped policy, the annotations that switch it on, its promise, and some slips that break that.
type safeguard struct {
	name        string
	policy      consolidation.Policy
	annotations map[string]string
	promise     plantest.Invariant
	slips       map[string]consolidation.Policy
}

var safeguards = []safeguard{{
	"MaxEvictions", consolidation.MaxEvictions(3, tenant),
	map[string]string{"dovetail/max-evictions": "3", "dovetail/tenant-label": tenant}, evictsAtMost(3, tenant),
	map[string]consolidation.Policy{"off by one": consolidation.MaxEvictions(4, tenant)},
}, {
	"SpareJobs", consolidation.SpareJobs(80),
	map[string]string{"dovetail/spare-jobs-percent": "80"}, sparesJobsFrom(80),
	map[string]consolidation.Policy{"forgets the expected duration": spareJobsByProgressAlone(80)},
}, {
	"OneZoneAtATime", consolidation.OneZoneAtATime(),
	map[string]string{"dovetail/one-zone-at-a-time": "true"}, evictsInOneZone,
	map[string]consolidation.Policy{"forgets the work in flight": oneZoneButForTheWorkInFlight},
}, {
	"PayBack", consolidation.PayBack(0.5),
	map[string]string{"dovetail/restart-price": "0.5"}, paysBack(0.5),
	map[string]consolidation.Policy{"goes by the age in place of the life left": payBackWithinTheAge(0.5)},
}, {
	"KeepOnDemand", consolidation.KeepOnDemand(50),
	map[string]string{"dovetail/min-on-demand-percent": "50"}, keepsOnDemand(50),
	map[string]consolidation.Policy{"goes by the share before the command": keepOnDemandBeforehand(50)},
}, {
	"TimeWindow", consolidation.TimeWindow(newYork, 16*time.Hour, 6*time.Hour, weekdays...),
	map[string]string{"dovetail/window": "Mon-Fri 16:00-06:00 America/New_York"}, evictsOnWeeknights(newYork),
	map[string]consolidation.Policy{"UTC in place of the zone": consolidation.TimeWindow(time.UTC, 16*time.Hour, 6*time.Hour, weekdays...)},
}}

func spareJobsByProgressAlone(percent float64) consolidation.Policy {
	return consolidation.PolicyFuncs{AllowsFunc: func(node consolidation.Candidate, m consolidation.Method) consolidation.Verdict {
		if slices.ContainsFunc(slices.Collect(node.Pods()), func(p consolidation.PodView) bool { return p.Annotation(nodepool.AnnotationProgress) != "" }) {
			return consolidation.SpareJobs(percent).Allows(node, m)
		}
		return consolidation.Allow()
	}}
}

var oneZoneButForTheWorkInFlight = consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
	zones := p.After().Zones()
	for cmd := range p.Plan().Commands() {
		for _, node := range lo.Ternary(cmd.InFlight(), cmd.Nodes(), nil) {
			if !slices.ContainsFunc(p.Nodes(), func(own consolidation.Candidate) bool { return own.Zone() == node.Zone() }) {
				zones = lo.Without(zones, node.Zone())
			}
		}
	}
	return refuseIf(p.Evictions() > 0 && len(zones) > 1)
}}

func payBackWithinTheAge(restartPrice float64) consolidation.Policy {
	return consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
		return refuseIf(slices.ContainsFunc(p.Nodes(), func(node consolidation.Candidate) bool {
			return p.WorstSavings()*node.Age().Hours() < restartPrice*float64(p.Evictions())
		}))
	}}
}

func keepOnDemandBeforehand(percent int) consolidation.Policy {
	return consolidation.PolicyFuncs{WorthFunc: func(p consolidation.Proposal) consolidation.Verdict {
		pool := p.Plan().Pool(p.NodePool())
		return refuseIf(100*(pool.Nodes()-pool.NodesOf(cloudprovider.Spot)) < percent*pool.Nodes())
	}}
}

func refuseIf(no bool) consolidation.Verdict {
	return lo.Ternary(no, consolidation.Refuse("no"), consolidation.Allow())
}

func promises() []plantest.Invariant {
	return lo.Map(safeguards, func(s safeguard, _ int) plantest.Invariant { return s.promise })
}

func TestEachSafeguardKeepsItsPromise(t *testing.T) {
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			plantest.CheckStrict(t, consolidation.Options{Policy: s.policy}, plantest.Shape{MaxNodes: 8}, s.promise)
		})
	}
}

func TestASlipInASafeguardIsCaughtWithinAHundredCases(t *testing.T) {
	withChecks(t, 100)
	for _, s := range safeguards {
		for name, slip := range s.slips {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				report := complaintsOf(t, func(t rapid.TB) {
					plantest.CheckStrict(t, consolidation.Options{Policy: slip}, plantest.Shape{}, s.promise)
				})
				caughtBy := s.promise.Name
				if s.name == "KeepOnDemand" { // its slip turns on the order of the commands, so their validation may fail first
					caughtBy += "|validate"
				}
				assert.Regexp(t, fmt.Sprintf(`invariant "(%s)" is broken`, caughtBy), report)
				t.Log(casesTaken.FindString(report))
			})
		}
	}
}

func TestAllSafeguardsTogetherKeepTheirPromisesInEveryRound(t *testing.T) {
	all := consolidation.AllOf(lo.Map(safeguards, func(s safeguard, _ int) consolidation.Policy { return s.policy })...)
	plantest.CheckStrict(t, consolidation.Options{Policy: all}, plantest.Shape{MaxNodes: 8}, plantest.EveryRound(promises()...))
}

func TestAnnotationsSwitchOnTheSafeguards(t *testing.T) {
	for _, s := range safeguards {
		t.Run(s.name, func(t *testing.T) {
			shape := plantest.Shape{
				Without: plantest.AllFeatures &^ (plantest.Jobs | plantest.Tenants | plantest.Ages | plantest.InFlight | plantest.Spot),
				Edit: func(_ *rapid.T, c *consolidation.Cluster) {
					for i := range c.NodePools {
						c.NodePools[i].Annotations = maps.Clone(s.annotations)
					}
				},
			}
			plantest.CheckClusters(t, consolidation.Options{}, plantest.Clusters(shape), s.promise)
		})
	}
}

func TestAPoolThatHasItsShareOnDemandNeverLosesIt(t *testing.T) {
	half := func(c consolidation.Cluster, pool string) bool {
		nodes := lo.Filter(c.Nodes, func(n scheduling.Node, _ int) bool { return n.Labels[nodepool.LabelNodePool] == pool })
		return 2*lo.CountBy(nodes, func(n scheduling.Node) bool { return n.Labels[nodepool.LabelCapacityType] == "spot" }) <= len(nodes)
	}
	keepsHalf := plantest.WholeRun("keeps-half", func(rounds []plantest.Case) error {
		for i, round := range rounds {
			if half(rounds[0].Cluster, "pool-1") && !half(round.Cluster, "pool-1") {
				return fmt.Errorf("after %d rounds, most of pool-1 is spot", i)
			}
		}
		return nil
	})
	// No policy has a say in drift, which a retired type can cause too, in static pools, or in what is under way.
	shape := plantest.Shape{MaxNodes: 8, Without: plantest.Drift | plantest.Pricing | plantest.StaticPools | plantest.Churn | plantest.InFlight}
	plantest.CheckStrict(t, consolidation.Options{Policy: consolidation.KeepOnDemand(50)}, shape, keepsHalf)
}
