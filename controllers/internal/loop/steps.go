package loop

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"

	"github.com/azsim/azsim/controllers/internal/requeue"
)

const (
	ready = "Ready"

	reasonCreating       = "Creating"
	reasonFailed         = "Failed"
	reasonDeleting       = "Deleting"
	reasonDeleted        = "Deleted"
	reasonDeletionFailed = "DeletionFailed"
)

// Step is one stage of a reconcile, reported as one condition.
type Step struct {
	Condition string
	Skip      bool // the spec does not ask for this step
	Reconcile func(context.Context) error
	Delete    func(context.Context) error // may be nil
}

// Run takes steps in order. The first that is not done ends the pass.
func (p *Pass) Run(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if step.Skip {
			continue
		}
		if err := p.Report(step.Condition, step.Reconcile(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// Undo deletes what steps made, last first. Steps that an earlier pass finished cost nothing.
func (p *Pass) Undo(ctx context.Context, steps ...Step) error {
	for _, step := range slices.Backward(steps) {
		if step.Skip || step.Delete == nil || p.condition(step.Condition).Reason == reasonDeleted {
			continue
		}
		if err := step.Delete(ctx); err != nil {
			p.record(step.Condition, err, reasonDeleting, reasonDeletionFailed)
			return err
		}
		p.MarkFalse(step.Condition, reasonDeleted, "")
	}
	return nil
}

// Undoing reports whether [Pass.Undo] has reached the step with this condition.
func (p *Pass) Undoing(condition string) bool {
	return slices.Contains([]string{reasonDeleting, reasonDeleted, reasonDeletionFailed}, p.condition(condition).Reason)
}

// Report records an outcome in a condition, and returns it.
func (p *Pass) Report(condition string, err error) error {
	p.record(condition, err, reasonCreating, reasonFailed)
	return err
}

// MarkTrue sets a condition to True.
func (p *Pass) MarkTrue(condition string) {
	p.set(condition, clusterv1beta1.Condition{Status: corev1.ConditionTrue})
}

// MarkFalse sets a condition to False, for a reason that is no failure.
func (p *Pass) MarkFalse(condition, reason, message string) {
	p.set(condition, falseCondition(clusterv1beta1.ConditionSeverityInfo, reason, message))
}

// Unmark removes a condition.
func (p *Pass) Unmark(condition string) {
	named := func(c clusterv1beta1.Condition) bool { return string(c.Type) == condition }
	p.Progress.Conditions = slices.DeleteFunc(p.Progress.Conditions, named)
}

func falseCondition(severity clusterv1beta1.ConditionSeverity, reason, message string) clusterv1beta1.Condition {
	return clusterv1beta1.Condition{Status: corev1.ConditionFalse, Severity: severity, Reason: reason, Message: message}
}

func (p *Pass) record(condition string, err error, waiting, failed string) {
	pending, isPending := requeue.AsPending(err)
	switch {
	case err == nil:
		p.MarkTrue(condition)
	case !isPending:
		p.set(condition, falseCondition(clusterv1beta1.ConditionSeverityError, failed, err.Error()))
	case pending.Held && waiting == reasonCreating && p.condition(condition).Status == corev1.ConditionTrue:
		// Being throttled says nothing against what was last seen.
	default:
		p.MarkFalse(condition, waiting, pending.Reason)
	}
}

// summarize sets Ready from the first False condition or, without one, from the pass's outcome.
func (p *Pass) summarize(err error) {
	for _, condition := range p.Progress.Conditions {
		if condition.Type != ready && condition.Status == corev1.ConditionFalse {
			p.set(ready, condition)
			return
		}
	}
	if _, isPending := requeue.AsPending(err); isPending && len(p.Progress.Conditions) > 1 {
		err = nil // every step is done, and the reconciler only wants another look
	}
	p.record(ready, err, reasonCreating, reasonFailed)
}

func (p *Pass) condition(name string) clusterv1beta1.Condition {
	for _, condition := range p.Progress.Conditions {
		if string(condition.Type) == name {
			return condition
		}
	}
	return clusterv1beta1.Condition{}
}

func (p *Pass) set(name string, condition clusterv1beta1.Condition) {
	old := p.condition(name)
	condition.Type, condition.LastTransitionTime = clusterv1beta1.ConditionType(name), old.LastTransitionTime
	if old.Status != condition.Status {
		condition.LastTransitionTime = metav1.Now().Rfc3339Copy()
	}
	conditions := &p.Progress.Conditions
	switch at := slices.IndexFunc(*conditions, func(c clusterv1beta1.Condition) bool { return c.Type == condition.Type }); {
	case at >= 0:
		(*conditions)[at] = condition
	case name == ready:
		*conditions = slices.Insert(*conditions, 0, condition)
	default:
		*conditions = append(*conditions, condition)
	}
}
