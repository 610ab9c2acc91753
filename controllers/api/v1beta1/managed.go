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

	Spec   AzureManagedClusterSpec   `json:"spec,omitempty,omitzero"`
	Status AzureManagedClusterStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedClusterList is a list of AzureManagedCluster objects.
// +kubebuilder:object:root=true
type AzureManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureManagedCluster `json:"items"`
}

// AzureManagedClusterSpec holds the endpoint of the control plane.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedClusterSpec struct {
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// AzureManagedClusterStatus is the observed state of an AzureManagedCluster.
type AzureManagedClusterStatus struct {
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

	Spec   AzureManagedControlPlaneSpec   `json:"spec,omitempty,omitzero"`
	Status AzureManagedControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedControlPlaneList is a list of AzureManagedControlPlane objects.
// +kubebuilder:object:root=true
type AzureManagedControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureManagedControlPlane `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureManagedControlPlane) GetProgress() *Progress { return &o.Status.Progress }

// AzureManagedControlPlaneSpec describes an AKS cluster.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedControlPlaneSpec struct {
	// +kubebuilder:validation:MinLength=2
	Version string `json:"version"`
	// +kubebuilder:validation:MinLength=1
	Location              string                `json:"location"`
	ResourceGroupName     string                `json:"resourceGroupName,omitempty"`
	IdentityRef           *IdentityReference    `json:"identityRef"`
	SubscriptionID        string                `json:"subscriptionID,omitempty"`
	NodeResourceGroupName string                `json:"nodeResourceGroupName,omitempty"`
	VirtualNetwork        ManagedVirtualNetwork `json:"virtualNetwork,omitempty,omitzero"`
	SSHPublicKey          *string               `json:"sshPublicKey,omitempty"`
	DNSPrefix             string                `json:"dnsPrefix,omitempty"`
	NetworkPlugin         string                `json:"networkPlugin,omitempty"`
	OIDCIssuerProfile     *OIDCIssuerProfile    `json:"oidcIssuerProfile,omitempty"`
	AdditionalTags        Tags                  `json:"additionalTags,omitempty"`
	ControlPlaneEndpoint  APIEndpoint           `json:"controlPlaneEndpoint,omitempty,omitzero"`

	Source Source `json:"-"`
}

// ManagedVirtualNetwork is the network of an AKS cluster.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedVirtualNetwork struct {
	Name          string        `json:"name,omitempty"`
	ResourceGroup string        `json:"resourceGroup,omitempty"`
	CIDRBlock     string        `json:"cidrBlock,omitempty"`
	Subnet        ManagedSubnet `json:"subnet,omitempty,omitzero"`
}

// ManagedSubnet is the subnet of an AKS cluster's nodes.
// +kubebuilder:pruning:PreserveUnknownFields
type ManagedSubnet struct {
	Name      string `json:"name,omitempty"`
	CIDRBlock string `json:"cidrBlock,omitempty"`
}

// OIDCIssuerProfile switches the cluster's OIDC issuer on.
// +kubebuilder:pruning:PreserveUnknownFields
type OIDCIssuerProfile struct {
	Enabled *bool `json:"enabled,omitempty"`
}

// AzureManagedControlPlaneStatus is the observed state of an AzureManagedControlPlane.
type AzureManagedControlPlaneStatus struct {
	Progress    `json:",inline"`
	Ready       bool   `json:"ready,omitempty"`
	Initialized bool   `json:"initialized,omitempty"`
	Version     string `json:"version,omitempty"`
}

// AzureManagedMachinePool is an agent pool of an AKS cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureManagedMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AzureManagedMachinePoolSpec   `json:"spec,omitempty,omitzero"`
	Status AzureManagedMachinePoolStatus `json:"status,omitempty,omitzero"`
}

// AzureManagedMachinePoolList is a list of AzureManagedMachinePool objects.
// +kubebuilder:object:root=true
type AzureManagedMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureManagedMachinePool `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureManagedMachinePool) GetProgress() *Progress { return &o.Status.Progress }

// AzureManagedMachinePoolSpec describes an agent pool. Its size comes from the MachinePool, unless Scaling is set.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureManagedMachinePoolSpec struct {
	// +kubebuilder:validation:Enum=System;User
	Mode string `json:"mode"`
	// SKU is the VM size.
	SKU string `json:"sku"`
	// Name is the agent pool's name in Azure. It defaults to the object's.
	Name              string          `json:"name,omitempty"`
	OSType            string          `json:"osType,omitempty"`
	OSDiskSizeGB      *int32          `json:"osDiskSizeGB,omitempty"`
	AvailabilityZones []string        `json:"availabilityZones,omitempty"`
	ScaleSetPriority  string          `json:"scaleSetPriority,omitempty"`
	Scaling           *ManagedScaling `json:"scaling,omitempty"`
	AdditionalTags    Tags            `json:"additionalTags,omitempty"`
	ProviderIDList    []string        `json:"providerIDList,omitempty"`
	// SubnetName is a subnet of the cluster's network. It defaults to the control plane's.
	SubnetName string `json:"subnetName,omitempty"`

	Source Source `json:"-"`
}

// ManagedScaling hands a pool's size to the AKS autoscaler.
type ManagedScaling struct {
	MinSize *int32 `json:"minSize,omitempty"`
	MaxSize *int32 `json:"maxSize,omitempty"`
}

// AzureManagedMachinePoolStatus is the observed state of an AzureManagedMachinePool.
type AzureManagedMachinePoolStatus struct {
	Progress `json:",inline"`
	Ready    bool `json:"ready,omitempty"`
	// +optional
	Replicas int32 `json:"replicas"`
}
