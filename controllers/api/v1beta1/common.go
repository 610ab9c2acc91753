package v1beta1

import (
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
)

// Finalizers, spelt as upstream spells them.
const (
	ClusterFinalizer             = "azurecluster.infrastructure.cluster.x-k8s.io"
	MachineFinalizer             = "azuremachine.infrastructure.cluster.x-k8s.io"
	MachinePoolFinalizer         = "machinepool.cluster.x-k8s.io"
	MachinePoolMachineFinalizer  = "azuremachinepoolmachine.infrastructure.cluster.x-k8s.io"
	ManagedControlPlaneFinalizer = "azuremanagedcontrolplane.infrastructure.cluster.x-k8s.io"
)

const (
	// BlockMoveAnnotation makes a move wait until the provider has paused the object.
	BlockMoveAnnotation = "clusterctl.cluster.x-k8s.io/block-move"
	// ReplicasManagedByAutoscalerAnnotation is the original form of
	// cluster.x-k8s.io/replicas-managed-by. It is set to "true" on a MachinePool.
	ReplicasManagedByAutoscalerAnnotation = "cluster.x-k8s.io/replicas-managed-by-autoscaler"
	// MachinePoolNameLabel names the AzureMachinePool of an AzureMachinePoolMachine.
	MachinePoolNameLabel = "azuremachinepool.infrastructure.cluster.x-k8s.io/machine-pool"
)

// Tags on Azure resources.
const (
	// OwnedTagPrefix and a cluster's name form the tag that marks what was created for that cluster.
	OwnedTagPrefix = "sigs.k8s.io_cluster-api-provider-azure_cluster_"
	// OwnedTagValue is the value of that tag.
	OwnedTagValue = "owned"
	// RoleTag says what a resource is for, such as "apiserver" or "node".
	RoleTag = "sigs.k8s.io_cluster-api-provider-azure_role"
)

// Tags are the tags of an Azure resource.
type Tags map[string]string

// ProvisioningState is ARM's state of a resource.
type ProvisioningState string

// The provisioning states. Deleted is the provider's own: ARM no longer has the resource.
const (
	Creating  ProvisioningState = "Creating"
	Updating  ProvisioningState = "Updating"
	Succeeded ProvisioningState = "Succeeded"
	Failed    ProvisioningState = "Failed"
	Canceled  ProvisioningState = "Canceled"
	Deleting  ProvisioningState = "Deleting"
	Deleted   ProvisioningState = "Deleted"
)

// Progress is the part of a status that every Azure-facing kind shares.
type Progress struct {
	// Conditions has one entry for each step, summarised as Ready.
	Conditions clusterv1beta1.Conditions `json:"conditions,omitempty"`
	// LongRunningOperationStates lists the ARM operations that were running when the last reconcile ended.
	LongRunningOperationStates []Future `json:"longRunningOperationStates,omitempty"`
}

// Future is a running ARM operation, stored so that a later reconcile can resume it.
type Future struct {
	// Type is the HTTP method that started the operation.
	Type string `json:"type"`
	// ServiceName names the step that started the operation.
	ServiceName string `json:"serviceName"`
	// Name is that of the resource.
	Name string `json:"name"`
	// ResourceGroup is that of the resource.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// Data is the SDK poller's resume token in URL-safe base64.
	Data string `json:"data"`
}

// ExtendedLocation is an edge zone.
type ExtendedLocation struct {
	// Name is that of the edge zone.
	Name string `json:"name"`
	// Type is EdgeZone.
	// +kubebuilder:validation:Enum=EdgeZone
	Type string `json:"type"`
}

// IdentityReference names an AzureClusterIdentity.
// +kubebuilder:pruning:PreserveUnknownFields
type IdentityReference struct {
	// APIVersion and Kind are those of an AzureClusterIdentity, and may be left out.
	APIVersion string `json:"apiVersion,omitempty"`
	// +kubebuilder:validation:Enum=AzureClusterIdentity
	Kind string `json:"kind,omitempty"`
	// Name is that of the AzureClusterIdentity.
	Name string `json:"name"`
	// Namespace defaults to that of the referring object.
	Namespace string `json:"namespace,omitempty"`
}
