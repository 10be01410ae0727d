package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation"
)

// phase is how far a command has come.
type phase string

const (
	phaseStarting    phase = "Starting"    // taint the nodes, create the NodeClaims
	phaseLaunching   phase = "Launching"   // wait for the replacements
	phaseConfirming  phase = "Confirming"  // validate once more
	phaseDraining    phase = "Draining"    // evict the pods, delete the NodeClaims
	phaseDone        phase = "Done"        // never stored: the record is deleted
	phaseRollingBack phase = "RollingBack" // undo what can be undone
	phaseRolledBack  phase = "RolledBack"  // keep the same command from starting again at once
)

// A record is a command and its progress. It is stored before the command touches
// anything and deleted after the last step, so a new leader finds all that was left undone.
type record struct {
	Command consolidation.Command `json:"command"`
	Phase   phase                 `json:"phase"`
	Since   time.Time             `json:"since"`
	// Grace is, by NodeClaim, how long a drain may take before the claim is deleted all the same.
	Grace map[string]time.Duration `json:"grace,omitempty"`
	// Failure says why the command is rolled back, and FailedLaunches which replacements are to blame.
	Failure        string   `json:"failure,omitempty"`
	FailedLaunches []string `json:"failedLaunches,omitempty"`

	stored corev1.ConfigMap
}

const (
	recordPrefix = "dovetail-command-"
	// recordKey holds the record as gzipped JSON: a large command's moves would not fit a ConfigMap otherwise.
	recordKey = "record.json.gz"
)

func recordLabels() map[string]string { return map[string]string{"dovetail/record": "command"} }

// recordStore keeps each record in a ConfigMap. It never reads from a cache,
// because a plan that missed a new record would spend its budget and room again.
type recordStore struct {
	client    client.Client
	namespace string
}

func (s *recordStore) list(ctx context.Context) ([]*record, error) {
	var stored corev1.ConfigMapList
	if err := s.client.List(ctx, &stored, client.InNamespace(s.namespace), client.MatchingLabels(recordLabels())); err != nil {
		return nil, fmt.Errorf("listing the running commands: %w", err)
	}
	records := make([]*record, len(stored.Items))
	for i := range stored.Items {
		records[i] = &record{stored: stored.Items[i]}
		if err := records[i].decode(); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *recordStore) get(ctx context.Context, name string) (*record, error) {
	r := &record{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, &r.stored); err != nil {
		return nil, err
	}
	return r, r.decode()
}

// create fails with AlreadyExists while there is a record of the same command.
func (s *recordStore) create(ctx context.Context, r *record) error {
	r.stored.ObjectMeta = metav1.ObjectMeta{Namespace: s.namespace, Name: recordPrefix + r.Command.ID, Labels: recordLabels()}
	if err := r.encode(); err != nil {
		return err
	}
	return s.client.Create(ctx, &r.stored)
}

// update fails with a conflict if the record has changed since it was read.
func (s *recordStore) update(ctx context.Context, r *record) error {
	if err := r.encode(); err != nil {
		return err
	}
	return s.client.Update(ctx, &r.stored)
}

func (s *recordStore) delete(ctx context.Context, r *record) error {
	return remove(ctx, s.client, &r.stored)
}

func (r *record) encode() error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zip).Encode(r), zip.Close()); err != nil {
		return err
	}
	r.stored.BinaryData = map[string][]byte{recordKey: packed.Bytes()}
	// For people with kubectl; never read back.
	r.stored.Data = map[string]string{"phase": string(r.Phase), "summary": describe(r.Command), "failure": r.Failure}
	return nil
}

func (r *record) decode() error {
	zip, err := gzip.NewReader(bytes.NewReader(r.stored.BinaryData[recordKey]))
	if err == nil {
		err = json.NewDecoder(zip).Decode(r)
	}
	if err != nil {
		return fmt.Errorf("ConfigMap %s/%s: binaryData[%s]: %w", r.stored.Namespace, r.stored.Name, recordKey, err)
	}
	return nil
}
