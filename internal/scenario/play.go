package scenario

import (
	"context"
	"fmt"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
)

// Play plans the scenario and returns the text to compare with Want. A plan that breaks an invariant is an error.
func (s *Scenario) Play(ctx context.Context) (string, error) {
	text, err := s.play(ctx)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Position, err)
	}
	return text, nil
}

func (s *Scenario) play(ctx context.Context) (string, error) {
	if s.options.Search != nil {
		return s.playWith(ctx, s.options.Search)
	}
	prefix, err := s.playWith(ctx, consolidation.Prefix())
	if err != nil {
		return "", fmt.Errorf("with prefix: %w", err)
	}
	repack, err := s.playWith(ctx, consolidation.Repack())
	if err != nil {
		return "", fmt.Errorf("with repack: %w", err)
	}
	if prefix == repack {
		return prefix, nil
	}
	return "[prefix]\n" + prefix + "\n[repack]\n" + repack, nil
}

func (s *Scenario) playWith(ctx context.Context, search consolidation.Search) (string, error) {
	c := plantest.Case{Cluster: s.cluster, Options: s.options}
	c.Options.Search = search
	planner, err := consolidation.NewPlanner(c.Options)
	if err != nil {
		return "", err
	}
	if c.Plan, err = planner.Plan(ctx, c.Cluster); err != nil {
		return "", err
	}
	text := describe(c.Plan, s.shown)
	if err := plantest.Verify(c); err != nil {
		return "", fmt.Errorf("%w\nin the plan:\n%s", err, text)
	}
	return text, nil
}
