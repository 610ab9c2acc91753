package autoscaler

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"
)

// A ScaleSet is one group of nodes that the autoscaler may resize.
type ScaleSet struct {
	client   *Client
	name     string
	declared bool
	group    atomic.Pointer[Group] // a discovered set's limits follow its tags

	// submissions is held from a write's checks until the caches show the
	// write. It is taken before the client's caches.
	submissions lock

	// The client's lock named caches guards the rest. A model is replaced, never changed.
	model           *armcompute.VirtualMachineScaleSet
	size            int
	sizeExpiry      time.Time
	disputed        bool       // a later reply has contradicted the size before its expiry
	shrunk          bool       // a list has lowered the size, and no read of the set itself has confirmed that
	instances       []Instance // nil until first listed
	instancesExpiry time.Time
	listNotBefore   time.Time       // the end of the last throttling of the instance list
	leaving         map[string]bool // IDs of instances whose deletion is accepted and has not ended
}

// Group returns the scale set's name and limits.
func (s *ScaleSet) Group() Group { return *s.group.Load() }

// TargetSize returns the scale set's capacity, from the cache while that lasts.
func (s *ScaleSet) TargetSize(ctx context.Context) (int, error) {
	return during(ctx, s.client.caches, func() (int, error) {
		if err := s.refreshSize(ctx); err != nil {
			return 0, err
		}
		return s.size, nil
	})
}

// DecreaseTargetSize only refreshes the caches. Azure has no unfulfilled
// requests to withdraw, and lowering the capacity would let it pick victims.
func (s *ScaleSet) DecreaseTargetSize(ctx context.Context) error {
	s.client.caches.update(s.expireAll)
	_, err := s.TargetSize(ctx)
	return err
}

func (s *ScaleSet) refreshSize(ctx context.Context) error {
	// Either that reply was stale, or someone else has resized the set.
	if s.disputed {
		return s.readModel(ctx)
	}
	if time.Now().Before(s.sizeExpiry) {
		return nil
	}
	// Evictions change a spot set's size at any moment, so the list is too old for it.
	if s.model != nil && isSpot(s.model) {
		return s.readModel(ctx)
	}
	if err := s.client.refreshList(ctx); err != nil {
		return err
	}
	model := s.client.models[strings.ToLower(s.name)]
	if model == nil {
		return fmt.Errorf("resource group %s has no scale set %s", s.client.config.ResourceGroup, s.name)
	}
	if isSpot(model) {
		return s.readModel(ctx)
	}
	before := s.size
	err := s.adopt(model, s.client.listExpiry)
	s.shrunk = s.shrunk || s.size < before
	return err
}

func (s *ScaleSet) readModel(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.client.compute.NewVirtualMachineScaleSetsClient().Get(ctx, s.client.config.ResourceGroup, s.name, nil)
	if err != nil {
		return fmt.Errorf("reading scale set %s: %w", s.name, err)
	}
	model := &reply.VirtualMachineScaleSet
	s.shrunk = false
	return s.adopt(model, time.Now().Add(s.sizeLifetime(model)))
}

func (s *ScaleSet) adopt(model *armcompute.VirtualMachineScaleSet, expiry time.Time) error {
	if model.SKU == nil || model.SKU.Capacity == nil {
		return fmt.Errorf("the size of scale set %s is unknown", s.name)
	}
	size := int(*model.SKU.Capacity)
	if size != s.size {
		s.expireInstances()
	}
	s.model, s.size, s.sizeExpiry, s.disputed = model, size, expiry, false
	return nil
}

// compare notes a newly read model that disagrees with a size still in force.
func (s *ScaleSet) compare(read *armcompute.VirtualMachineScaleSet) {
	if read != nil && read.SKU != nil && time.Now().Before(s.sizeExpiry) && ptr.Deref(read.SKU.Capacity, 0) != int64(s.size) {
		s.disputed = true
	}
}

// recordSize caches the size that an accepted write leads to, for a whole
// lifetime: a list from before the write must not bring the old size back.
func (s *ScaleSet) recordSize(size int) {
	s.size, s.sizeExpiry = size, time.Now().Add(s.sizeLifetime(s.model))
}

func (s *ScaleSet) sizeLifetime(model *armcompute.VirtualMachineScaleSet) time.Duration {
	if isSpot(model) {
		return seconds(s.client.config.SpotSizeLifetime)
	}
	return seconds(s.client.config.ListLifetime)
}

// expireSize expires the list too, because the size is refilled from it.
func (s *ScaleSet) expireSize() { s.sizeExpiry, s.client.listExpiry = time.Time{}, time.Time{} }

func (s *ScaleSet) expireInstances() { s.instancesExpiry = time.Time{} }

func (s *ScaleSet) expireAll() {
	s.expireSize()
	s.expireInstances()
}

func properties(model *armcompute.VirtualMachineScaleSet) armcompute.VirtualMachineScaleSetProperties {
	return ptr.Deref(model.Properties, armcompute.VirtualMachineScaleSetProperties{})
}

func profile(model *armcompute.VirtualMachineScaleSet) armcompute.VirtualMachineScaleSetVMProfile {
	return ptr.Deref(properties(model).VirtualMachineProfile, armcompute.VirtualMachineScaleSetVMProfile{})
}

func isSpot(model *armcompute.VirtualMachineScaleSet) bool {
	return ptr.Deref(profile(model).Priority, "") == armcompute.VirtualMachinePriorityTypesSpot
}

func isFlexible(model *armcompute.VirtualMachineScaleSet) bool {
	return ptr.Deref(properties(model).OrchestrationMode, "") == armcompute.OrchestrationModeFlexible
}
