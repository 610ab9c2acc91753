package v1beta1

import (
	"k8s.io/apimachinery/pkg/api/resource"
)

// VirtualMachine holds the settings that single machines and pools share.
type VirtualMachine struct {
	// +kubebuilder:validation:MinLength=1
	VMSize string `json:"vmSize"`
	// Image defaults to the community gallery's image for the Kubernetes version.
	Image     *Image     `json:"image,omitempty"`
	OSDisk    OSDisk     `json:"osDisk"`
	DataDisks []DataDisk `json:"dataDisks,omitempty"`
	// SSHPublicKey is an authorized_keys line in base64. When it is empty, nobody can log in.
	SSHPublicKey  string         `json:"sshPublicKey,omitempty"`
	SpotVMOptions *SpotVMOptions `json:"spotVMOptions,omitempty"`
	// SubnetName is the older way to name the first network interface's subnet.
	SubnetName        string             `json:"subnetName,omitempty"`
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty"`
	VMExtensions      []VMExtension      `json:"vmExtensions,omitempty"`
	// DisableVMBootstrapExtension defaults to true.
	DisableVMBootstrapExtension *bool `json:"disableVMBootstrapExtension,omitempty"`
}

// Image names an image in exactly one way.
// +kubebuilder:pruning:PreserveUnknownFields
type Image struct {
	ID             string            `json:"id,omitempty"`
	Marketplace    *MarketplaceImage `json:"marketplace,omitempty"`
	ComputeGallery *GalleryImage     `json:"computeGallery,omitempty"`
	SharedGallery  *GalleryImage     `json:"sharedGallery,omitempty"`
}

// MarketplaceImage is an image of the Azure Marketplace.
// +kubebuilder:pruning:PreserveUnknownFields
type MarketplaceImage struct {
	Publisher string `json:"publisher"`
	Offer     string `json:"offer"`
	SKU       string `json:"sku"`
	Version   string `json:"version"`
}

// GalleryImage is an image of a private gallery or, without a subscription, of a community gallery.
// +kubebuilder:pruning:PreserveUnknownFields
type GalleryImage struct {
	Gallery        string `json:"gallery"`
	Name           string `json:"name"`
	Version        string `json:"version"`
	SubscriptionID string `json:"subscriptionID,omitempty"`
	ResourceGroup  string `json:"resourceGroup,omitempty"`
}

// The operating systems.
const (
	Linux   = "Linux"
	Windows = "Windows"
)

// OSDisk is the disk a machine boots from.
// +kubebuilder:pruning:PreserveUnknownFields
type OSDisk struct {
	// +kubebuilder:validation:Enum=Linux;Windows
	OSType           string            `json:"osType,omitempty"`
	DiskSizeGB       *int32            `json:"diskSizeGB,omitempty"`
	ManagedDisk      *ManagedDisk      `json:"managedDisk,omitempty"`
	DiffDiskSettings *DiffDiskSettings `json:"diffDiskSettings,omitempty"`
	CachingType      string            `json:"cachingType,omitempty"`
}

// ManagedDisk chooses a disk's storage.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedDisk struct {
	StorageAccountType string `json:"storageAccountType,omitempty"`
}

// DiffDiskSettings makes an OS disk ephemeral.
// +kubebuilder:pruning:PreserveUnknownFields
type DiffDiskSettings struct {
	// +kubebuilder:validation:Enum=Local
	Option    string `json:"option"`
	Placement string `json:"placement,omitempty"`
}

// DataDisk is an empty disk that is created with its machine.
// +kubebuilder:pruning:PreserveUnknownFields
type DataDisk struct {
	NameSuffix string `json:"nameSuffix"`
	DiskSizeGB int32  `json:"diskSizeGB"`
	// Lun defaults to the lowest free number.
	Lun         *int32       `json:"lun,omitempty"`
	ManagedDisk *ManagedDisk `json:"managedDisk,omitempty"`
	CachingType string       `json:"cachingType,omitempty"`

	Source Source `json:"-"`
}

// SpotVMOptions asks for Spot priority.
// +kubebuilder:pruning:PreserveUnknownFields
type SpotVMOptions struct {
	// MaxPrice is in US dollars an hour. It is a number or a string.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	MaxPrice *resource.Quantity `json:"maxPrice,omitempty"`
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
	PrivateIPConfigs      int32 `json:"privateIPConfigs,omitempty"`
	AcceleratedNetworking *bool `json:"acceleratedNetworking,omitempty"`

	Source Source `json:"-"`
}

// VMExtension is an extension to install on a machine.
// +kubebuilder:pruning:PreserveUnknownFields
type VMExtension struct {
	Name              string            `json:"name"`
	Publisher         string            `json:"publisher"`
	Version           string            `json:"version"`
	Settings          map[string]string `json:"settings,omitempty"`
	ProtectedSettings map[string]string `json:"protectedSettings,omitempty"`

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
	Identity                   IdentityType           `json:"identity,omitempty"`
	UserAssignedIdentities     []UserAssignedIdentity `json:"userAssignedIdentities,omitempty"`
	SystemAssignedIdentityRole *IdentityRole          `json:"systemAssignedIdentityRole,omitempty"`
}

// UserAssignedIdentity names an identity that was created earlier.
// +kubebuilder:pruning:PreserveUnknownFields
type UserAssignedIdentity struct {
	ProviderID string `json:"providerID"`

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
