package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AzureManagedCluster is the infrastructure object of an AKS cluster. It only mirrors the control plane.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureManagedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureManagedClusterSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureManagedClusterStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedClusterList is a list of AzureManagedCluster objects.
// +kubebuilder:object:root=true
type AzureManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureManagedCluster `json:"items"`
}

// AzureManagedClusterSpec holds the endpoint of the control plane.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedClusterSpec struct {
	// ControlPlaneEndpoint is where the cluster's API server listens.
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// AzureManagedClusterStatus is the observed state of an AzureManagedCluster.
type AzureManagedClusterStatus struct {
	// Ready tells Cluster API that the infrastructure is there.
	Ready bool `json:"ready,omitempty"`
}

// AzureManagedControlPlane is an AKS cluster with its resource group and network.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureManagedControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureManagedControlPlaneSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureManagedControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedControlPlaneList is a list of AzureManagedControlPlane objects.
// +kubebuilder:object:root=true
type AzureManagedControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureManagedControlPlane `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureManagedControlPlane) GetProgress() *Progress { return &o.Status.Progress }

// AzureManagedControlPlaneSpec describes an AKS cluster.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedControlPlaneSpec struct {
	// Version is the Kubernetes version.
	// +kubebuilder:validation:MinLength=2
	Version string `json:"version"`
	// Location is the Azure region, such as "eastus".
	// +kubebuilder:validation:MinLength=1
	Location string `json:"location"`
	// ResourceGroupName is the group that holds the managed cluster.
	ResourceGroupName string `json:"resourceGroupName,omitempty"`
	// IdentityRef names the identity that logs in to Azure.
	IdentityRef *IdentityReference `json:"identityRef"`
	// SubscriptionID is the ID of the Azure subscription.
	SubscriptionID string `json:"subscriptionID,omitempty"`
	// NodeResourceGroupName is the group that AKS makes for the nodes.
	NodeResourceGroupName string `json:"nodeResourceGroupName,omitempty"`
	// VirtualNetwork is the network of the nodes.
	VirtualNetwork ManagedVirtualNetwork `json:"virtualNetwork,omitempty,omitzero"`
	// SSHPublicKey is an authorized_keys line in base64.
	SSHPublicKey *string `json:"sshPublicKey,omitempty"`
	// DNSPrefix starts the name of the API server.
	DNSPrefix string `json:"dnsPrefix,omitempty"`
	// NetworkPlugin is azure, kubenet or none.
	NetworkPlugin string `json:"networkPlugin,omitempty"`
	// OIDCIssuerProfile configures the issuer that workload identity needs.
	OIDCIssuerProfile *OIDCIssuerProfile `json:"oidcIssuerProfile,omitempty"`
	// AdditionalTags are added to the Azure resources that are made for the object.
	AdditionalTags Tags `json:"additionalTags,omitempty"`
	// ControlPlaneEndpoint is where the cluster's API server listens.
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// ManagedVirtualNetwork is the network of an AKS cluster.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedVirtualNetwork struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// ResourceGroup is the group that holds the network.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// CIDRBlock is its address range.
	CIDRBlock string `json:"cidrBlock,omitempty"`
	// Subnet is that of the nodes.
	Subnet ManagedSubnet `json:"subnet,omitempty,omitzero"`
}

// ManagedSubnet is the subnet of an AKS cluster's nodes.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedSubnet struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// CIDRBlock is its address range.
	CIDRBlock string `json:"cidrBlock,omitempty"`
}

// OIDCIssuerProfile switches the cluster's OIDC issuer on.
// +kubebuilder:pruning:PreserveUnknownFields
type OIDCIssuerProfile struct {
	// Enabled switches the issuer on.
	Enabled *bool `json:"enabled,omitempty"`
}

// AzureManagedControlPlaneStatus is the observed state of an AzureManagedControlPlane.
type AzureManagedControlPlaneStatus struct {
	Progress `json:",inline"`
	// Ready says that the API server can take requests.
	Ready bool `json:"ready,omitempty"`
	// Initialized says that it has been ready.
	Initialized bool `json:"initialized,omitempty"`
	// Version is the Kubernetes version that AKS runs.
	Version string `json:"version,omitempty"`
}

// AzureManagedMachinePool is an agent pool of an AKS cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureManagedMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureManagedMachinePoolSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureManagedMachinePoolStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedMachinePoolList is a list of AzureManagedMachinePool objects.
// +kubebuilder:object:root=true
type AzureManagedMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureManagedMachinePool `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureManagedMachinePool) GetProgress() *Progress { return &o.Status.Progress }

// AzureManagedMachinePoolSpec describes an agent pool. Its size comes from the MachinePool, unless Scaling is set.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedMachinePoolSpec struct {
	// Mode is System or User.
	// +kubebuilder:validation:Enum=System;User
	Mode string `json:"mode"`
	// SKU is the VM size.
	SKU string `json:"sku"`
	// Name is the agent pool's name in Azure. It defaults to the object's.
	Name string `json:"name,omitempty"`
	// OSType is Linux or Windows.
	OSType string `json:"osType,omitempty"`
	// OSDiskSizeGB is the size of each node's OS disk.
	OSDiskSizeGB *int32 `json:"osDiskSizeGB,omitempty"`
	// AvailabilityZones are those that the nodes are spread over.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// ScaleSetPriority is Regular or Spot.
	ScaleSetPriority string `json:"scaleSetPriority,omitempty"`
	// Scaling, if set, leaves the size of the pool to AKS's autoscaler.
	Scaling *ManagedScaling `json:"scaling,omitempty"`
	// AdditionalTags are added to the Azure resources that are made for the object.
	AdditionalTags Tags `json:"additionalTags,omitempty"`
	// ProviderIDList holds the provider ID of each of the pool's machines.
	ProviderIDList []string `json:"providerIDList,omitempty"`
	// SubnetName is a subnet of the cluster's network. It defaults to the control plane's.
	SubnetName string `json:"subnetName,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// ManagedScaling hands a pool's size to the AKS autoscaler.
type ManagedScaling struct {
	// MinSize is the fewest nodes.
	MinSize *int32 `json:"minSize,omitempty"`
	// MaxSize is the most nodes.
	MaxSize *int32 `json:"maxSize,omitempty"`
}

// AzureManagedMachinePoolStatus is the observed state of an AzureManagedMachinePool.
type AzureManagedMachinePoolStatus struct {
	Progress `json:",inline"`
	// Ready tells Cluster API that it can rely on ProviderIDList.
	Ready bool `json:"ready,omitempty"`
	// Replicas counts the pool's machines.
	// +optional
	Replicas int32 `json:"replicas"`
}
