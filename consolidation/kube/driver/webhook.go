package driver

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxReviewBytes is twice what the API server takes in one request.
const maxReviewBytes = 6 << 20

// Webhook returns the mutating admission webhook for the creation of pods. Every replica can serve it.
//
// It gates a pod only while its workload has had one evicted whose successor has yet to
// come. It refuses none: in any doubt the pod passes unchanged. Give it the failurePolicy Ignore.
func (d *Driver) Webhook() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "the body is no AdmissionReview with a request", http.StatusBadRequest)
			return
		}
		response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if pod := newPodIn(review.Request); pod != nil && (d.isCanary(pod) || d.awaits(r.Context(), pod)) {
			response.PatchType = lo.ToPtr(admissionv1.PatchTypeJSONPatch)
			response.Patch = lo.Must(json.Marshal([]patch{{"op": "add", "path": "/spec/schedulingGates", "value": append(pod.Spec.SchedulingGates, gate)}}))
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // the API server has given up
	})
}

// newPodIn returns nil unless the request creates a pod that can take the gate.
func newPodIn(request *admissionv1.AdmissionRequest) *corev1.Pod {
	pod := &corev1.Pod{}
	if request.Operation != admissionv1.Create || request.Kind.Kind != "Pod" || json.Unmarshal(request.Object.Raw, pod) != nil {
		return nil
	}
	pod.Namespace = request.Namespace
	return lo.Ternary(pod.Spec.NodeName == "" && !gated(pod), pod, nil)
}

// awaits asks the API server, as a successor can come sooner after the record was saved than any cache would show it.
func (d *Driver) awaits(ctx context.Context, pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	records := d.api.metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(d.config.Namespace)
	record, err := records.Get(ctx, recordName, metav1.GetOptions{})
	return err == nil && slices.Contains(strings.Fields(record.Annotations[annotationAwaited]), pod.Namespace+"/"+owner.Kind+"/"+owner.Name)
}
