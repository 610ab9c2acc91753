package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
)

// AzureCluster is the resource group and network of a self-managed cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureClusterSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureClusterStatus `json:"status,omitempty,omitzero"`
}

// AzureClusterList is a list of AzureCluster objects.
// +kubebuilder:object:root=true
type AzureClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureCluster `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureCluster) GetProgress() *Progress { return &o.Status.Progress }

// AzureClusterSpec describes a cluster's infrastructure.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureClusterSpec struct {
	// Location is the Azure region, such as "eastus".
	// +kubebuilder:validation:MinLength=1
	Location string `json:"location"`
	// SubscriptionID is the ID of the Azure subscription.
	SubscriptionID string `json:"subscriptionID,omitempty"`
	// ResourceGroup defaults to the object's name. A group that already exists is used but never deleted.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// IdentityRef names the identity that logs in to Azure.
	IdentityRef *IdentityReference `json:"identityRef,omitempty"`
	// AdditionalTags are added to the Azure resources that are made for the object.
	AdditionalTags Tags `json:"additionalTags,omitempty"`
	// ExtendedLocation places the cluster in an edge zone.
	ExtendedLocation *ExtendedLocation `json:"extendedLocation,omitempty"`
	// ControlPlaneEndpoint is where the cluster's API server listens.
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
	// BastionSpec asks for an Azure Bastion host.
	BastionSpec BastionSpec `json:"bastionSpec,omitempty,omitzero"`
	// NetworkSpec describes the network and the load balancers.
	NetworkSpec NetworkSpec `json:"networkSpec,omitempty,omitzero"`
	// ControlPlaneEnabled is false if the control plane is hosted elsewhere. The
	// cluster then gets no load balancer, subnet or DNS zone for one.
	ControlPlaneEnabled *bool `json:"controlPlaneEnabled,omitempty"`
	// FailureDomains can keep control plane machines out of some of the location's zones.
	FailureDomains clusterv1beta1.FailureDomains `json:"failureDomains,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// APIEndpoint is the address of a cluster's API server.
type APIEndpoint struct {
	// Host is a DNS name or an IP address.
	Host string `json:"host,omitempty"`
	// Port is the TCP port.
	Port int32 `json:"port,omitempty"`
}

// AzureClusterStatus is the observed state of an AzureCluster.
type AzureClusterStatus struct {
	Progress `json:",inline"`
	// Ready says that the infrastructure can take machines.
	Ready bool `json:"ready,omitempty"`
	// FailureDomains are the location's availability zones.
	FailureDomains clusterv1beta1.FailureDomains `json:"failureDomains,omitempty"`
}

// BastionSpec asks for a bastion host.
// +kubebuilder:pruning:PreserveUnknownFields
type BastionSpec struct {
	// AzureBastion is nil for a cluster without one.
	AzureBastion *AzureBastion `json:"azureBastion,omitempty"`
}

// AzureBastion is a bastion host with its own subnet and address.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureBastion struct {
	// Name is its name in Azure.
	Name string `json:"name,omitempty"`
	// Subnet is the host's own subnet.
	Subnet Subnet `json:"subnet,omitempty,omitzero"`
	// PublicIP is the host's address.
	PublicIP PublicIP `json:"publicIP,omitempty,omitzero"`
	// SKU is Basic or Standard.
	SKU string `json:"sku,omitempty"`
	// EnableTunneling lets native clients connect through the host.
	EnableTunneling bool `json:"enableTunneling,omitempty"`
}
