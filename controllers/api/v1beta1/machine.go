package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
)

// AzureMachine is one virtual machine.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureMachineSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureMachineStatus `json:"status,omitempty,omitzero"`
}

// AzureMachineList is a list of AzureMachine objects.
// +kubebuilder:object:root=true
type AzureMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureMachine `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureMachine) GetProgress() *Progress { return &o.Status.Progress }

// AzureMachineSpec describes a virtual machine, which is never updated once it exists.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureMachineSpec struct {
	VirtualMachine  `json:",inline"`
	ManagedIdentity `json:",inline"`
	// ProviderID is the virtual machine's, once it exists.
	ProviderID string `json:"providerID,omitempty"`
	// FailureDomain is the zone to use when the Machine names none.
	FailureDomain string `json:"failureDomain,omitempty"`
	// AllocatePublicIP gives the machine a public address.
	AllocatePublicIP bool `json:"allocatePublicIP,omitempty"`
	// EnableIPForwarding lets its interfaces carry traffic for other addresses.
	EnableIPForwarding bool `json:"enableIPForwarding,omitempty"`
	// AdditionalTags are added to the Azure resources that are made for the object.
	AdditionalTags Tags `json:"additionalTags,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// AzureMachineStatus is the observed state of an AzureMachine.
type AzureMachineStatus struct {
	Progress `json:",inline"`
	// Ready says that the virtual machine has been provisioned.
	Ready bool `json:"ready,omitempty"`
	// Addresses are the machine's names and IP addresses.
	Addresses []corev1.NodeAddress `json:"addresses,omitempty"`
	// VMState is the virtual machine's provisioning state.
	VMState ProvisioningState `json:"vmState,omitempty"`
	// FailureReason is set when only replacing the machine can help.
	FailureReason string `json:"failureReason,omitempty"`
	// FailureMessage explains FailureReason.
	FailureMessage string `json:"failureMessage,omitempty"`
}

// AzureMachineTemplate is the pattern from which AzureMachines are cloned.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureMachineTemplateSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureMachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// AzureMachineTemplateList is a list of AzureMachineTemplate objects.
// +kubebuilder:object:root=true
type AzureMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureMachineTemplate `json:"items"`
}

// AzureMachineTemplateSpec holds the template.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureMachineTemplateSpec struct {
	// Template is what each AzureMachine is made from.
	Template AzureMachineTemplateResource `json:"template"`
}

// AzureMachineTemplateResource is what each clone starts as.
type AzureMachineTemplateResource struct {
	// ObjectMeta holds the labels and annotations of each AzureMachine.
	ObjectMeta clusterv1beta1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	// Spec is that of each AzureMachine.
	Spec AzureMachineSpec `json:"spec"`
}

// AzureMachineTemplateStatus tells an autoscaler what a machine would offer.
type AzureMachineTemplateStatus struct {
	// Capacity is what one machine offers, for an autoscaler that scales from zero.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// NodeInfo describes the Node that one machine becomes.
	NodeInfo *NodeInfo `json:"nodeInfo,omitempty"`
}

// NodeInfo describes the Node that a machine would become.
type NodeInfo struct {
	// Architecture is amd64 or arm64.
	Architecture string `json:"architecture,omitempty"`
	// OperatingSystem is linux or windows.
	OperatingSystem string `json:"operatingSystem,omitempty"`
}
