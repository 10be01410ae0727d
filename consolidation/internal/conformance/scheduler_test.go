package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const (
	settleTimeout = 2 * time.Minute
	settlePoll    = 250 * time.Millisecond
)

// The default profile, but that it looks at every node and never preempts.
const schedulerConfig = `
percentageOfNodesToScore: 100
profiles:
  - plugins: {postFilter: {disabled: [{name: "*"}]}}
    pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: %s}}}]
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 1m}]
`

// attempt is one scheduling cycle in which some node passed all of kube-scheduler's filters.
type attempt struct {
	pod      string
	feasible []string // sorted
}

// extender is the scheduler's last filter, and so sees the nodes that passed all the others.
// Unless it lets them pass, no pod is bound, and each is judged on the same cluster.
type extender struct {
	pass bool

	mutex    sync.Mutex
	attempts []attempt
}

func (e *extender) filter(r *http.Request) (passed []string, err error) {
	var args struct {
		Pod       corev1.Pod
		NodeNames []string
	}
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		return nil, err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.attempts = append(e.attempts, attempt{args.Pod.Name, slices.Sorted(slices.Values(args.NodeNames))})
	return lo.Ternary(e.pass, args.NodeNames, []string{}), nil
}

func (e *extender) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	passed, err := e.filter(r)
	if err == nil {
		err = json.NewEncoder(w).Encode(struct{ NodeNames []string }{passed})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (e *extender) seen() []attempt {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(e.attempts)
}

// outcome is what kube-scheduler made of a world's pending pods.
type outcome struct {
	// attempts are in the scheduler's order. A pod that fitted nowhere has none.
	attempts []attempt
	// pods are by name, as they were once all had been tried.
	pods map[string]corev1.Pod
}

// schedule runs a scheduler until it has tried every pending pod. Each world gets a new
// one, since only a starting scheduler is sure to have seen all the objects.
func (s *server) schedule(t *testing.T, strategy string, bind bool) outcome {
	t.Helper()
	e := &extender{pass: bind}
	listener := httptest.NewServer(e)
	t.Cleanup(listener.Close)
	s.StartScheduler(t, fmt.Sprintf(schedulerConfig, strategy, listener.URL))

	for deadline := time.Now().Add(settleTimeout); ; {
		before := e.seen()
		if time.Sleep(settlePoll); len(e.seen()) > len(before) && time.Now().Before(deadline) {
			continue // it is still at work, and listing pods would slow it
		}
		pods := s.pods(t)
		o := outcome{attempts: e.seen(), pods: lo.KeyBy(pods, func(pod corev1.Pod) string { return pod.Name })}
		untried := lo.Filter(pods, func(pod corev1.Pod, _ int) bool { return isPending(pod) && refusalOf(pod) == "" })
		binding := bind && slices.ContainsFunc(o.attempts, func(a attempt) bool { return isPending(o.pods[a.pod]) })
		if len(untried) == 0 && !binding && len(before) == len(o.attempts) {
			return o
		}
		if time.Now().After(deadline) {
			assert.Empty(t, lo.Map(untried, func(pod corev1.Pod, _ int) corev1.PodStatus { return pod.Status }))
			require.FailNow(t, "kube-scheduler did not settle")
		}
	}
}

// refusalOf returns the scheduler's account of why no node took the pod. An internal error is no such account.
func refusalOf(pod corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}
