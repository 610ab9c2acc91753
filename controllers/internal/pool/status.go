package pool

import (
	"cmp"
	"slices"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

const (
	bootstrapSucceeded      = "BootstrapSucceeded"
	scaleSetRunning         = "ScaleSetRunning"
	scaleSetModelUpdated    = "ScaleSetModelUpdated"
	scaleSetDesiredReplicas = "ScaleSetDesiredReplicas"
)

// reportOperation records how the set's last write ended. The record stays as it is while
// the next write is running.
func (p *pool) reportOperation(err error) {
	if _, pending := requeue.AsPending(err); !pending && (err != nil || !azure.Broken(p.state)) {
		_ = p.Report(bootstrapSucceeded, err) // the caller returns it
	}
}

// reportStatus tells Cluster API what the pool has. It is done when the pool has settled.
func (p *pool) reportStatus() error {
	status := &p.object.Status
	ready := p.count(func(m *member) bool { return m.staying() && m.ready() })
	sized := ready == p.replicas && len(p.members) == p.replicas
	updated := p.count(func(m *member) bool { return m.staying() && !p.latest(m) }) == 0

	status.InfrastructureMachineKind = "AzureMachinePoolMachine"
	p.spec.ProviderIDList = p.providerIDs()
	status.Replicas, status.ProvisioningState = int32(ready), p.state
	if p.state == infrav1.Succeeded && !sized {
		status.ProvisioningState = infrav1.Updating
	}
	if sized {
		status.LastReconciledReplicas = new(int32(p.replicas))
	}
	// While this is false Cluster API ignores providerIDList, so neither scaling nor a failed instance may clear it.
	running := p.state == infrav1.Succeeded || p.state == infrav1.Updating
	status.Ready = running || azure.Broken(p.state) && (status.Ready || ready > 0)
	if !sized && p.Defects.Has(defect.UnreadyWhileScaling) {
		status.Ready = false
	}

	p.mark(scaleSetRunning, running, "ScaleSet"+string(cmp.Or(p.state, infrav1.Creating)))
	p.mark(scaleSetModelUpdated, updated, "ScaleSetModelOutOfDate")
	if len(p.members) > p.replicas {
		p.mark(scaleSetDesiredReplicas, sized, "ScaleSetScalingDown")
	} else {
		p.mark(scaleSetDesiredReplicas, sized, "ScaleSetScalingUp")
	}
	// Nothing in Kubernetes announces an external resize, so such a pool is always requeued.
	if !sized || !updated || p.state != infrav1.Succeeded || p.external {
		return requeue.After(p.Intervals.PoolRequeue, "following the scale set")
	}
	return nil
}

func (p *pool) mark(condition string, holds bool, reason string) {
	if holds {
		p.MarkTrue(condition)
	} else {
		p.MarkFalse(condition, reason, "")
	}
}

func (p *pool) providerIDs() []string {
	var ids []string
	for _, m := range p.members {
		if m.poolMachine != nil {
			ids = append(ids, m.poolMachine.Spec.ProviderID)
		}
	}
	if !p.Defects.Has(defect.UnsortedProviderIDs) {
		slices.Sort(ids)
	}
	return ids
}
