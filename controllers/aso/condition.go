package aso

import (
	"cmp"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// The severities of a Ready condition that is False.
const (
	info    = "Info"
	warning = "Warning"
	fatal   = "Error"
)

// report puts the outcome of an unfinished pass in the Ready condition.
func (p *pass) report(err error) {
	pending, isPending := requeue.AsPending(err)
	switch status := azure.Status(err); {
	case err == nil:
	case isPending && p.Object.GetDeletionTimestamp() != nil:
		p.setReady(asoapi.Condition{Severity: info, Reason: asoapi.ReasonDeleting, Message: pending.Reason})
	case isPending && pending.Held:
		// Being throttled says nothing against what was last seen.
	case isPending:
		p.setReady(asoapi.Condition{Severity: info, Reason: asoapi.ReasonReconciling, Message: pending.Reason})
	case requeue.IsTerminal(err):
		p.setReady(asoapi.Condition{Severity: fatal, Reason: "Failed", Message: err.Error()})
	case status == http.StatusBadRequest || status == http.StatusForbidden:
		p.setReady(asoapi.Condition{Severity: fatal, Reason: azure.Code(err), Message: err.Error()})
	default:
		p.setReady(asoapi.Condition{Severity: warning, Reason: cmp.Or(azure.Code(err), "Failed"), Message: err.Error()})
	}
}

// setReady sets the Ready condition, which is True if it has no severity.
func (p *pass) setReady(condition asoapi.Condition) {
	condition.Type, condition.Status, condition.ObservedGeneration = "Ready", "False", p.Object.GetGeneration()
	if condition.Severity == "" {
		condition.Status = "True"
	}
	before := p.Object.GetResource().Ready()
	if condition.LastTransitionTime = before.LastTransitionTime; before.Status != condition.Status {
		condition.LastTransitionTime = metav1.Now().Rfc3339Copy()
	}
	p.status.Conditions = []asoapi.Condition{condition}
}
