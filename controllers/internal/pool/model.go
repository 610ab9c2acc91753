package pool

import (
	"context"
	"fmt"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/passed"
)

// newScaleSet returns the body of the PUT that creates the set.
func (p *pool) newScaleSet(ctx context.Context) (*armcompute.VirtualMachineScaleSet, error) {
	template := &p.spec.Template
	size, err := compute.CheckSize(ctx, p.Scope, p.spec.Location, template.VMSize)
	if err != nil {
		return nil, err
	}
	network, err := p.networkProfile(size)
	if err != nil {
		return nil, err
	}
	login, spot := compute.LoginOf(template, p.target.ID), compute.SpotOf(template)
	set := &armcompute.VirtualMachineScaleSet{
		Location: &p.spec.Location, ExtendedLocation: compute.EdgeZone(p.Scope), Zones: p.zones(),
		Tags: p.tags(), SKU: p.sku(p.replicas), Identity: p.identity(), Plan: p.plan(),
		Properties: p.properties(&armcompute.VirtualMachineScaleSetVMProfile{
			OSProfile: &armcompute.VirtualMachineScaleSetOSProfile{
				ComputerNamePrefix: &p.name, AdminUsername: new(compute.AdminUser), CustomData: &p.customData,
				AdminPassword: login.Password, LinuxConfiguration: login.Linux, WindowsConfiguration: login.Windows,
			},
			StorageProfile: p.storageProfile(), NetworkProfile: network, ExtensionProfile: p.extensionProfile(),
			Priority: spot.Priority, EvictionPolicy: spot.EvictionPolicy, BillingProfile: spot.Billing,
		}),
	}
	passed.ScaleSet.Into(set.Properties, p.spec.Source)
	passed.ScaleSetProfile.Into(set.Properties.VirtualMachineProfile, p.spec.Source)
	return set, nil
}

func (p *pool) sku(capacity int) *armcompute.SKU {
	return &armcompute.SKU{Name: &p.spec.Template.VMSize, Tier: new("Standard"), Capacity: new(int64(capacity))}
}

func (p *pool) identity() *armcompute.VirtualMachineScaleSetIdentity {
	kind, identities := compute.IdentityOf(&p.spec.ManagedIdentity)
	if kind == nil {
		return nil
	}
	return &armcompute.VirtualMachineScaleSetIdentity{Type: kind, UserAssignedIdentities: identities}
}

func (p *pool) properties(profile *armcompute.VirtualMachineScaleSetVMProfile) *armcompute.VirtualMachineScaleSetProperties {
	properties := &armcompute.VirtualMachineScaleSetProperties{
		OrchestrationMode:     compute.Enum[armcompute.OrchestrationMode](p.spec.OrchestrationMode),
		SinglePlacementGroup:  new(false),
		VirtualMachineProfile: profile,
	}
	if p.flexible() {
		properties.PlatformFaultDomainCount = new(int32(1))
	} else {
		// Azure must neither add instances nor restart them: each is a Machine, and is replaced as one.
		properties.Overprovision = new(false)
		properties.UpgradePolicy = &armcompute.UpgradePolicy{Mode: new(armcompute.UpgradeModeManual)}
	}
	return properties
}

func (p *pool) storageProfile() *armcompute.VirtualMachineScaleSetStorageProfile {
	// A flexible set's instances are ordinary machines, whose parts stay unless told otherwise.
	var withInstance *armcompute.DiskDeleteOptionTypes
	if p.flexible() {
		withInstance = new(armcompute.DiskDeleteOptionTypesDelete)
	}
	os := p.spec.Template.OSDisk
	profile := &armcompute.VirtualMachineScaleSetStorageProfile{
		ImageReference: compute.ImageReference(p.object.Status.Image),
		OSDisk: &armcompute.VirtualMachineScaleSetOSDisk{
			CreateOption: new(armcompute.DiskCreateOptionTypesFromImage), DeleteOption: withInstance,
			OSType: compute.Enum[armcompute.OperatingSystemTypes](os.OSType), DiskSizeGB: os.DiskSizeGB,
			Caching: compute.Enum[armcompute.CachingTypes](os.CachingType), DiffDiskSettings: compute.Ephemeral(os),
			ManagedDisk: &armcompute.VirtualMachineScaleSetManagedDiskParameters{StorageAccountType: compute.StorageType(os.ManagedDisk)},
		},
	}
	for _, disk := range p.spec.Template.DataDisks {
		model := &armcompute.VirtualMachineScaleSetDataDisk{
			CreateOption: new(armcompute.DiskCreateOptionTypesEmpty), DeleteOption: withInstance,
			Lun: disk.Lun, DiskSizeGB: &disk.DiskSizeGB, Caching: compute.Enum[armcompute.CachingTypes](disk.CachingType),
			ManagedDisk: &armcompute.VirtualMachineScaleSetManagedDiskParameters{StorageAccountType: compute.StorageType(disk.ManagedDisk)},
		}
		passed.DataDisk.Into(model, disk.Source)
		profile.DataDisks = append(profile.DataDisks, model)
	}
	return profile
}

func (p *pool) networkProfile(size azure.Size) (*armcompute.VirtualMachineScaleSetNetworkProfile, error) {
	profile := &armcompute.VirtualMachineScaleSetNetworkProfile{}
	var withInstance *armcompute.DeleteOptions
	if p.flexible() {
		profile.NetworkAPIVersion, withInstance = new(armcompute.NetworkAPIVersion("2020-11-01")), new(armcompute.DeleteOptionsDelete)
	}
	for i, nic := range compute.Interfaces(&p.spec.Template) {
		subnet, err := p.Subnet(nic.SubnetName, infrav1.SubnetNode)
		if err != nil {
			return nil, err
		}
		config := &armcompute.VirtualMachineScaleSetNetworkConfiguration{
			Name: new(fmt.Sprintf("%s-nic-%d", p.name, i)),
			Properties: &armcompute.VirtualMachineScaleSetNetworkConfigurationProperties{
				Primary: new(i == 0), EnableIPForwarding: new(true), DeleteOption: withInstance,
				EnableAcceleratedNetworking: new(ptr.Deref(nic.AcceleratedNetworking, size.AcceleratedNetworking)),
				IPConfigurations:            p.addresses(nic, subnet, i == 0),
			},
		}
		passed.ScaleSetInterface.Into(config.Properties, p.spec.Source)
		profile.NetworkInterfaceConfigurations = append(profile.NetworkInterfaceConfigurations, config)
	}
	return profile, nil
}

func (p *pool) addresses(
	nic infrav1.NetworkInterface, subnet infrav1.Subnet, primary bool,
) []*armcompute.VirtualMachineScaleSetIPConfiguration {
	var configs []*armcompute.VirtualMachineScaleSetIPConfiguration
	add := func(name string, version armcompute.IPVersion) {
		configs = append(configs, &armcompute.VirtualMachineScaleSetIPConfiguration{Name: &name,
			Properties: &armcompute.VirtualMachineScaleSetIPConfigurationProperties{
				Primary: new(len(configs) == 0), PrivateIPAddressVersion: &version,
				Subnet: &armcompute.APIEntityReference{ID: new(p.SubnetID(subnet.Name))},
			}})
	}
	for i := range max(nic.PrivateIPConfigs, 1) {
		add(fmt.Sprintf("ipConfig%d", i), armcompute.IPVersionIPv4)
	}
	if subnet.HasIPv6() {
		add("ipConfigv6", armcompute.IPVersionIPv6)
	}
	if primary {
		first := configs[0].Properties
		for _, backend := range p.BackendPools(infrav1.SubnetNode, subnet) {
			first.LoadBalancerBackendAddressPools = append(first.LoadBalancerBackendAddressPools, &armcompute.SubResource{ID: &backend})
		}
	}
	return configs
}

// extensionProfile returns the spec's extensions, and those that others have given the set.
func (p *pool) extensionProfile() *armcompute.VirtualMachineScaleSetExtensionProfile {
	var profile armcompute.VirtualMachineScaleSetExtensionProfile
	if p.set != nil {
		profile = ptr.Deref(p.set.Properties.VirtualMachineProfile.ExtensionProfile, profile)
	}
	ours := appliedExtensions.Names(p.object)
	profile.Extensions = slices.DeleteFunc(slices.Clone(profile.Extensions), func(e *armcompute.VirtualMachineScaleSetExtension) bool {
		return slices.Contains(ours, ptr.Deref(e.Name, ""))
	})
	for _, extension := range compute.Extensions(&p.spec.Template) {
		profile.Extensions = append(profile.Extensions, &armcompute.VirtualMachineScaleSetExtension{
			Name: &extension.Name,
			Properties: &armcompute.VirtualMachineScaleSetExtensionProperties{
				Publisher: &extension.Publisher, Type: &extension.Name, TypeHandlerVersion: &extension.Version,
				Settings: extension.Settings, ProtectedSettings: extension.ProtectedSettings,
			},
		})
	}
	if profile.Extensions == nil {
		return nil
	}
	return &profile
}
