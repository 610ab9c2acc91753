package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/controllers/defect"
)

// State is what an autoscaler needs to know of an instance's life.
type State string

// The states of an instance.
const (
	Creating State = "Creating"
	Running  State = "Running"
	Deleting State = "Deleting"
)

// An Instance is a virtual machine of a scale set.
type Instance struct {
	// ID is the instance ID: a number, or the VM's name in a flexible set.
	ID string
	// ProviderID is what its Node has as spec.providerID.
	ProviderID string
	// State is where it is in its life.
	State State
	// Failure is set when a Creating instance will never run. An autoscaler deletes those.
	Failure *Failure
}

// A Failure says why an instance could not be created.
type Failure struct {
	// OutOfResources suggests that another scale set should be tried.
	OutOfResources bool
	// Code and Message describe the error.
	Code, Message string
}

// A report is what Azure says of an instance, in either orchestration mode.
type report struct {
	id, resourceID, provisioningState string
	statuses                          []*armcompute.InstanceViewStatus
	extensions                        []*armcompute.VirtualMachineExtensionInstanceView
}

// Instances returns the scale set's instances in order of ID, from the cache
// while that lasts, and for longer while listing them is throttled.
func (s *ScaleSet) Instances(ctx context.Context) ([]Instance, error) {
	return during(ctx, s.client.caches, func() ([]Instance, error) {
		if err := s.refreshInstances(ctx); err != nil {
			return nil, err
		}
		return slices.Clone(s.instances), nil
	})
}

func (s *ScaleSet) refreshInstances(ctx context.Context) error {
	if err := s.refreshSize(ctx); err != nil {
		return err
	}
	now := time.Now()
	if now.Before(s.listNotBefore) || now.Before(s.instancesExpiry) && len(s.instances) == s.size {
		return nil
	}
	list := s.listUniform
	if isFlexible(s.model) {
		list = s.listFlexible
	}
	reports, err := list(ctx)
	if until, throttled := throttledUntil(err); throttled && s.instances != nil {
		s.listNotBefore = until
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing instances of %s: %w", s.name, err)
	}
	s.instances = s.interpretAll(reports)
	// The harness seeds math/rand; it cannot seed math/rand/v2.
	jitter := rand.Intn(s.client.config.InstancesJitter + 1)
	s.instancesExpiry = now.Add(seconds(s.client.config.InstancesLifetime - jitter))
	return nil
}

func (s *ScaleSet) listUniform(ctx context.Context) ([]report, error) {
	pager := s.client.compute.NewVirtualMachineScaleSetVMsClient().NewListPager(s.client.config.ResourceGroup, s.name,
		&armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: ptr.To("instanceView")})
	return collect(ctx, pager, func(page armcompute.VirtualMachineScaleSetVMsClientListResponse) (reports []report) {
		for _, vm := range page.Value {
			properties := ptr.Deref(vm.Properties, armcompute.VirtualMachineScaleSetVMProperties{})
			view := ptr.Deref(properties.InstanceView, armcompute.VirtualMachineScaleSetVMInstanceView{})
			reports = append(reports, report{
				id: ptr.Deref(vm.InstanceID, ""), resourceID: ptr.Deref(vm.ID, ""),
				provisioningState: ptr.Deref(properties.ProvisioningState, ""), statuses: view.Statuses, extensions: view.Extensions,
			})
		}
		return reports
	})
}

func (s *ScaleSet) listFlexible(ctx context.Context) ([]report, error) {
	if !s.client.config.FlexibleNodes {
		return nil, errors.New("a flexible scale set needs enableVmssFlexNodes")
	}
	pager := s.client.compute.NewVirtualMachinesClient().NewListPager(s.client.config.ResourceGroup,
		&armcompute.VirtualMachinesClientListOptions{
			Filter: ptr.To(fmt.Sprintf("'virtualMachineScaleSet/id' eq '%s'", ptr.Deref(s.model.ID, ""))),
			Expand: ptr.To(armcompute.ExpandTypeForListVMsInstanceView),
		})
	return collect(ctx, pager, func(page armcompute.VirtualMachinesClientListResponse) (reports []report) {
		for _, vm := range page.Value {
			properties := ptr.Deref(vm.Properties, armcompute.VirtualMachineProperties{})
			view := ptr.Deref(properties.InstanceView, armcompute.VirtualMachineInstanceView{})
			reports = append(reports, report{
				id: ptr.Deref(vm.Name, ""), resourceID: ptr.Deref(vm.ID, ""),
				provisioningState: ptr.Deref(properties.ProvisioningState, ""), statuses: view.Statuses,
			})
		}
		return reports
	})
}

func (s *ScaleSet) interpretAll(reports []report) []Instance {
	previous := map[string]Instance{}
	for _, instance := range s.instances {
		previous[instance.ID] = instance
	}
	instances := make([]Instance, 0, len(reports))
	for _, report := range reports {
		instances = append(instances, s.interpret(report, previous[report.id]))
	}
	slices.SortFunc(instances, func(a, b Instance) int { return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID)) })
	return instances
}

func (s *ScaleSet) interpret(r report, previous Instance) Instance {
	config := s.client.config
	instance := Instance{ID: r.id, ProviderID: providerID(r.resourceID), State: Running}
	if r.provisioningState == "Deleting" || s.leaving[r.id] && !config.StrictCacheUpdates {
		instance.State = Deleting
		return instance
	}
	switch r.provisioningState {
	case "Creating":
		instance.State = Creating
	case "Updating", "":
		// An update hides what the instance was doing, but is no part of a deletion.
		if previous.State == Creating && !isFlexible(s.model) {
			instance.State = Creating
			if !r.isPowered() {
				instance.Failure = previous.Failure
			}
		}
	case "Failed":
		// Any later operation can fail, so only the power state tells a failed creation.
		neverRan := !r.isPowered() || s.client.options.Defects.Has(defect.FailedMeansNotCreated)
		if config.FastDeleteOnFailedProvisioning && neverRan {
			instance.State = Creating
			instance.Failure = &Failure{
				OutOfResources: true, Code: "provisioning-state-failed", Message: "Azure failed to provision the instance",
			}
		}
	}
	if messages := r.bootstrapErrors(); config.DetailedCSEMessage && len(messages) > 0 {
		instance.State = Creating
		instance.Failure = &Failure{Code: "VMExtensionProvisioningFailed", Message: strings.Join(messages, "; ")}
	}
	return instance
}

func (r report) isPowered() bool {
	return slices.ContainsFunc(r.statuses, func(status *armcompute.InstanceViewStatus) bool {
		code := ptr.Deref(status.Code, "")
		return code == "PowerState/running" || code == "PowerState/starting"
	})
}

// bootstrapErrors returns the errors of the custom script extension that sets a node up.
func (r report) bootstrapErrors() (messages []string) {
	for _, extension := range r.extensions {
		if !strings.EqualFold(ptr.Deref(extension.Name, ""), "vmssCSE") {
			continue
		}
		for _, status := range extension.Statuses {
			if ptr.Deref(status.Level, "") == armcompute.StatusLevelTypesError {
				messages = append(messages, ptr.Deref(status.Message, ""))
			}
		}
	}
	return messages
}
