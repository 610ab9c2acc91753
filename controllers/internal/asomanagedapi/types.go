// Package asomanagedapi holds the AzureASOManaged kinds, which describe an AKS
// cluster as lists of ASO objects.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
// +versionName=v1beta1
package asomanagedapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(infrav1.GroupVersion,
		&AzureASOManagedCluster{}, &AzureASOManagedClusterList{},
		&AzureASOManagedControlPlane{}, &AzureASOManagedControlPlaneList{},
		&AzureASOManagedMachinePool{}, &AzureASOManagedMachinePoolList{},
	)
	return nil
}

// AzureASOManagedCluster holds what an AKS cluster stands on, such as its resource group.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureASOManagedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSpec   `json:"spec,omitempty,omitzero"`
	Status ClusterStatus `json:"status,omitempty,omitzero"`
}

// AzureASOManagedClusterList is a list of AzureASOManagedCluster objects.
// +kubebuilder:object:root=true
type AzureASOManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureASOManagedCluster `json:"items"`
}

// GetProgress returns the conditions in the status.
func (o *AzureASOManagedCluster) GetProgress() *infrav1.Progress { return &o.Status.Progress }

// ClusterSpec describes an AzureASOManagedCluster.
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterSpec struct {
	// Resources are whole ASO objects.
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// ControlPlaneEndpoint is copied from the control plane.
	ControlPlaneEndpoint infrav1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// ClusterStatus is the observed state of an AzureASOManagedCluster.
type ClusterStatus struct {
	infrav1.Progress `json:",inline"`
	// Ready is set once every resource has been ready.
	Ready bool `json:"ready,omitempty"`
}

// AzureASOManagedControlPlane holds a ManagedCluster, and what belongs to it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureASOManagedControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ControlPlaneSpec   `json:"spec,omitempty,omitzero"`
	Status ControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// AzureASOManagedControlPlaneList is a list of AzureASOManagedControlPlane objects.
// +kubebuilder:object:root=true
type AzureASOManagedControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureASOManagedControlPlane `json:"items"`
}

// GetProgress returns the conditions in the status.
func (o *AzureASOManagedControlPlane) GetProgress() *infrav1.Progress { return &o.Status.Progress }

// ControlPlaneSpec describes an AzureASOManagedControlPlane.
// +kubebuilder:pruning:PreserveUnknownFields
type ControlPlaneSpec struct {
	// Resources are whole ASO objects.
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// Version becomes the ManagedCluster's kubernetesVersion.
	Version string `json:"version,omitempty"`
}

// ControlPlaneStatus is the observed state of an AzureASOManagedControlPlane.
type ControlPlaneStatus struct {
	infrav1.Progress `json:",inline"`
	// Ready is set once every resource has been ready.
	Ready bool `json:"ready,omitempty"`
	// Initialized is set with Ready, and never cleared.
	Initialized bool `json:"initialized,omitempty"`
	// Version is the one that AKS reports.
	Version string `json:"version,omitempty"`
	// ControlPlaneEndpoint is the address of the API server.
	ControlPlaneEndpoint infrav1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// AzureASOManagedMachinePool holds a ManagedClustersAgentPool, whose size and version come from the MachinePool.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureASOManagedMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachinePoolSpec   `json:"spec,omitempty,omitzero"`
	Status MachinePoolStatus `json:"status,omitempty,omitzero"`
}

// AzureASOManagedMachinePoolList is a list of AzureASOManagedMachinePool objects.
// +kubebuilder:object:root=true
type AzureASOManagedMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureASOManagedMachinePool `json:"items"`
}

// GetProgress returns the conditions in the status.
func (o *AzureASOManagedMachinePool) GetProgress() *infrav1.Progress { return &o.Status.Progress }

// MachinePoolSpec describes an AzureASOManagedMachinePool.
// +kubebuilder:pruning:PreserveUnknownFields
type MachinePoolSpec struct {
	// Resources are whole ASO objects.
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// ProviderIDList names the pool's Nodes.
	ProviderIDList []string `json:"providerIDList,omitempty"`
}

// MachinePoolStatus is the observed state of an AzureASOManagedMachinePool.
type MachinePoolStatus struct {
	infrav1.Progress `json:",inline"`
	// Ready is set once every resource has been ready.
	Ready bool `json:"ready,omitempty"`
	// Replicas counts the pool's Nodes.
	// +optional
	Replicas int32 `json:"replicas"`
}
