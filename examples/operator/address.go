// Package operator is a small kubebuilder-style operator to try azsim on. It
// gives each Address a public IP address in Azure.
//
// Built with -tags=racy, it has a race that leaks public IP addresses.
// docs/go-library.md finds, replays and fixes it.
//
// +kubebuilder:object:generate=true
// +groupName=example.azsim.test
// +versionName=v1
package operator

//go:generate controller-gen object crd:maxDescLen=0 paths=. output:crd:dir=crd

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Address asks for a public IP address.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Address struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Status is what was last observed.
	// +optional
	Status AddressStatus `json:"status,omitzero"`
}

// AddressStatus says what was made for an Address.
type AddressStatus struct {
	// Resource is the name of the public IP address in Azure.
	Resource string `json:"resource,omitempty"`
	IP       string `json:"ip,omitempty"`
}

// AddressList is a list of Addresses.
// +kubebuilder:object:root=true
type AddressList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	// Items are the objects of the list.
	Items []Address `json:"items"`
}

// AddToScheme registers Address.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "example.azsim.test", Version: "v1"}
	scheme.AddKnownTypes(version, &Address{}, &AddressList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
