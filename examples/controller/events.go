package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
)

const (
	reasonAdvised  = "DisruptionAdvised"
	reasonHalted   = "DisruptionHalted"
	reasonHeldBack = "DisruptionHeldBack"

	// repeatAfter is well within the hour for which the API server keeps an Event.
	repeatAfter = 15 * time.Minute
	// eventsPerRound spreads the first Events of a large cluster over several rounds.
	eventsPerRound = 200
	maxNoteBytes   = 1024 // the API server refuses more
	namesShown     = 5
)

// publisher writes Events about nodes, or about the pool where a command removes none.
type publisher struct {
	recorder events.EventRecorder
	// told holds when each standing notice was last published. Only explain uses it.
	told map[topic]time.Time
}

// topic is what makes a notice new. Its text is not part of it, as that holds changing figures.
type topic struct {
	about          corev1.ObjectReference
	reason, action string
}

func newPublisher(recorder events.EventRecorder) *publisher { return &publisher{recorder: recorder} }

// explain tells why nodes stay, and which commands the controller would run.
func (p *publisher) explain(cluster consolidation.Cluster, kept []consolidation.Event, advice []consolidation.Command) {
	told, allowance := map[topic]time.Time{}, eventsPerRound
	tell := func(t topic, note string) {
		if last, ok := p.told[t]; ok && cluster.Now.Sub(last) < repeatAfter {
			told[t] = last
		} else if allowance > 0 {
			allowance--
			told[t] = cluster.Now
			p.publish(t, corev1.EventTypeNormal, note)
		}
	}
	for _, command := range advice {
		for _, about := range subjects(command) {
			tell(topic{about, reasonAdvised, string(command.Method)}, "Would "+describe(command, command.Evictions()))
		}
	}
	uids := make(map[string]string, len(cluster.Nodes))
	for i := range cluster.Nodes {
		uids[cluster.Nodes[i].Name] = cluster.Nodes[i].UID
	}
	for _, event := range kept {
		tell(topic{nodeReference(event.Node, uids[event.Node]), event.Reason, string(event.Code)}, event.Message)
	}
	p.told = told
}

// progress tells of the phase that a command has just entered.
func (p *publisher) progress(s execute.Status) {
	if s.Phase == execute.Refused { // the cluster has moved on since the plan, which is no news about its nodes
		return
	}
	eventType, note := corev1.EventTypeNormal, describe(s.Command, s.Pods)
	if s.Failure != "" {
		eventType, note = corev1.EventTypeWarning, s.Failure
	}
	if ended(s) {
		note = fmt.Sprintf("saved %.4f/h of %.4f/h planned: %s", s.Saved, s.Command.Savings, note)
	}
	for _, about := range subjects(s.Command) {
		p.publish(topic{about, "Disruption" + string(s.Phase), string(s.Command.Method)}, eventType, fmt.Sprintf("Command %s: %s", s.Command.ID, note))
	}
}

func ended(s execute.Status) bool { return s.Phase == execute.Done || s.Phase == execute.RolledBack }

// standstill tells why commands do not start, on the controller's namespace, where the pause switch is too.
func (p *publisher) standstill(namespace, reason, why string) {
	p.publish(topic{corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace}, reason, "wait"}, corev1.EventTypeWarning, why)
}

func (p *publisher) publish(t topic, eventType, note string) {
	if len(note) > maxNoteBytes {
		note = strings.ToValidUTF8(note[:maxNoteBytes], "")
	}
	p.recorder.Eventf(&t.about, nil, eventType, t.reason, t.action, "%s", note)
}

func nodeReference(name, uid string) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(uid)}
}

func subjects(command consolidation.Command) []corev1.ObjectReference {
	pool := func(name string) corev1.ObjectReference {
		return corev1.ObjectReference{APIVersion: nodePoolKind.GroupVersion().String(), Kind: nodePoolKind.Kind, Name: name}
	}
	if len(command.Targets) == 0 {
		return lo.Uniq(lo.Map(command.Replacements, func(r consolidation.Replacement, _ int) corev1.ObjectReference { return pool(r.NodePool) }))
	}
	return lo.Uniq(lo.Map(command.Targets, func(t consolidation.Target, _ int) corev1.ObjectReference {
		if t.Node == "" {
			return pool(t.NodePool)
		}
		return nodeReference(t.Node, t.UID)
	}))
}

// describe sums a command up, as in "remove a, b and launch m5.large (Underutilized; pods to move: 3; saves 0.1200/h)".
func describe(command consolidation.Command, pods int) string {
	var steps []string
	if len(command.Targets) > 0 {
		steps = append(steps, "remove "+abridge(lo.Map(command.Targets, func(t consolidation.Target, _ int) string {
			return lo.CoalesceOrEmpty(t.Node, t.NodeClaim)
		})))
	}
	if len(command.Replacements) > 0 {
		steps = append(steps, "launch "+abridge(lo.Map(command.Replacements, func(r consolidation.Replacement, _ int) string {
			return r.Cheapest.InstanceType
		})))
	}
	money := fmt.Sprintf("saves %.4f/h", command.Savings)
	if command.Savings < 0 {
		money = fmt.Sprintf("adds %.4f/h", -command.Savings)
	}
	return fmt.Sprintf("%s (%s; pods to move: %d; %s)", strings.Join(steps, " and "), command.Reason, pods, money)
}

func abridge(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s, %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
