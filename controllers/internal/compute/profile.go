package compute

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// AdminUser is the account on every machine.
const AdminUser = "capi"

// BootstrapData returns, in base64, the data in the Secret that Cluster API names.
func BootstrapData(ctx context.Context, pass *loop.Pass, secretName *string) (string, error) {
	if ptr.Deref(secretName, "") == "" {
		return "", pass.Await("bootstrap data")
	}
	var secret corev1.Secret
	if _, err := pass.Get(ctx, *secretName, &secret); err != nil {
		return "", err
	}
	if len(secret.Data["value"]) == 0 {
		return "", requeue.After(pass.Intervals.Requeue, "waiting for the key \"value\" in Secret %s", *secretName)
	}
	return base64.StdEncoding.EncodeToString(secret.Data["value"]), nil
}

// CheckSize refuses a size that is too small for kubeadm. One that the location
// does not list is left for Azure to judge, and is returned as zero.
func CheckSize(ctx context.Context, s *infra.Scope, location, name string) (azure.Size, error) {
	sizes, err := s.ARM.Sizes(ctx, s.AzureCluster.Spec.SubscriptionID, location)
	if err != nil {
		return azure.Size{}, err
	}
	size, listed := sizes.Find(name)
	if listed && (size.CPUs < 2 || size.MemoryGB < 2) {
		return size, requeue.Never("size %s has %g vCPUs and %g GB; a node needs 2 of each", name, size.CPUs, size.MemoryGB)
	}
	return size, nil
}

// Login is how the admin user logs in: with a key on Linux, with a password on Windows.
type Login struct {
	Linux    *armcompute.LinuxConfiguration
	Windows  *armcompute.WindowsConfiguration
	Password *string
}

// LoginOf returns the login of the machine or scale set with this ID. Azure
// demands one, so where the spec has none it is one that nobody holds.
func LoginOf(vm *infrav1.VirtualMachine, id string) Login {
	if vm.OSDisk.OSType == infrav1.Windows {
		return Login{Windows: &armcompute.WindowsConfiguration{EnableAutomaticUpdates: new(false)}, Password: new("a-" + rand.Text())}
	}
	key, err := base64.StdEncoding.DecodeString(vm.SSHPublicKey)
	if err != nil || len(key) == 0 {
		// A hash in the place of a public key has no known private key.
		point := sha256.Sum256([]byte(id))
		wire := slices.Concat([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), point[:])
		key = base64.StdEncoding.AppendEncode([]byte("ssh-ed25519 "), wire)
	}
	return Login{Linux: &armcompute.LinuxConfiguration{
		DisablePasswordAuthentication: new(true),
		SSH: &armcompute.SSHConfiguration{PublicKeys: []*armcompute.SSHPublicKey{
			{Path: new("/home/" + AdminUser + "/.ssh/authorized_keys"), KeyData: new(string(key))},
		}},
	}}
}

// Spot holds the settings of a spot machine. They are nil for a regular one.
type Spot struct {
	Priority       *armcompute.VirtualMachinePriorityTypes
	EvictionPolicy *armcompute.VirtualMachineEvictionPolicyTypes
	Billing        *armcompute.BillingProfile
}

// SpotOf returns the spot settings of a spec.
func SpotOf(vm *infrav1.VirtualMachine) Spot {
	options := vm.SpotVMOptions
	if options == nil {
		return Spot{}
	}
	spot := Spot{
		Priority:       new(armcompute.VirtualMachinePriorityTypesSpot),
		EvictionPolicy: Enum[armcompute.VirtualMachineEvictionPolicyTypes](options.EvictionPolicy),
	}
	if options.MaxPrice != nil {
		spot.Billing = &armcompute.BillingProfile{MaxPrice: new(options.MaxPrice.AsApproximateFloat64())}
	}
	return spot
}

// IdentityOf returns the type of a managed identity, nil for none, and the identities it names.
func IdentityOf(spec *infrav1.ManagedIdentity) (*armcompute.ResourceIdentityType, map[string]*armcompute.UserAssignedIdentitiesValue) {
	switch spec.Identity {
	case infrav1.SystemAssigned:
		return new(armcompute.ResourceIdentityTypeSystemAssigned), nil
	case infrav1.UserAssigned:
		identities := map[string]*armcompute.UserAssignedIdentitiesValue{}
		for _, identity := range spec.UserAssignedIdentities {
			identities[azure.ResourceID(identity.ProviderID)] = &armcompute.UserAssignedIdentitiesValue{}
		}
		return new(armcompute.ResourceIdentityTypeUserAssigned), identities
	default:
		return nil, nil
	}
}

// EdgeZone returns the cluster's extended location, or nil.
func EdgeZone(s *infra.Scope) *armcompute.ExtendedLocation {
	edge := s.AzureCluster.Spec.ExtendedLocation
	if edge == nil {
		return nil
	}
	return &armcompute.ExtendedLocation{Name: &edge.Name, Type: Enum[armcompute.ExtendedLocationTypes](edge.Type)}
}

// Ephemeral returns the settings of an ephemeral OS disk, or nil for a managed one.
func Ephemeral(disk infrav1.OSDisk) *armcompute.DiffDiskSettings {
	if disk.DiffDiskSettings == nil {
		return nil
	}
	return &armcompute.DiffDiskSettings{
		Option:    Enum[armcompute.DiffDiskOptions](disk.DiffDiskSettings.Option),
		Placement: Enum[armcompute.DiffDiskPlacement](disk.DiffDiskSettings.Placement),
	}
}

// StorageType returns a disk's storage type, or nil for Azure's default.
func StorageType(disk *infrav1.ManagedDisk) *armcompute.StorageAccountTypes {
	return Enum[armcompute.StorageAccountTypes](ptr.Deref(disk, infrav1.ManagedDisk{}).StorageAccountType)
}

// Interfaces returns a spec's network interfaces, of which there is at least one.
func Interfaces(vm *infrav1.VirtualMachine) []infrav1.NetworkInterface {
	interfaces := slices.Clone(vm.NetworkInterfaces)
	if len(interfaces) == 0 {
		interfaces = make([]infrav1.NetworkInterface, 1)
	}
	interfaces[0].SubnetName = cmp.Or(interfaces[0].SubnetName, vm.SubnetName)
	return interfaces
}

// Extensions returns a spec's extensions, with the one that reports on bootstrapping if it is switched on.
func Extensions(vm *infrav1.VirtualMachine) []infrav1.VMExtension {
	if ptr.Deref(vm.DisableVMBootstrapExtension, true) {
		return vm.VMExtensions
	}
	command := "for i in $(seq 60); do test -f /run/cluster-api/bootstrap-success.complete && exit 0; sleep 5; done; exit 1"
	if vm.OSDisk.OSType == infrav1.Windows {
		command = `powershell.exe -Command "1..60 | % { if (Test-Path /run/cluster-api/bootstrap-success.complete) { exit 0 }; sleep 5 }; exit 1"`
	}
	return append(slices.Clone(vm.VMExtensions), infrav1.VMExtension{
		Name: "CAPZ." + vm.OSDisk.OSType + ".Bootstrapping", Publisher: "Microsoft.Azure.ContainerUpstream", Version: "1.0",
		ProtectedSettings: map[string]string{"commandToExecute": command},
	})
}

// Enum returns a value of an SDK enumeration, or nil for the empty string.
func Enum[T ~string](value string) *T {
	if value == "" {
		return nil
	}
	return new(T(value))
}
