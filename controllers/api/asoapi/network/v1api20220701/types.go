// Package v1api20220701 holds the ASO kinds of network.azure.com/v1api20220701.
//
// +kubebuilder:object:generate=true
// +groupName=network.azure.com
package v1api20220701

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/controllers/api/asoapi"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "network.azure.com", Version: "v1api20220701"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&NatGateway{}, &NatGatewayList{},
		&BastionHost{}, &BastionHostList{},
		&PrivateEndpoint{}, &PrivateEndpointList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// NatGateway stands for a NAT gateway.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type NatGateway struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// NatGatewayList is a list of NatGateway objects.
// +kubebuilder:object:root=true
type NatGatewayList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []NatGateway `json:"items"`
}

// BastionHost stands for a bastion host.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type BastionHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// BastionHostList is a list of BastionHost objects.
// +kubebuilder:object:root=true
type BastionHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []BastionHost `json:"items"`
}

// PrivateEndpoint stands for a private endpoint.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type PrivateEndpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	asoapi.Resource   `json:",inline"`
}

// PrivateEndpointList is a list of PrivateEndpoint objects.
// +kubebuilder:object:root=true
type PrivateEndpointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []PrivateEndpoint `json:"items"`
}
