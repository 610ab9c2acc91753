// Package v1api20201101 holds the ASO kinds of network.azure.com/v1api20201101.
//
// +kubebuilder:object:generate=true
// +groupName=network.azure.com
package v1api20201101

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/controllers/api/asoapi"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "network.azure.com", Version: "v1api20201101"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&VirtualNetwork{}, &VirtualNetworkList{},
		&VirtualNetworksSubnet{}, &VirtualNetworksSubnetList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// VirtualNetwork stands for a virtual network.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type VirtualNetwork struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// VirtualNetworkList is a list of VirtualNetwork objects.
// +kubebuilder:object:root=true
type VirtualNetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []VirtualNetwork `json:"items"`
}

// VirtualNetworksSubnet stands for a subnet.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type VirtualNetworksSubnet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// VirtualNetworksSubnetList is a list of VirtualNetworksSubnet objects.
// +kubebuilder:object:root=true
type VirtualNetworksSubnetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []VirtualNetworksSubnet `json:"items"`
}
