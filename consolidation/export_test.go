package consolidation

import "context"

// SimulateAfresh is Simulate for a series that keeps nothing from one round to the next.
func SimulateAfresh(ctx context.Context, planner *Planner, origin Cluster, rounds int) (plans []Plan, final Cluster, err error) {
	final = origin
	for range rounds {
		s := &series{now: final, origin: &origin}
		plan, _, err := planner.planNext(ctx, s)
		if err == nil && len(plan.Commands) > 0 {
			err = s.apply(plan.Commands)
		}
		if err != nil {
			return nil, final, err
		}
		plans, final = append(plans, plan), s.end()
	}
	return plans, final, nil
}
