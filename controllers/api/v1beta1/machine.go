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

	Spec   AzureMachineSpec   `json:"spec,omitempty,omitzero"`
	Status AzureMachineStatus `json:"status,omitempty,omitzero"`
}

// AzureMachineList is a list of AzureMachine objects.
// +kubebuilder:object:root=true
type AzureMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureMachine `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureMachine) GetProgress() *Progress { return &o.Status.Progress }

// AzureMachineSpec describes a virtual machine, which is never updated once it exists.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureMachineSpec struct {
	VirtualMachine  `json:",inline"`
	ManagedIdentity `json:",inline"`
	ProviderID      string `json:"providerID,omitempty"`
	// FailureDomain is the zone to use when the Machine names none.
	FailureDomain      string `json:"failureDomain,omitempty"`
	AllocatePublicIP   bool   `json:"allocatePublicIP,omitempty"`
	EnableIPForwarding bool   `json:"enableIPForwarding,omitempty"`
	AdditionalTags     Tags   `json:"additionalTags,omitempty"`

	Source Source `json:"-"`
}

// AzureMachineStatus is the observed state of an AzureMachine.
type AzureMachineStatus struct {
	Progress  `json:",inline"`
	Ready     bool                 `json:"ready,omitempty"`
	Addresses []corev1.NodeAddress `json:"addresses,omitempty"`
	VMState   ProvisioningState    `json:"vmState,omitempty"`
	// FailureReason is set when only replacing the machine can help.
	FailureReason  string `json:"failureReason,omitempty"`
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

	Spec   AzureMachineTemplateSpec   `json:"spec,omitempty,omitzero"`
	Status AzureMachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// AzureMachineTemplateList is a list of AzureMachineTemplate objects.
// +kubebuilder:object:root=true
type AzureMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AzureMachineTemplate `json:"items"`
}

// AzureMachineTemplateSpec holds the template.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureMachineTemplateSpec struct {
	Template AzureMachineTemplateResource `json:"template"`
}

// AzureMachineTemplateResource is what each clone starts as.
type AzureMachineTemplateResource struct {
	ObjectMeta clusterv1beta1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	Spec       AzureMachineSpec          `json:"spec"`
}

// AzureMachineTemplateStatus tells an autoscaler what a machine would offer.
type AzureMachineTemplateStatus struct {
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	NodeInfo *NodeInfo           `json:"nodeInfo,omitempty"`
}

// NodeInfo describes the Node that a machine would become.
type NodeInfo struct {
	Architecture    string `json:"architecture,omitempty"`
	OperatingSystem string `json:"operatingSystem,omitempty"`
}
