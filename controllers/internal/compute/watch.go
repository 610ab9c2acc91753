package compute

import (
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/controllers/internal/loop"
)

// OnMachine wakes a Machine's infrastructure object, if it is of this kind, when
// the Machine gets its bootstrap data and when its Node falls ill or recovers.
// A sick Node is the first sign of an eviction or of a deletion from outside.
func OnMachine(kind string) loop.Watch {
	view := func(m *clusterv1.Machine) [3]bool {
		node := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineNodeReadyCondition)
		sick := m.Status.NodeRef.IsDefined() && node != nil && node.Status != "True"
		return [3]bool{m.Spec.Bootstrap.DataSecretName != nil, sick, sick && node.Reason == clusterv1.MachineNodeDeletedReason}
	}
	return loop.On(&clusterv1.Machine{}, view, func(m *clusterv1.Machine) string {
		if m.Spec.InfrastructureRef.Kind != kind {
			return ""
		}
		return m.Spec.InfrastructureRef.Name
	})
}
