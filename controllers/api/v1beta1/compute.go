package v1beta1

import (
	"k8s.io/apimachinery/pkg/api/resource"
)

// VirtualMachine holds the settings that single machines and pools share.
type VirtualMachine struct {
	// VMSize is a size such as "Standard_D2s_v3".
	// VMSize may be empty only in a template, for a ClusterClass to patch.
	VMSize string `json:"vmSize"`
	// Image defaults to the community gallery's image for the Kubernetes version.
	Image *Image `json:"image,omitempty"`
	// OSDisk is the disk that the machine boots from.
	OSDisk OSDisk `json:"osDisk"`
	// DataDisks are further disks, which are made with the machine.
	DataDisks []DataDisk `json:"dataDisks,omitempty"`
	// SSHPublicKey is an authorized_keys line in base64. When it is empty, nobody can log in.
	SSHPublicKey string `json:"sshPublicKey,omitempty"`
	// SpotVMOptions makes it a spot machine, even if empty.
	SpotVMOptions *SpotVMOptions `json:"spotVMOptions,omitempty"`
	// SubnetName is the older way to name the first network interface's subnet.
	SubnetName string `json:"subnetName,omitempty"`
	// NetworkInterfaces defaults to one interface.
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	// VMExtensions are installed on the machine.
	VMExtensions []VMExtension `json:"vmExtensions,omitempty"`
	// DisableVMBootstrapExtension defaults to true.
	DisableVMBootstrapExtension *bool `json:"disableVMBootstrapExtension,omitempty"`
}

// Image names an image in exactly one way.
// +kubebuilder:pruning:PreserveUnknownFields
type Image struct {
	// ID is the ARM ID of an image.
	ID string `json:"id,omitempty"`
	// Marketplace is an image of the Azure Marketplace.
	Marketplace *MarketplaceImage `json:"marketplace,omitempty"`
	// ComputeGallery is an image of a private or community gallery.
	ComputeGallery *GalleryImage `json:"computeGallery,omitempty"`
	// SharedGallery is the older way to name an image of a private gallery.
	SharedGallery *GalleryImage `json:"sharedGallery,omitempty"`
}

// MarketplaceImage is an image of the Azure Marketplace.
// +kubebuilder:pruning:PreserveUnknownFields
type MarketplaceImage struct {
	// Publisher is the organisation that made the image.
	Publisher string `json:"publisher"`
	// Offer is the publisher's name for a group of related images.
	Offer string `json:"offer"`
	// SKU is one image of the offer.
	SKU string `json:"sku"`
	// Version is a version of that image, or "latest".
	Version string `json:"version"`
}

// GalleryImage is an image of a private gallery or, without a subscription, of a community gallery.
// +kubebuilder:pruning:PreserveUnknownFields
type GalleryImage struct {
	// Gallery is the name of the gallery.
	Gallery string `json:"gallery"`
	// Name is that of the image in the gallery.
	Name string `json:"name"`
	// Version is a version of that image, or "latest".
	Version string `json:"version"`
	// SubscriptionID is that of a private gallery.
	SubscriptionID string `json:"subscriptionID,omitempty"`
	// ResourceGroup is that of a private gallery.
	ResourceGroup string `json:"resourceGroup,omitempty"`
}

// The operating systems.
const (
	Linux   = "Linux"
	Windows = "Windows"
)

// OSDisk is the disk a machine boots from.
// +kubebuilder:pruning:PreserveUnknownFields
type OSDisk struct {
	// OSType is Linux or Windows.
	// +kubebuilder:validation:Enum=Linux;Windows
	OSType string `json:"osType,omitempty"`
	// DiskSizeGB is the size of the disk.
	DiskSizeGB *int32 `json:"diskSizeGB,omitempty"`
	// ManagedDisk chooses the disk's storage.
	ManagedDisk *ManagedDisk `json:"managedDisk,omitempty"`
	// DiffDiskSettings makes the disk ephemeral.
	DiffDiskSettings *DiffDiskSettings `json:"diffDiskSettings,omitempty"`
	// CachingType is None, ReadOnly or ReadWrite.
	CachingType string `json:"cachingType,omitempty"`
}

// ManagedDisk chooses a disk's storage.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedDisk struct {
	// StorageAccountType is a type such as "Premium_LRS".
	StorageAccountType string `json:"storageAccountType,omitempty"`
}

// DiffDiskSettings makes an OS disk ephemeral.
// +kubebuilder:pruning:PreserveUnknownFields
type DiffDiskSettings struct {
	// Option is Local.
	// +kubebuilder:validation:Enum=Local
	Option string `json:"option"`
	// Placement says which of the host's disks holds the ephemeral one.
	Placement string `json:"placement,omitempty"`
}

// DataDisk is an empty disk that is created with its machine.
// +kubebuilder:pruning:PreserveUnknownFields
type DataDisk struct {
	// NameSuffix follows the machine's name in the disk's.
	NameSuffix string `json:"nameSuffix"`
	// DiskSizeGB is the size of the disk.
	DiskSizeGB int32 `json:"diskSizeGB"`
	// Lun defaults to the lowest free number.
	Lun *int32 `json:"lun,omitempty"`
	// ManagedDisk chooses the disk's storage.
	ManagedDisk *ManagedDisk `json:"managedDisk,omitempty"`
	// CachingType is None, ReadOnly or ReadWrite.
	CachingType string `json:"cachingType,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// SpotVMOptions asks for Spot priority.
// +kubebuilder:pruning:PreserveUnknownFields
type SpotVMOptions struct {
	// MaxPrice is in US dollars an hour. It is a number or a string.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	MaxPrice *resource.Quantity `json:"maxPrice,omitempty"`
	// EvictionPolicy is Deallocate or Delete.
	// +kubebuilder:validation:Enum=Deallocate;Delete
	EvictionPolicy string `json:"evictionPolicy,omitempty"`
}

// NetworkInterface is one network interface of a machine.
// +kubebuilder:pruning:PreserveUnknownFields
type NetworkInterface struct {
	// SubnetName defaults to the only subnet of the machine's role.
	SubnetName string `json:"subnetName,omitempty"`
	// PrivateIPConfigs is the number of private addresses; zero means one.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	PrivateIPConfigs int32 `json:"privateIPConfigs,omitempty"`
	// AcceleratedNetworking switches SR-IOV on or off.
	AcceleratedNetworking *bool `json:"acceleratedNetworking,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// VMExtension is an extension to install on a machine.
// +kubebuilder:pruning:PreserveUnknownFields
type VMExtension struct {
	// Name is that of the extension.
	Name string `json:"name"`
	// Publisher is the organisation that made it.
	Publisher string `json:"publisher"`
	// Version is that of its handler.
	Version string `json:"version"`
	// Settings configure it.
	Settings map[string]string `json:"settings,omitempty"`
	// ProtectedSettings configure it too, and Azure never gives them back.
	ProtectedSettings map[string]string `json:"protectedSettings,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// IdentityType is the kind of managed identity that a machine has.
// +kubebuilder:validation:Enum=None;SystemAssigned;UserAssigned
type IdentityType string

// The identity types.
const (
	NoIdentity     IdentityType = "None"
	SystemAssigned IdentityType = "SystemAssigned"
	UserAssigned   IdentityType = "UserAssigned"
)

// ManagedIdentity is the identity of a machine or pool.
type ManagedIdentity struct {
	// Identity is the kind of managed identity that the machine has.
	Identity IdentityType `json:"identity,omitempty"`
	// UserAssignedIdentities are those of a UserAssigned machine.
	UserAssignedIdentities []UserAssignedIdentity `json:"userAssignedIdentities,omitempty"`
	// SystemAssignedIdentityRole is the role of a SystemAssigned one.
	SystemAssignedIdentityRole *IdentityRole `json:"systemAssignedIdentityRole,omitempty"`
}

// UserAssignedIdentity names an identity that was created earlier.
// +kubebuilder:pruning:PreserveUnknownFields
type UserAssignedIdentity struct {
	// ProviderID is the identity's ARM ID, with or without "azure://".
	ProviderID string `json:"providerID"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// IdentityRole is the role assignment of a system-assigned identity.
// +kubebuilder:pruning:PreserveUnknownFields
type IdentityRole struct {
	// Name defaults to a UUID derived from the principal, role and scope.
	Name string `json:"name,omitempty"`
	// DefinitionID defaults to Contributor.
	DefinitionID string `json:"definitionID,omitempty"`
	// Scope defaults to the subscription.
	Scope string `json:"scope,omitempty"`
}
