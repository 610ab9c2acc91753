// Package v1beta1 holds the provider's kinds. They read the manifests of Cluster
// API Provider Azure (infrastructure.cluster.x-k8s.io/v1beta1).
//
// Only the fields that the provider decides on have Go names. Those that it merely
// hands to Azure, and those that it does not know, are
// accepted and kept: the CRDs do not prune them, and specs and the elements of
// their lists carry them through decoding and encoding (see [Source]).
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AzureCluster{}, &AzureClusterList{},
		&AzureClusterIdentity{}, &AzureClusterIdentityList{},
		&AzureMachine{}, &AzureMachineList{},
		&AzureMachineTemplate{}, &AzureMachineTemplateList{},
		&AzureMachinePool{}, &AzureMachinePoolList{},
		&AzureMachinePoolMachine{}, &AzureMachinePoolMachineList{},
		&AzureManagedCluster{}, &AzureManagedClusterList{},
		&AzureManagedControlPlane{}, &AzureManagedControlPlaneList{},
		&AzureManagedMachinePool{}, &AzureManagedMachinePoolList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
