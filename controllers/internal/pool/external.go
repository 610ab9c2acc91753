package pool

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/azure"
)

// externallyManaged reports whether something else, such as an autoscaler, decides the pool's size.
func externallyManaged(owner *clusterv1.MachinePool) bool {
	value, ok := owner.Annotations[clusterv1.ReplicasManagedByAnnotation]
	return ok && value != "false" || owner.Annotations[infrav1.ReplicasManagedByAutoscalerAnnotation] == "true"
}

// followCapacity copies the capacity of an externally managed set into the MachinePool.
func (p *pool) followCapacity(ctx context.Context) error {
	if !p.external || p.set == nil || p.state == infrav1.Deleting || p.capacity() == p.replicas {
		return nil
	}
	before := p.owner.DeepCopy()
	p.replicas, p.owner.Spec.Replicas = p.capacity(), new(int32(p.capacity()))
	// The lock protects a user who has just taken the size back.
	return p.Client.Patch(ctx, p.owner, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// refreshModel keeps an externally managed set ready for instances that can be
// added at any time. It is a PATCH without a capacity, and so cannot undo a resize.
func (p *pool) refreshModel(ctx context.Context) error {
	stale := p.bootstrapDataChanged() && !p.Defects.Has(defect.StaleBootstrapData)
	neverCameUp := azure.Broken(p.state) && !p.object.Status.Ready
	if !stale && !p.modelChanged() && !p.templateChanged() && !neverCameUp {
		return nil
	}
	// The model of a PATCH has only the members that can change, so decoding drops the others.
	whole, err := json.Marshal(p.updatedProfile())
	if err != nil {
		return err
	}
	profile, err := azure.Decode[armcompute.VirtualMachineScaleSetUpdateVMProfile](whole)
	if err != nil {
		return err
	}
	profile.NetworkProfile = nil
	update := &armcompute.VirtualMachineScaleSetUpdate{
		SKU: &armcompute.SKU{Name: &p.spec.Template.VMSize}, Tags: p.tags(), Zones: p.zones(), Identity: p.identity(), Plan: p.plan(),
		Properties: &armcompute.VirtualMachineScaleSetUpdateProperties{VirtualMachineProfile: profile},
	}
	return p.send(ctx, azure.Request{Method: http.MethodPatch, Header: p.unlessChanged(), Body: update})
}
