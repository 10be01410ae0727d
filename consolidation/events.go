package consolidation

// The reasons of events, as Karpenter names them.
const (
	// EventDisruptionBlocked is for a node that something protects.
	EventDisruptionBlocked = "DisruptionBlocked"
	// EventUnconsolidatable is for a node that could go, if there were a command worth making.
	EventUnconsolidatable = "Unconsolidatable"
)

// Event is what a controller would tell Kubernetes about a node that stays.
type Event struct {
	Node    string
	Reason  string
	Code    Code
	Message string
}

// Events returns an event for each kept node that an operator could do something about.
// Nodes that are unmanaged, of the control plane, static, or only passing through a state get none.
func (p Plan) Events() (events []Event) {
	for _, k := range p.Kept {
		reason := EventUnconsolidatable
		switch k.Code { //nolint:exhaustive // the rest are Unconsolidatable
		case CodeUnmanaged, CodeControlPlane, CodeStaticPool, CodeNotInitialized, CodeDeleting, CodeNominated, CodeDestination, CodeDeferred, CodeDeadline:
			continue
		case CodeInvalid, CodeNotReady, CodeDoNotDisrupt, CodeBuffer, CodePodDisruptionBudget, CodeBudget:
			reason = EventDisruptionBlocked
		}
		events = append(events, Event{k.Node, reason, k.Code, k.Message})
	}
	return events
}
