package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

// Problem is a cluster with prices.
type Problem struct {
	State   *fit.State
	Nodes   []Node   // by fit.NodeID
	Options []Option // cheapest first within each kind
	// Waiting lists pods that have no node, for House.
	Waiting []fit.PodID
	Budgets []int // how many nodes each pool may lose in one plan; only a target needs them
	// Turnover, from 0 to 1, is how soon the pods that come and go will undo a packing.
	Turnover float64
	// Scheduler, if not nil, makes a scheduler that places the pods, and must strand none.
	Scheduler func() *fit.Scheduler
}

// Node is a node that exists.
type Node struct {
	Price float64
	// MinSaving is the least saving that is worth evicting its pods.
	MinSaving float64
	// PricesEvictions means that MinSaving is all that they must save. Else the search asks for more.
	PricesEvictions bool
	// Disruption is what it costs its pods to lose it. It must be above 0.
	Disruption float64
	// Precedence, lowest first, orders the nodes ahead of their waste for each unit of Disruption.
	Precedence int
	// Pods need a new home if it goes.
	Pods []fit.PodID
	Pool int
	// Menu is what may replace it alone.
	Menu Menu
	// Floored is Terms.Floored for a command on it alone.
	Floored bool
	// Removable nodes may go, and Receives says that pods may move to it.
	Removable, Receives bool
	// Claimed nodes may not go in this pass, since an earlier one has a use for them.
	Claimed bool
	// Leaving nodes will soon go whatever the search decides. [Target.Leaving] adds those that it means to remove.
	Leaving bool
}

// Option is a node that can be launched.
type Option struct {
	ID    fit.OptionID
	Price float64
	// On says which menus list it.
	On [Menus]bool
	// Stock is how many can be had. Zero is no limit.
	Stock int
	// Group is not zero if a Pricing may change the price. It does so alike for a whole group, and by no more than Rebate downwards.
	Group  int
	Rebate float64
}

// Menu names a subset of the options. What may be bought depends on the nodes that it replaces.
type Menu uint8

// Menus is the number of menus.
const Menus = 4

// Rules are what the caller knows and the search does not. Each shard has its own.
type Rules interface {
	// MayGo is false for a node that no further command may remove.
	MayGo(node fit.NodeID) bool
	// EvictionsLeft is how many pods further commands may move in all.
	EvictionsLeft() int
	// Terms says what a command that removes the nodes may be like.
	Terms(nodes []fit.NodeID) Terms
	// Quote returns what the change's bins would really cost, or false if it is not allowed.
	Quote(c *Command) (price float64, ok bool)
	// Take says that the search has chosen a command, which may change the answers.
	Take(c *Command)
}

// Terms bound one command.
type Terms struct {
	Menu              Menu
	MaxNodes, MaxBins int
	// Floored means that a command may be refused for too little choice of options, unless it has fewer bins than nodes.
	Floored bool
	// LinkByDestination lets nodes make one command if their pods go to the same node. See [Linked].
	LinkByDestination bool
	// Pricing is nil if the prices simply add up. Else the nodes are worth Extra beyond theirs.
	Pricing Pricing
	Extra   float64
}

// Pricing prices the next bin of a command, where that depends on its nodes and on the bins before.
type Pricing interface {
	// Change returns what to add to the option's Price.
	Change(fit.OptionID) float64
	After(fit.OptionID) Pricing
}

// Command is a change that saves money. It does not fall into independent parts.
type Command struct {
	fit.Change
	// Spare is, by bin, any room that it is to keep free, as a cushion or for later commands.
	Spare map[int]fit.Vector
	// Savings is net of minimum savings.
	Savings float64
	// precedence is the lowest of its nodes', and disruption their sum.
	precedence int
	disruption float64
}
