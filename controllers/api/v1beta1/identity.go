package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AzureClusterIdentity says how to log in to Azure, and which namespaces may do so.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io=";"clusterctl.cluster.x-k8s.io/move-hierarchy="
type AzureClusterIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureClusterIdentitySpec `json:"spec,omitempty,omitzero"`
}

// AzureClusterIdentityList is a list of AzureClusterIdentity objects.
// +kubebuilder:object:root=true
type AzureClusterIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureClusterIdentity `json:"items"`
}

// AzureClusterIdentitySpec describes a principal.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureClusterIdentitySpec struct {
	// Type is the way of logging in, such as WorkloadIdentity or ServicePrincipal.
	// +kubebuilder:validation:Enum=ServicePrincipal;ManualServicePrincipal;ServicePrincipalCertificate;WorkloadIdentity;UserAssignedMSI;UserAssignedIdentityCredential
	Type string `json:"type"`
	// TenantID is the Microsoft Entra tenant to log in to.
	TenantID string `json:"tenantID"`
	// ClientID is the ID of the application or managed identity.
	ClientID string `json:"clientID"`
	// ClientSecret names a Secret whose key clientSecret holds a password or certificate.
	ClientSecret corev1.SecretReference `json:"clientSecret,omitempty,omitzero"`
	// AllowedNamespaces admits no namespace when absent, and all when empty.
	// +nullable
	AllowedNamespaces *AllowedNamespaces `json:"allowedNamespaces,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// AllowedNamespaces admits the namespaces that are listed or selected.
type AllowedNamespaces struct {
	// List names namespaces.
	// +nullable
	List []string `json:"list,omitempty"`
	// Selector picks namespaces by their labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}
