package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AzureMachinePool is a virtual machine scale set.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureMachinePoolSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureMachinePoolStatus `json:"status,omitempty,omitzero"`
}

// AzureMachinePoolList is a list of AzureMachinePool objects.
// +kubebuilder:object:root=true
type AzureMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureMachinePool `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureMachinePool) GetProgress() *Progress { return &o.Status.Progress }

// The orchestration modes of a scale set.
const (
	Uniform  = "Uniform"
	Flexible = "Flexible"
)

// AzureMachinePoolSpec describes a scale set. Its size comes from the MachinePool.
// +kubebuilder:pruning:PreserveUnknownFields
type AzureMachinePoolSpec struct {
	ManagedIdentity `json:",inline"`
	// Location is the Azure region, such as "eastus".
	// +kubebuilder:validation:MinLength=1
	Location string `json:"location"`
	// Template describes each instance.
	// +kubebuilder:pruning:PreserveUnknownFields
	Template VirtualMachine `json:"template"`
	// AdditionalTags are added to the Azure resources that are made for the object.
	AdditionalTags Tags `json:"additionalTags,omitempty"`
	// OrchestrationMode is Uniform or Flexible.
	// +kubebuilder:validation:Enum=Uniform;Flexible
	OrchestrationMode string `json:"orchestrationMode,omitempty"`
	// Strategy says how instances are replaced.
	Strategy Strategy `json:"strategy,omitempty,omitzero"`
	// ProviderID is the scale set's, once it exists.
	ProviderID string `json:"providerID,omitempty"`
	// ProviderIDList holds the provider ID of each of the pool's machines.
	ProviderIDList []string `json:"providerIDList,omitempty"`

	// Source keeps the fields that have no Go name.
	Source Source `json:"-"`
}

// Strategy says how instances are replaced.
// +kubebuilder:pruning:PreserveUnknownFields
type Strategy struct {
	// Type is RollingUpdate.
	// +kubebuilder:validation:Enum=RollingUpdate
	Type string `json:"type,omitempty"`
	// RollingUpdate bounds a rollout, and chooses its victims.
	RollingUpdate RollingUpdate `json:"rollingUpdate,omitempty,omitzero"`
}

// DeletePolicy orders the candidates for deletion.
// +kubebuilder:validation:Enum=Oldest;Newest;Random
type DeletePolicy string

// The delete policies. Age is that of the AzureMachinePoolMachine.
const (
	Oldest DeletePolicy = "Oldest"
	Newest DeletePolicy = "Newest"
	Random DeletePolicy = "Random"
)

// RollingUpdate bounds a rollout.
// +kubebuilder:pruning:PreserveUnknownFields
type RollingUpdate struct {
	// MaxSurge defaults to 1. Percentages round up.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable defaults to 0. Percentages round down.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// DeletePolicy defaults to Oldest.
	DeletePolicy DeletePolicy `json:"deletePolicy,omitempty"`
}

// AzureMachinePoolStatus is the observed state of an AzureMachinePool.
type AzureMachinePoolStatus struct {
	Progress `json:",inline"`
	// Ready tells Cluster API that it can rely on ProviderIDList.
	Ready bool `json:"ready,omitempty"`
	// Replicas counts the pool machines that are ready.
	// +optional
	Replicas int32 `json:"replicas"`
	// InfrastructureMachineKind tells Cluster API the kind of the pool's machines.
	InfrastructureMachineKind string `json:"infrastructureMachineKind,omitempty"`
	// ProvisioningState is that of the pool as a whole.
	ProvisioningState ProvisioningState `json:"provisioningState,omitempty"`
	// Image is the one that the scale set's model uses.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Image *Image `json:"image,omitempty"`
	// LastReconciledReplicas is the size at which the pool last converged.
	LastReconciledReplicas *int32 `json:"lastReconciledReplicas,omitempty"`
}

// AzureMachinePoolMachine is one instance of a scale set. Deleting it deletes the instance.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta1";"clusterctl.cluster.x-k8s.io="
type AzureMachinePoolMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is asked for.
	Spec AzureMachinePoolMachineSpec `json:"spec,omitempty,omitzero"`
	// Status is what was last observed.
	Status AzureMachinePoolMachineStatus `json:"status,omitempty,omitzero"`
}

// AzureMachinePoolMachineList is a list of AzureMachinePoolMachine objects.
// +kubebuilder:object:root=true
type AzureMachinePoolMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the objects of the list.
	Items []AzureMachinePoolMachine `json:"items"`
}

// GetProgress returns the conditions and futures in the status.
func (o *AzureMachinePoolMachine) GetProgress() *Progress { return &o.Status.Progress }

// AzureMachinePoolMachineSpec identifies an instance.
type AzureMachinePoolMachineSpec struct {
	// ProviderID is the instance's.
	ProviderID string `json:"providerID"`
	// InstanceID identifies the instance within its scale set.
	InstanceID string `json:"instanceID,omitempty"`
}

// AzureMachinePoolMachineStatus mirrors an instance and its Node.
type AzureMachinePoolMachineStatus struct {
	Progress `json:",inline"`
	// Ready follows the Node's Ready condition.
	// +optional
	Ready bool `json:"ready"`
	// ProvisioningState is the instance's.
	ProvisioningState ProvisioningState `json:"provisioningState,omitempty"`
	// NodeRef names the instance's Node, once it has one.
	NodeRef *NodeReference `json:"nodeRef,omitempty"`
	// Version is that of the Node's kubelet.
	Version string `json:"version,omitempty"`
	// LatestModelApplied says that the instance runs the scale set's current model.
	// +optional
	LatestModelApplied bool `json:"latestModelApplied"`
}

// NodeReference names a Node of the workload cluster.
type NodeReference struct {
	// Name is that of the Node.
	Name string `json:"name"`
}
