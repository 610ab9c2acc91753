// Package v1 is version 1 of the API of network.example.com.
//
// +kubebuilder:object:generate=true
// +groupName=network.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "network.example.com", Version: "v1"}

// PublicAddress asks for a public IP address in Azure.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type PublicAddress struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec PublicAddressSpec `json:"spec"`
	// +optional
	Status PublicAddressStatus `json:"status,omitzero"`
}

// PublicAddressSpec is what is wanted.
type PublicAddressSpec struct {
	// ResourceGroup must exist. It cannot be changed.
	ResourceGroup string `json:"resourceGroup"`
	// Location is a region. It cannot be changed, and defaults to eastus.
	Location string `json:"location,omitempty"`
	// IdleTimeoutMinutes is how long an idle connection is kept. It defaults to 4.
	// +kubebuilder:validation:Minimum=4
	// +kubebuilder:validation:Maximum=30
	IdleTimeoutMinutes int32 `json:"idleTimeoutMinutes,omitempty"`
}

// PublicAddressStatus is what there is.
type PublicAddressStatus struct {
	// Ready says that Azure matches the spec of ObservedGeneration.
	Ready              bool  `json:"ready,omitempty"`
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Written says that Azure has accepted a write, so that there may be something to delete.
	Written bool `json:"written,omitempty"`
	// ID and IP are those of the resource in Azure.
	ID string `json:"id,omitempty"`
	IP string `json:"ip,omitempty"`
	// Operation is the resume token of a write that Azure has yet to finish.
	Operation string `json:"operation,omitempty"`
}

// PublicAddressList is a list of PublicAddresses.
// +kubebuilder:object:root=true
type PublicAddressList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PublicAddress `json:"items"`
}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &PublicAddress{}, &PublicAddressList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
