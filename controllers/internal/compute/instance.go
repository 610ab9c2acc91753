package compute

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
)

// Instance is a virtual machine, standalone or in a scale set of either mode.
type Instance struct {
	ID           string
	Name         string
	InstanceID   string // in a uniform scale set only
	ComputerName string
	State        infrav1.ProvisioningState
	Power        string // such as "running"; empty if Azure does not say
	Model        Model
	Tags         map[string]string
	Principal    *string // of its system-assigned identity, if it has one
}

// Off reports whether the machine is powered off, or on its way there.
func (i *Instance) Off() bool { return i.Power != "" && i.Power != "running" && i.Power != "starting" }

// Deallocated reports whether the machine has lost its host, as an evicted spot machine has.
func (i *Instance) Deallocated() bool { return i.Power == "deallocated" }

// GetInstance reads a machine. It returns nil if there is none.
func GetInstance(ctx context.Context, client *azure.Client, id string) (*Instance, error) {
	vm, err := azure.Get[armcompute.VirtualMachineScaleSetVM](ctx, client, id, azure.WithInstanceView())
	if vm == nil {
		return nil, err
	}
	return instanceOf(vm), nil
}

// ListInstances lists the machines of a scale set.
func ListInstances(ctx context.Context, client *azure.Client, setID string, flexible bool) ([]*Instance, error) {
	path, query := setID+"/virtualMachines", azure.WithInstanceView()
	if flexible {
		// The set's own list has only stubs.
		path = setID[:strings.LastIndex(setID, "/virtualMachineScaleSets/")] + "/virtualMachines"
		query.Set("$filter", "'virtualMachineScaleSet/id' eq '"+setID+"'")
	}
	vms, err := azure.List[*armcompute.VirtualMachineScaleSetVM](ctx, client, path, query)
	instances := make([]*Instance, len(vms))
	for i, vm := range vms {
		instances[i] = instanceOf(vm)
	}
	return instances, err
}

// instanceOf also serves standalone machines, whose documents agree in every field read here.
func instanceOf(vm *armcompute.VirtualMachineScaleSetVM) *Instance {
	properties := ptr.Deref(vm.Properties, armcompute.VirtualMachineScaleSetVMProperties{})
	size := cmp.Or(
		string(ptr.Deref(ptr.Deref(properties.HardwareProfile, armcompute.HardwareProfile{}).VMSize, "")),
		ptr.Deref(ptr.Deref(vm.SKU, armcompute.SKU{}).Name, ""),
	)
	instance := &Instance{
		ID: ptr.Deref(vm.ID, ""), Name: ptr.Deref(vm.Name, ""), InstanceID: ptr.Deref(vm.InstanceID, ""),
		ComputerName: ptr.Deref(ptr.Deref(properties.OSProfile, armcompute.OSProfile{}).ComputerName, ""),
		State:        infrav1.ProvisioningState(ptr.Deref(properties.ProvisioningState, string(infrav1.Creating))),
		Model:        ModelOf(size, ptr.Deref(properties.StorageProfile, armcompute.StorageProfile{}).ImageReference),
		Tags:         azure.PlainTags(vm.Tags),
		Principal:    ptr.Deref(vm.Identity, armcompute.VirtualMachineIdentity{}).PrincipalID,
	}
	if properties.InstanceView != nil {
		for _, status := range properties.InstanceView.Statuses {
			if power, ok := strings.CutPrefix(ptr.Deref(status.Code, ""), "PowerState/"); ok {
				instance.Power = power
			}
		}
	}
	return instance
}
