package consolidation

import "context"

// SimulateAfresh is Simulate for a series that keeps nothing from one plan to the next.
func SimulateAfresh(ctx context.Context, planner *Planner, origin Cluster, rounds int) (_ Simulation, err error) {
	m := &simulator{planner: planner, series: seriesOf(&origin)}
	for more := true; more && err == nil && len(m.sim.Rounds) < rounds; {
		more, err = m.step(ctx)
		m.series = &series{now: m.series.end(), origin: &origin}
	}
	m.sim.Final = m.series.now
	return m.sim, err
}
