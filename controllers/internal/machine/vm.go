package machine

import (
	"cmp"
	"context"
	"net/http"
	"path"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func (m *machine) reconcileVM(ctx context.Context) error {
	if m.spec.ProviderID == "" {
		if err := m.createVM(ctx); err != nil {
			return err
		}
	} else if _, err := m.Ops.Resume(ctx, m.vm); err != nil {
		return err
	}
	// The provider ID is set only after this very request has found the machine,
	// so that a later 404 cannot be a stale one from before its creation.
	vm, err := compute.GetInstance(ctx, m.ARM, m.vm.ID)
	switch {
	case err != nil:
		return err
	case vm == nil && m.spec.ProviderID == "":
		return requeue.After(m.Intervals.Requeue, "waiting for %s to be listed", azure.Short(m.vm.ID))
	case vm == nil:
		// Its bootstrap data is spent, so only a new Machine can replace it.
		m.object.Status.VMState = infrav1.Deleted
		return requeue.Never("%s has been deleted", azure.Short(m.vm.ID))
	}
	m.spec.ProviderID, m.object.Status.VMState = azure.ProviderID(m.vm.ID), vm.State
	m.principal, m.actualTags = vm.Principal, vm.Tags
	switch {
	case azure.Busy(vm.State):
		return requeue.After(m.Intervals.Requeue, "%s is %s", azure.Short(m.vm.ID), vm.State)
	case m.spec.SpotVMOptions == nil || !vm.Off():
		return nil
	case !vm.Deallocated():
		return requeue.After(m.Intervals.PoolRequeue, "%s is %s", azure.Short(m.vm.ID), vm.Power)
	}
	_, err = m.Ops.Start(ctx, m.vm, azure.Request{Method: http.MethodPost, Path: m.vm.ID + "/start"})
	return requeue.Worst(err, requeue.After(m.Intervals.Requeue, "starting %s after its eviction", azure.Short(m.vm.ID)))
}

// createVM is done when the machine has been created. A creation that failed is tried again.
func (m *machine) createVM(ctx context.Context) error {
	m.object.Status.VMState = infrav1.Creating
	tags := m.Tags(m.name, string(m.role), m.spec.AdditionalTags)
	vm, err := async.Ensure(ctx, m.Ops, async.Resource[armcompute.VirtualMachine]{
		Target: m.vm,
		Tags:   tags,
		Create: func() (*armcompute.VirtualMachine, error) { return m.newVM(ctx, tags) },
	})
	if azure.Code(err) == "ConflictingUserInput" {
		// Someone deleted the machine while it was being made. Its disks stayed, and hold the names.
		return requeue.Worst(err, m.deleteDisks(ctx))
	}
	if err == nil && !azure.Owned(azure.PlainTags(vm.Tags), m.Cluster.Name) {
		return requeue.Never("%s exists, and was not created for this cluster", azure.Short(m.vm.ID))
	}
	return err
}

func (m *machine) newVM(ctx context.Context, tags infrav1.Tags) (*armcompute.VirtualMachine, error) {
	spec := &m.spec.VirtualMachine
	image, err := compute.Image(spec, m.owner.Spec.Version)
	if err != nil {
		return nil, err
	}
	login, spot := compute.LoginOf(spec, m.vm.ID), compute.SpotOf(spec)
	vm := &armcompute.VirtualMachine{
		Location: &m.AzureCluster.Spec.Location, ExtendedLocation: compute.EdgeZone(m.Scope), Tags: azure.ModelTags(tags),
		Properties: &armcompute.VirtualMachineProperties{
			HardwareProfile: &armcompute.HardwareProfile{VMSize: compute.Enum[armcompute.VirtualMachineSizeTypes](spec.VMSize)},
			StorageProfile:  m.storageProfile(image),
			OSProfile: &armcompute.OSProfile{
				ComputerName: &m.name, AdminUsername: new(compute.AdminUser), CustomData: &m.customData,
				AdminPassword: login.Password, LinuxConfiguration: login.Linux, WindowsConfiguration: login.Windows,
			},
			NetworkProfile: &armcompute.NetworkProfile{},
			Priority:       spot.Priority, EvictionPolicy: spot.EvictionPolicy, BillingProfile: spot.Billing,
		},
	}
	for i, nic := range m.interfaces(ctx) {
		vm.Properties.NetworkProfile.NetworkInterfaces = append(vm.Properties.NetworkProfile.NetworkInterfaces,
			&armcompute.NetworkInterfaceReference{
				ID: &nic.ID, Properties: &armcompute.NetworkInterfaceReferenceProperties{Primary: new(i == 0)},
			})
	}
	if kind, identities := compute.IdentityOf(&m.spec.ManagedIdentity); kind != nil {
		vm.Identity = &armcompute.VirtualMachineIdentity{Type: kind, UserAssignedIdentities: identities}
	}
	if zone := m.zone(); zone != "" {
		vm.Zones = []*string{&zone}
	} else if id := m.availabilitySetID(); id != "" {
		vm.Properties.AvailabilitySet = &armcompute.SubResource{ID: &id}
	}
	passed.Machine.Into(vm, m.spec.Source)
	return vm, nil
}

func (m *machine) diskName(suffix string) string { return m.name + "_" + suffix }

const osDiskSuffix = "OSDisk"

func (m *machine) storageProfile(image *infrav1.Image) *armcompute.StorageProfile {
	os := m.spec.OSDisk
	profile := &armcompute.StorageProfile{
		ImageReference: compute.ImageReference(image),
		OSDisk: &armcompute.OSDisk{
			Name: new(m.diskName(osDiskSuffix)), CreateOption: new(armcompute.DiskCreateOptionTypesFromImage),
			OSType: compute.Enum[armcompute.OperatingSystemTypes](os.OSType), DiskSizeGB: os.DiskSizeGB,
			Caching: compute.Enum[armcompute.CachingTypes](os.CachingType), DiffDiskSettings: compute.Ephemeral(os),
			ManagedDisk: &armcompute.ManagedDiskParameters{StorageAccountType: compute.StorageType(os.ManagedDisk)},
		},
	}
	for _, disk := range m.spec.DataDisks {
		model := &armcompute.DataDisk{
			Name: new(m.diskName(disk.NameSuffix)), CreateOption: new(armcompute.DiskCreateOptionTypesEmpty),
			Lun: disk.Lun, DiskSizeGB: &disk.DiskSizeGB, Caching: compute.Enum[armcompute.CachingTypes](disk.CachingType),
			ManagedDisk: &armcompute.ManagedDiskParameters{StorageAccountType: compute.StorageType(disk.ManagedDisk)},
		}
		passed.DataDisk.Into(model, disk.Source)
		profile.DataDisks = append(profile.DataDisks, model)
	}
	return profile
}

func (m *machine) disks() []async.Target {
	suffixes := []string{osDiskSuffix}
	for _, disk := range m.spec.DataDisks {
		suffixes = append(suffixes, disk.NameSuffix)
	}
	targets := make([]async.Target, len(suffixes))
	for i, suffix := range suffixes {
		targets[i] = async.Target{Service: "disks", ID: m.ComputeID("disks", m.diskName(suffix))}
	}
	return targets
}

// reconcileDisks only waits for the deletion of old disks. Azure makes the new ones with the machine.
func (m *machine) reconcileDisks(ctx context.Context) error {
	return requeue.Each(m.disks(), func(disk async.Target) error {
		_, err := m.Ops.Resume(ctx, disk)
		return err
	})
}

func (m *machine) deleteDisks(ctx context.Context) error {
	return requeue.Each(m.disks(), func(disk async.Target) error { return m.Ops.Delete(ctx, disk, false) })
}

func (m *machine) reconcileExtensions(ctx context.Context) error {
	return requeue.Each(compute.Extensions(&m.spec.VirtualMachine), func(extension infrav1.VMExtension) error {
		_, err := async.Ensure(ctx, m.Ops, async.Resource[armcompute.VirtualMachineExtension]{
			Target: async.Target{Service: "vmextensions", ID: m.vm.ID + "/extensions/" + extension.Name},
			Create: func() (*armcompute.VirtualMachineExtension, error) {
				return &armcompute.VirtualMachineExtension{Location: &m.AzureCluster.Spec.Location,
					Properties: &armcompute.VirtualMachineExtensionProperties{
						Publisher: &extension.Publisher, Type: &extension.Name, TypeHandlerVersion: &extension.Version,
						Settings: extension.Settings, ProtectedSettings: extension.ProtectedSettings,
					}}, nil
			},
		})
		return err
	})
}

// availabilitySetID returns the set that spreads the machine's control plane or
// deployment where there are no zones to do so, or "" if the machine needs none.
func (m *machine) availabilitySetID() string {
	group := cmp.Or(m.object.Labels[clusterv1.MachineDeploymentNameLabel], m.object.Labels[clusterv1.MachineSetNameLabel])
	if m.role == infrav1.SubnetControlPlane {
		group = string(m.role)
	}
	if group == "" || len(m.Zones()) > 0 || m.spec.SpotVMOptions != nil || m.AzureCluster.Spec.ExtendedLocation != nil {
		return ""
	}
	return m.ComputeID("availabilitySets", m.Cluster.Name+"_"+group+"-as")
}

func (m *machine) availabilitySet() async.Target {
	return async.Target{Service: "availabilitysets", ID: m.availabilitySetID()}
}

func (m *machine) reconcileAvailabilitySet(ctx context.Context) error {
	tags := m.Tags(path.Base(m.availabilitySetID()), "common")
	_, err := async.Ensure(ctx, m.Ops, async.Resource[armcompute.AvailabilitySet]{
		Target: m.availabilitySet(),
		Tags:   tags,
		Create: func() (*armcompute.AvailabilitySet, error) {
			return &armcompute.AvailabilitySet{
				Location: &m.AzureCluster.Spec.Location, Tags: azure.ModelTags(tags), SKU: &armcompute.SKU{Name: new("Aligned")},
				Properties: &armcompute.AvailabilitySetProperties{PlatformFaultDomainCount: new(int32(2))}, // every region has two
			}, nil
		},
	})
	return err
}

// deleteAvailabilitySet deletes the set with its last machine. Azure is left to
// say whether this is the last: a read may still list machines that are gone.
func (m *machine) deleteAvailabilitySet(ctx context.Context) error {
	if err := m.Ops.Remove(ctx, m.availabilitySet(), false); azure.Code(err) != "OperationNotAllowed" {
		return err
	}
	return nil
}
