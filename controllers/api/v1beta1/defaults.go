package v1beta1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
)

// Default fills in what the manifest left out.
func (o *AzureMachine) Default() { o.Spec.setDefaults() }

// Default fills in what the manifest left out.
func (o *AzureMachineTemplate) Default() { o.Spec.Template.Spec.setDefaults() }

// Default fills in what the manifest left out.
func (o *AzureMachinePool) Default() {
	o.Spec.Template.setDefaults()
	setDefault(&o.Spec.OrchestrationMode, Uniform)
	setDefault(&o.Spec.Strategy.Type, "RollingUpdate")
	rolling := &o.Spec.Strategy.RollingUpdate
	setDefault(&rolling.MaxSurge, new(intstr.FromInt32(1)))
	setDefault(&rolling.MaxUnavailable, new(intstr.FromInt32(0)))
	setDefault(&rolling.DeletePolicy, Oldest)
}

// Default fills in what the manifest left out.
func (o *AzureManagedControlPlane) Default() {
	spec := &o.Spec
	if spec.Version != "" && !strings.HasPrefix(spec.Version, "v") {
		spec.Version = "v" + spec.Version
	}
	setDefault(&spec.ResourceGroupName, o.Labels[clusterv1beta1.ClusterNameLabel]) // which a ClusterClass sets
	setDefault(&spec.NodeResourceGroupName, fmt.Sprintf("MC_%s_%s_%s", spec.ResourceGroupName, o.Name, regionInName(spec.Location)))
	setDefault(&spec.DNSPrefix, o.Name)
	setDefault(&spec.NetworkPlugin, "azure")
	vnet := &spec.VirtualNetwork
	setDefault(&vnet.Name, o.Name)
	setDefault(&vnet.ResourceGroup, spec.ResourceGroupName)
	setDefault(&vnet.CIDRBlock, "10.0.0.0/8")
	setDefault(&vnet.Subnet.Name, o.Name)
	setDefault(&vnet.Subnet.CIDRBlock, "10.240.0.0/16")
}

// Default fills in what the manifest left out.
func (o *AzureManagedMachinePool) Default() {
	setDefault(&o.Spec.Name, o.Name)
	setDefault(&o.Spec.OSType, Linux)
}

func (vm *VirtualMachine) setDefaults() {
	setDefault(&vm.OSDisk.OSType, Linux)
	if vm.SpotVMOptions != nil {
		// A machine with an ephemeral disk cannot be deallocated.
		policy := "Deallocate"
		if vm.OSDisk.DiffDiskSettings != nil {
			policy = "Delete"
		}
		setDefault(&vm.SpotVMOptions.EvictionPolicy, policy)
	}
	for i := range vm.DataDisks {
		vm.DataDisks[i].Lun = cmp.Or(vm.DataDisks[i].Lun, new(vm.freeLun()))
	}
}

func (vm *VirtualMachine) freeLun() int32 {
	var lun int32
	for slices.ContainsFunc(vm.DataDisks, func(d DataDisk) bool { return d.Lun != nil && *d.Lun == lun }) {
		lun++
	}
	return lun
}

// regionInName spells a location as part of another name. Azure takes "West US 2"
// as a location, but no space in the name of a group or a host.
func regionInName(location string) string { return strings.ReplaceAll(location, " ", "") }
