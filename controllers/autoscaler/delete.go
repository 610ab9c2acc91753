package autoscaler

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/controllers/defect"
)

// isolatedSizes have a host to themselves, and cannot be deleted by force.
var isolatedSizes = []string{
	"standard_e80ids_v4", "standard_e80is_v4", "standard_e104i_v5", "standard_e104is_v5",
	"standard_e104id_v5", "standard_e104ids_v5", "standard_m192is_v2", "standard_m192ims_v2",
	"standard_m192ids_v2", "standard_m192idms_v2", "standard_f72s_v2", "standard_m128ms",
}

// A Node names an instance to delete.
type Node struct {
	// ProviderID is that of the instance.
	ProviderID string
	// Unregistered marks an instance that never joined the cluster. Azure may
	// not count it, so after deleting it the size is read and not worked out.
	Unregistered bool
}

// A batch is the instances of one delete request.
type batch struct {
	ids          []string
	unregistered bool
	force        bool
	sizeAfter    int
}

// DeleteNodes deletes instances in one request, leaving out those that are
// already being deleted. It returns once Azure has accepted the request. It
// deletes none if one is foreign or if fewer than the minimum would remain.
func (s *ScaleSet) DeleteNodes(ctx context.Context, nodes ...Node) error {
	if !s.client.options.Defects.Has(defect.ConcurrentDeletes) {
		if err := s.submissions.take(ctx); err != nil {
			return err
		}
		defer s.submissions.release()
	}
	victims, err := during(ctx, s.client.caches, func() (batch, error) { return s.planDeletion(ctx, nodes) })
	if err == nil && len(victims.ids) > 0 {
		err = s.startDeletion(ctx, victims)
	}
	if err != nil {
		return fmt.Errorf("deleting from %s: %w", s.name, err)
	}
	return nil
}

func (s *ScaleSet) planDeletion(ctx context.Context, nodes []Node) (batch, error) {
	if err := s.refreshInstances(ctx); err != nil {
		return batch{}, err
	}
	victims := batch{force: s.client.config.ForceDelete && allowsForce(s.model)}
	for _, node := range nodes {
		at := slices.IndexFunc(s.instances, func(i Instance) bool { return strings.EqualFold(i.ProviderID, node.ProviderID) })
		if at < 0 {
			return batch{}, fmt.Errorf("node %s does not belong to it", node.ProviderID)
		}
		if instance := s.instances[at]; !s.isLeaving(instance) && !slices.Contains(victims.ids, instance.ID) {
			victims.ids = append(victims.ids, instance.ID)
			victims.unregistered = victims.unregistered || node.Unregistered
		}
	}
	victims.sizeAfter = s.size - len(victims.ids)

	// The size may still count instances that are on their way out.
	staying := 0
	for _, instance := range s.instances {
		if !s.isLeaving(instance) {
			staying++
		}
	}
	left, limit := min(s.size, staying)-len(victims.ids), s.Group().Min
	if len(victims.ids) > 0 && left < limit {
		return batch{}, fmt.Errorf("%d would remain, below the minimum of %d", max(left, 0), limit)
	}
	return victims, nil
}

func (s *ScaleSet) isLeaving(instance Instance) bool {
	return instance.State == Deleting || s.leaving[instance.ID]
}

func allowsForce(model *armcompute.VirtualMachineScaleSet) bool {
	return properties(model).HostGroup == nil && !slices.Contains(isolatedSizes, strings.ToLower(ptr.Deref(model.SKU.Name, "")))
}

func (s *ScaleSet) startDeletion(ctx context.Context, victims batch) error {
	deletion, err := s.submitDeletion(ctx, victims)
	if err != nil {
		// Either the request may have taken effect, or Azure knows something that the caches do not.
		if _, throttled := throttledUntil(err); !throttled {
			s.client.caches.update(s.expireAll)
		}
		return err
	}
	if !s.client.options.Defects.Has(defect.StaleSizeAfterDelete) {
		s.client.caches.update(func() { s.recordDeletion(victims) })
	}
	go s.awaitDeletion(deletion, victims)
	return nil
}

func (s *ScaleSet) recordDeletion(victims batch) {
	for _, id := range victims.ids {
		s.leaving[id] = true
	}
	if s.client.config.StrictCacheUpdates {
		return
	}
	for i, instance := range s.instances {
		if s.leaving[instance.ID] {
			s.instances[i].State, s.instances[i].Failure = Deleting, nil
		}
	}
	if victims.unregistered {
		s.expireSize()
	} else {
		s.recordSize(victims.sizeAfter)
	}
}

type deleteOperation = operation[armcompute.VirtualMachineScaleSetsClientDeleteInstancesResponse]

func (s *ScaleSet) submitDeletion(ctx context.Context, victims batch) (deleteOperation, error) {
	var deletion deleteOperation
	ctx, cancel := deletion.submitting(ctx)
	defer cancel()
	submit := func(force *bool) (err error) {
		deletion.poller, err = s.client.compute.NewVirtualMachineScaleSetsClient().BeginDeleteInstances(ctx,
			s.client.config.ResourceGroup, s.name,
			armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: to.SliceOfPtrs(victims.ids...)},
			&armcompute.VirtualMachineScaleSetsClientBeginDeleteInstancesOptions{ForceDeletion: force})
		return err
	}
	if victims.force {
		err := submit(ptr.To(true))
		// Compute gives its throttling the same code.
		if _, throttled := throttledUntil(err); throttled || codeOf(err) != "OperationNotAllowed" {
			return deletion, err
		}
	}
	err := submit(nil)
	return deletion, err
}

func (s *ScaleSet) awaitDeletion(deletion deleteOperation, victims batch) {
	ctx := s.client.lifetime
	_, err := deletion.wait(ctx)
	if codeOf(err) == "OperationPreempted" {
		err = s.retryDeletion(ctx, victims)
	}
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Deletion failed", "scaleSet", s.name, "instances", victims.ids)
	}
	s.client.caches.update(func() {
		for _, id := range victims.ids {
			delete(s.leaving, id)
		}
		switch {
		case err != nil && s.client.options.Defects.Has(defect.FailedDeleteShrinksSize):
			s.expireInstances()
		case err != nil || s.client.config.StrictCacheUpdates:
			s.expireAll()
		}
	})
}

// retryDeletion plans again, because the write that preempted the deletion
// may have removed the victims, or enough others to reach the minimum.
func (s *ScaleSet) retryDeletion(ctx context.Context, victims batch) error {
	deletion, err := during(ctx, s.submissions, func() (deleteOperation, error) {
		again, err := during(ctx, s.client.caches, func() (batch, error) { return s.replanDeletion(ctx, victims) })
		if err != nil || len(again.ids) == 0 {
			return deleteOperation{}, err
		}
		deletion, err := s.submitDeletion(ctx, again)
		if err == nil {
			s.client.caches.update(func() { s.recordDeletion(again) })
		}
		return deletion, err
	})
	if err != nil || deletion.poller == nil {
		return err
	}
	_, err = deletion.wait(ctx)
	return err
}

func (s *ScaleSet) replanDeletion(ctx context.Context, victims batch) (batch, error) {
	for _, id := range victims.ids {
		delete(s.leaving, id)
	}
	s.expireAll()
	if err := s.refreshInstances(ctx); err != nil {
		return batch{}, err
	}
	var nodes []Node
	for _, instance := range s.instances {
		if slices.Contains(victims.ids, instance.ID) {
			nodes = append(nodes, Node{ProviderID: instance.ProviderID, Unregistered: victims.unregistered})
		}
	}
	return s.planDeletion(ctx, nodes)
}
