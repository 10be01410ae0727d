package driver_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

func (c *cluster) serve(d *driver.Driver) { c.webhook.Store(lo.ToPtr(d.Webhook())) }

// awaitingWeb has two workloads on their way. Only one's successor has yet to come.
func awaitingWeb() execute.Record {
	return recordOf(`"waves": [
		{"workload": "shop/StatefulSet/db", "flights": [{"pod": "shop/db-0", "gated": true, "successor": "shop/db-0"}]},
		{"workload": "shop/ReplicaSet/web", "flights": [{"pod": "shop/web-1", "gated": true}]}]`)
}

func (c *cluster) TestTheWebhookGatesOnlyAwaitedPodsAndTheCanary() {
	d, web := c.alone(), ownedBy("ReplicaSet", "web")
	c.serve(d)
	c.save(c.alone(), awaitingWeb())
	for name, test := range map[string]struct {
		path    string
		options []podOption
		gates   []string
	}{
		"successor":           {pods, []podOption{web}, []string{ourGate}},
		"with-another-gate":   {pods, []podOption{web, behind(theirGate)}, []string{theirGate, ourGate}},
		"gated-already":       {pods, []podOption{web, behind(ourGate)}, []string{ourGate}},
		"born-on-a-node":      {pods, []podOption{web, on("a")}, []string{}},
		"no-longer-awaited":   {pods, []podOption{ownedBy("StatefulSet", "db")}, []string{}},
		"of-a-shorter-name":   {pods, []podOption{ownedBy("ReplicaSet", "we")}, []string{}},
		"of-another-kind":     {pods, []podOption{ownedBy("StatefulSet", "web")}, []string{}},
		"of-other-namespace":  {ownPods, []podOption{web}, []string{}},
		"bare":                {pods, nil, []string{}},
		"canary":              {ownPods, []podOption{labelledAsCanary}, []string{ourGate}},
		"canary-of-somebodys": {pods, []podOption{labelledAsCanary}, []string{}},
	} {
		var created corev1.Pod
		c.send(http.MethodPost, test.path, newPod(name, test.options...), &created)
		c.Equal(test.gates, gates(&created), name)
	}

	c.save(c.alone(), execute.Record{})
	c.Empty(gates(c.addPod("after-the-wave", web)))
}

func (c *cluster) TestTheWebhookLetsAPodPassIfItCannotReadTheRecord() {
	successor := string(lo.Must(json.Marshal(newPod("web-2", ownedBy("ReplicaSet", "web")))))
	unchanged := &admissionv1.AdmissionResponse{UID: "7", Allowed: true}
	c.Equal(unchanged, verdict(c.T(), c.alone(), "CREATE", "Pod", successor), "there is none")

	c.save(c.alone(), awaitingWeb())
	c.Equal(unchanged, verdict(c.T(), c.driver(driver.Config{REST: c.as(c.User)}), "CREATE", "Pod", successor), "it has no right to")
	c.NotEmpty(verdict(c.T(), c.alone(), "CREATE", "Pod", successor).Patch)
}

func ask(d *driver.Driver, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	d.Webhook().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/gate", strings.NewReader(body)))
	return answer
}

// verdict asks about an object in the namespace "shop".
func verdict(t *testing.T, d *driver.Driver, operation, kind, object string) *admissionv1.AdmissionResponse {
	t.Helper()
	answer := ask(d, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "7", "namespace": "shop",
		"operation": "`+operation+`", "kind": {"kind": "`+kind+`"}, "object": `+object+`}}`)
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &review))
	return review.Response
}

func TestTheWebhookChangesNothingButANewPod(t *testing.T) {
	const canary = `{"metadata": {"labels": {"dovetail/canary": "true"}}}`
	d, unchanged := unconnected(t), &admissionv1.AdmissionResponse{UID: "7", Allowed: true}
	assert.NotEmpty(t, verdict(t, d, "CREATE", "Pod", canary).Patch)
	assert.Equal(t, unchanged, verdict(t, d, "UPDATE", "Pod", canary))
	assert.Equal(t, unchanged, verdict(t, d, "CREATE", "Service", canary))
	assert.Equal(t, unchanged, verdict(t, d, "CREATE", "Pod", `{"metadata": {"labels": {"dovetail/canary": "true"}}, "spec": 1}`))
	assert.Equal(t, unchanged, verdict(t, d, "CREATE", "Pod", "null"))
}

func TestTheWebhookAnswersGarbageWith400(t *testing.T) {
	for name, body := range map[string]string{
		"empty": "", "no JSON": "<html>", "no request": "{}", "cut off": `{"request": {"uid": `,
		"too large": `{"request": {"name": "` + strings.Repeat("x", 7<<20) + `"}}`,
	} {
		assert.Equal(t, http.StatusBadRequest, ask(unconnected(t), body).Code, name)
	}
}
