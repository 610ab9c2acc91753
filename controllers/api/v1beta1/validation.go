package v1beta1

import (
	"encoding/base64"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
)

var specPath = field.NewPath("spec")

// problems collects what is wrong with an object.
// +kubebuilder:object:generate=false
type problems struct{ list field.ErrorList }

func (p *problems) require(ok bool, path *field.Path, why string) {
	if !ok {
		p.list = append(p.list, field.Required(path, why))
	}
}

func (p *problems) check(ok bool, path *field.Path, value any, why string) {
	if !ok {
		p.list = append(p.list, field.Invalid(path, value, why))
	}
}

func (p *problems) immutable(path *field.Path, now, before string) {
	p.check(now == before, path, now, "cannot be changed from "+before)
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureCluster) Validate(old *AzureCluster) field.ErrorList {
	var p problems
	p.require(o.Spec.Location != "", specPath.Child("location"), "an Azure region")
	p.require(o.Spec.SubscriptionID != "", specPath.Child("subscriptionID"), "an Azure subscription")
	p.require(o.Spec.IdentityRef != nil, specPath.Child("identityRef"), "an AzureClusterIdentity")
	p.network(specPath.Child("networkSpec"), &o.Spec.NetworkSpec)
	p.clusterNames(o)
	if old != nil {
		p.immutable(specPath.Child("location"), o.Spec.Location, old.Spec.Location)
		p.immutable(specPath.Child("subscriptionID"), o.Spec.SubscriptionID, old.Spec.SubscriptionID)
		p.immutable(specPath.Child("resourceGroup"), o.Spec.ResourceGroup, old.Spec.ResourceGroup)
		p.check(o.hasControlPlane() == old.hasControlPlane(),
			specPath.Child("controlPlaneEnabled"), o.hasControlPlane(), "cannot be changed")
		if now, before := o.Spec.NetworkSpec.APIServerLB, old.Spec.NetworkSpec.APIServerLB; now != nil && before != nil {
			p.immutable(specPath.Child("networkSpec", "apiServerLB", "type"), string(now.Type), string(before.Type))
		}
		p.immutable(specPath.Child("networkSpec", "vnet", "name"), o.Spec.NetworkSpec.Vnet.Name, old.Spec.NetworkSpec.Vnet.Name)
		p.immutable(specPath.Child("networkSpec", "vnet", "resourceGroup"),
			o.Spec.NetworkSpec.Vnet.ResourceGroup, old.Spec.NetworkSpec.Vnet.ResourceGroup)
	}
	return p.list
}

func (p *problems) network(path *field.Path, network *NetworkSpec) {
	p.ranges(path.Child("vnet", "cidrBlocks"), network.Vnet.CIDRBlocks)
	for i, subnet := range network.Subnets {
		at := path.Child("subnets").Index(i)
		p.require(subnet.Role != "", at.Child("role"), "node, control-plane or cluster")
		repeated := slices.ContainsFunc(network.Subnets[:i], func(s Subnet) bool { return s.Name == subnet.Name })
		p.check(!repeated, at.Child("name"), subnet.Name, "another subnet has this name")
		p.ranges(at.Child("cidrBlocks"), subnet.CIDRBlocks)
		for j, rule := range subnet.SecurityGroup.SecurityRules {
			at := at.Child("securityGroup", "securityRules").Index(j).Child("priority")
			p.check(100 <= rule.Priority && rule.Priority <= 4096, at, rule.Priority, "must be between 100 and 4096")
		}
	}
}

func (p *problems) ranges(path *field.Path, blocks []string) {
	for i, block := range blocks {
		_, err := netip.ParsePrefix(block)
		p.check(err == nil, path.Index(i), block, "must be an address range such as 10.0.0.0/16")
	}
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureMachine) Validate(old *AzureMachine) field.ErrorList {
	var p problems
	p.size(specPath.Child("vmSize"), o.Spec.VMSize)
	p.virtualMachine(specPath, &o.Spec.VirtualMachine)
	if o.Spec.OSDisk.OSType != Windows { // whose names are shortened
		p.fits(namePath, o.Name, "a virtual machine", 64)
	}
	p.identity(specPath, &o.Spec.ManagedIdentity)
	if old != nil {
		p.immutable(specPath.Child("vmSize"), o.Spec.VMSize, old.Spec.VMSize)
		p.immutable(specPath.Child("osDisk", "osType"), o.Spec.OSDisk.OSType, old.Spec.OSDisk.OSType)
	}
	return p.list
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureMachineTemplate) Validate(old *AzureMachineTemplate) field.ErrorList {
	var p problems
	path, spec := specPath.Child("template", "spec"), &o.Spec.Template.Spec
	p.virtualMachine(path, &spec.VirtualMachine)
	p.identity(path, &spec.ManagedIdentity)
	if old != nil {
		p.immutable(path.Child("vmSize"), spec.VMSize, old.Spec.Template.Spec.VMSize)
	}
	return p.list
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureMachinePool) Validate(old *AzureMachinePool) field.ErrorList {
	var p problems
	p.require(o.Spec.Location != "", specPath.Child("location"), "an Azure region")
	p.size(specPath.Child("template", "vmSize"), o.Spec.Template.VMSize)
	p.virtualMachine(specPath.Child("template"), &o.Spec.Template)
	p.identity(specPath, &o.Spec.ManagedIdentity)
	path, rolling := specPath.Child("strategy", "rollingUpdate"), o.Spec.Strategy.RollingUpdate
	p.amount(path.Child("maxSurge"), rolling.MaxSurge)
	p.amount(path.Child("maxUnavailable"), rolling.MaxUnavailable)
	p.scaleSetName(o)
	// As upstream, only the two counts are refused. A percentage may round to zero anyway, so rollouts cope.
	zero := intstr.FromInt32(0)
	p.check(*rolling.MaxSurge != zero || *rolling.MaxUnavailable != zero,
		path.Child("maxUnavailable"), 0, "cannot be zero when maxSurge is")
	if old != nil {
		p.immutable(specPath.Child("location"), o.Spec.Location, old.Spec.Location)
		p.immutable(specPath.Child("template", "osDisk", "osType"), o.Spec.Template.OSDisk.OSType, old.Spec.Template.OSDisk.OSType)
		p.immutable(specPath.Child("orchestrationMode"), o.Spec.OrchestrationMode, old.Spec.OrchestrationMode)
	}
	return p.list
}

// amount checks a count or percentage.
func (p *problems) amount(path *field.Path, amount *intstr.IntOrString) {
	value, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true)
	p.check(err == nil && value >= 0, path, amount.String(), "must be a count or a percentage, and not negative")
}

func (p *problems) size(path *field.Path, size string) {
	p.require(size != "", path, "a size such as Standard_D2s_v3")
}

func (p *problems) virtualMachine(path *field.Path, vm *VirtualMachine) {
	_, err := base64.StdEncoding.DecodeString(vm.SSHPublicKey)
	p.check(err == nil, path.Child("sshPublicKey"), field.OmitValueType{}, "must be in base64")
	if size := vm.OSDisk.DiskSizeGB; size != nil {
		p.check(0 < *size && *size <= 4095, path.Child("osDisk", "diskSizeGB"), *size, "must be between 1 and 4095")
	}
	if image := vm.Image; image != nil {
		ways := []bool{image.ID != "", image.Marketplace != nil, image.ComputeGallery != nil, image.SharedGallery != nil}
		given := len(slices.DeleteFunc(ways, func(given bool) bool { return !given }))
		p.check(given == 1, path.Child("image"), field.OmitValueType{},
			"needs exactly one of id, marketplace, computeGallery and sharedGallery")
	}
	for i, disk := range vm.DataDisks {
		at, earlier := path.Child("dataDisks").Index(i), vm.DataDisks[:i]
		p.check(4 <= disk.DiskSizeGB && disk.DiskSizeGB <= 32767, at.Child("diskSizeGB"), disk.DiskSizeGB, "must be between 4 and 32767")
		p.check(!slices.ContainsFunc(earlier, func(d DataDisk) bool { return d.NameSuffix == disk.NameSuffix }),
			at.Child("nameSuffix"), disk.NameSuffix, "another disk has this suffix")
		p.check(!slices.ContainsFunc(earlier, func(d DataDisk) bool { return *d.Lun == *disk.Lun }),
			at.Child("lun"), *disk.Lun, "another disk has this number")
	}
}

func (p *problems) identity(path *field.Path, identity *ManagedIdentity) {
	p.require(identity.Identity != UserAssigned || len(identity.UserAssignedIdentities) > 0,
		path.Child("userAssignedIdentities"), "identity is UserAssigned")
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureManagedControlPlane) Validate(old *AzureManagedControlPlane) field.ErrorList {
	var p problems
	p.require(o.Spec.Version != "", specPath.Child("version"), "a Kubernetes version")
	p.require(o.Spec.Location != "", specPath.Child("location"), "an Azure region")
	p.require(o.Spec.ResourceGroupName != "", specPath.Child("resourceGroupName"), "a resource group")
	p.require(o.Spec.SubscriptionID != "", specPath.Child("subscriptionID"), "an Azure subscription")
	p.require(o.Spec.IdentityRef != nil, specPath.Child("identityRef"), "an AzureClusterIdentity")
	p.managedClusterNames(o)
	if old != nil {
		now, errNow := version.ParseGeneric(o.Spec.Version)
		before, errBefore := version.ParseGeneric(old.Spec.Version)
		p.check(errNow != nil || errBefore != nil || now.AtLeast(before),
			specPath.Child("version"), o.Spec.Version, "AKS cannot go back from "+old.Spec.Version)
		p.immutable(specPath.Child("location"), o.Spec.Location, old.Spec.Location)
		p.immutable(specPath.Child("subscriptionID"), o.Spec.SubscriptionID, old.Spec.SubscriptionID)
		p.immutable(specPath.Child("resourceGroupName"), o.Spec.ResourceGroupName, old.Spec.ResourceGroupName)
	}
	return p.list
}

// Validate checks a defaulted object. old is nil when it is being created.
func (o *AzureManagedMachinePool) Validate(old *AzureManagedMachinePool) field.ErrorList {
	var p problems
	p.size(specPath.Child("sku"), o.Spec.SKU)
	p.check(o.Spec.Mode == "System" || o.Spec.Mode == "User", specPath.Child("mode"), o.Spec.Mode, "must be System or User")
	p.agentPoolName(o)
	if s := o.Spec.Scaling; s != nil && s.MinSize != nil && s.MaxSize != nil {
		p.check(*s.MinSize <= *s.MaxSize, specPath.Child("scaling", "minSize"), *s.MinSize, "must not exceed maxSize")
	}
	if old != nil {
		p.immutable(specPath.Child("name"), o.Spec.Name, old.Spec.Name)
		p.immutable(specPath.Child("sku"), o.Spec.SKU, old.Spec.SKU)
	}
	return p.list
}
