// Package v1api20250801 holds the ASO kinds of containerservice.azure.com/v1api20250801.
//
// +kubebuilder:object:generate=true
// +groupName=containerservice.azure.com
package v1api20250801

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/controllers/api/asoapi"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "containerservice.azure.com", Version: "v1api20250801"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ManagedCluster{}, &ManagedClusterList{},
		&ManagedClustersAgentPool{}, &ManagedClustersAgentPoolList{},
		&MaintenanceConfiguration{}, &MaintenanceConfigurationList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// ManagedCluster stands for an AKS cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type ManagedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// ManagedClusterList is a list of ManagedCluster objects.
// +kubebuilder:object:root=true
type ManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []ManagedCluster `json:"items"`
}

// ManagedClustersAgentPool stands for an agent pool of an AKS cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type ManagedClustersAgentPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// ManagedClustersAgentPoolList is a list of ManagedClustersAgentPool objects.
// +kubebuilder:object:root=true
type ManagedClustersAgentPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []ManagedClustersAgentPool `json:"items"`
}

// MaintenanceConfiguration stands for a maintenance window of an AKS cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type MaintenanceConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// MaintenanceConfigurationList is a list of MaintenanceConfiguration objects.
// +kubebuilder:object:root=true
type MaintenanceConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []MaintenanceConfiguration `json:"items"`
}
