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

	Spec   AzureClusterSpec   `json:"spec,omitempty,omitzero"`
	Status AzureClusterStatus `json:"status,omitempty,omitzero"`
}

// AzureClusterList is a list of AzureCluster objects.
// +kubebuilder:object:root=true
type AzureClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureCluster `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureCluster) GetProgress() *Progress { return &o.Status.Progress }

// AzureClusterSpec describes a cluster's infrastructure.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureClusterSpec struct {
	// +kubebuilder:validation:MinLength=1
	Location       string `json:"location"`
	SubscriptionID string `json:"subscriptionID,omitempty"`
	// ResourceGroup defaults to the object's name. A group that already exists is used but never deleted.
	ResourceGroup        string             `json:"resourceGroup,omitempty"`
	IdentityRef          *IdentityReference `json:"identityRef,omitempty"`
	AdditionalTags       Tags               `json:"additionalTags,omitempty"`
	ExtendedLocation     *ExtendedLocation  `json:"extendedLocation,omitempty"`
	ControlPlaneEndpoint APIEndpoint        `json:"controlPlaneEndpoint,omitempty,omitzero"`
	BastionSpec          BastionSpec        `json:"bastionSpec,omitempty,omitzero"`
	NetworkSpec          NetworkSpec        `json:"networkSpec,omitempty,omitzero"`
	// ControlPlaneEnabled is false if the control plane is hosted elsewhere. The
	// cluster then gets no load balancer, subnet or DNS zone for one.
	ControlPlaneEnabled *bool `json:"controlPlaneEnabled,omitempty"`
	// FailureDomains can keep control plane machines out of some of the location's zones.
	FailureDomains clusterv1beta1.FailureDomains `json:"failureDomains,omitempty"`

	Source Source `json:"-"`
}

// APIEndpoint is the address of a cluster's API server.
type APIEndpoint struct {
	Host string `json:"host,omitempty"`
	Port int32  `json:"port,omitempty"`
}

// AzureClusterStatus is the observed state of an AzureCluster.
type AzureClusterStatus struct {
	Progress       `json:",inline"`
	Ready          bool                          `json:"ready,omitempty"`
	FailureDomains clusterv1beta1.FailureDomains `json:"failureDomains,omitempty"`
}

// BastionSpec asks for a bastion host.
// +kubebuilder:pruning:PreserveUnknownFields
type BastionSpec struct {
	AzureBastion *AzureBastion `json:"azureBastion,omitempty"`
}

// AzureBastion is a bastion host with its own subnet and address.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureBastion struct {
	Name            string   `json:"name,omitempty"`
	Subnet          Subnet   `json:"subnet,omitempty,omitzero"`
	PublicIP        PublicIP `json:"publicIP,omitempty,omitzero"`
	SKU             string   `json:"sku,omitempty"`
	EnableTunneling bool     `json:"enableTunneling,omitempty"`
}
