package consolidation

import "context"

type repack struct{}

func Repack() Search                                                   { return repack{} }
func (repack) Search(ctx context.Context, w *WhatIf) error             { return Shuffle(20).Search(ctx, w) }
func (p *Planner) lowerBound(context.Context, *Cluster) (money, error) { return 0, nil }
func (r *run) spreadOverSeveral(d draft) (draft, bool)                 { return d, false }
