// Package asoapi holds what the Azure Service Operator (ASO) kinds have in common.
//
// The kinds, in the packages below this one, have ASO's names, annotations and
// Ready condition. A spec has one of two forms. In ASO's own, the properties of
// the ARM document stand at the top, and other resources are named by references.
// In the plain form, which the bundled provider writes, the spec carries an ARM
// document as it is, under "properties". No schema lists the properties of either.
//
// +kubebuilder:object:generate=true
package asoapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// ReconcilePolicyAnnotation is PolicySkip or PolicyDetachOnDelete. Any other value means PolicyManage.
	ReconcilePolicyAnnotation = "serviceoperator.azure.com/reconcile-policy"
	// PolicyManage lets the operator write the resource to Azure, and delete it with the object.
	PolicyManage = "manage"
	// PolicySkip lets the operator only read the resource.
	PolicySkip = "skip"
	// PolicyDetachOnDelete lets the operator write the resource, but leaves it in Azure when the object is deleted.
	PolicyDetachOnDelete = "detach-on-delete"

	// PrePausePolicyAnnotation holds the policy that an object had before the provider paused it.
	PrePausePolicyAnnotation = "sigs.k8s.io/cluster-api-provider-azure-pre-pause-reconcile-policy"
	// CredentialFromAnnotation names the Secret that says how the operator logs in.
	CredentialFromAnnotation = "serviceoperator.azure.com/credential-from"
	// Finalizer holds an object until the operator has dealt with its deletion.
	Finalizer = "serviceoperator.azure.com/finalizer"
)

// Reasons of the Ready condition. When ARM refuses a request, the reason is ARM's error code.
const (
	ReasonSucceeded   = "Succeeded"
	ReasonReconciling = "Reconciling"
	ReasonDeleting    = "Deleting"
	ReasonNotFound    = "AzureResourceNotFound"
)

// Object is an object of any ASO kind.
// +kubebuilder:object:generate=false
type Object interface {
	client.Object
	GetResource() *Resource
}

// Resource is the spec and status of an ASO object.
type Resource struct {
	// Spec is what is asked for.
	Spec Spec `json:"spec"`
	// Status is what was last observed.
	Status Status `json:"status,omitempty,omitzero"`
}

// GetResource returns r. Every kind embeds a Resource, and so is an Object.
func (r *Resource) GetResource() *Resource { return r }

// Ready returns the Ready condition, which is zero until the operator has looked.
func (r *Resource) Ready() Condition {
	for _, condition := range r.Status.Conditions {
		if condition.Type == "Ready" {
			return condition
		}
	}
	return Condition{}
}

// Spec says which resource an object stands for, and what it should be.
// +kubebuilder:pruning:PreserveUnknownFields
type Spec struct {
	// AzureName defaults to the object's name.
	AzureName string `json:"azureName,omitempty"`
	// Owner may be left out of a resource group.
	Owner    Owner `json:"owner,omitempty,omitzero"`
	Document `json:",inline"`
	// Flattened is a JSON object of all other fields, or empty. Only ASO's own form has any.
	Flattened string `json:"-"`
}

// Owner names a resource's parent in Azure.
type Owner struct {
	// ARMID is the ID of the subscription, resource group or parent resource.
	ARMID string `json:"armId,omitempty"`
	// Name is that of the parent's object, in the same namespace. It takes the place of ARMID.
	Name string `json:"name,omitempty"`
}

// Document is a resource as ARM writes it.
type Document struct {
	// Location is the Azure region, such as "eastus".
	Location string `json:"location,omitempty"`
	// Tags are the resource's tags.
	Tags map[string]string `json:"tags,omitempty"`
	// ExtendedLocation is that member of the ARM document.
	// +kubebuilder:pruning:PreserveUnknownFields
	ExtendedLocation *runtime.RawExtension `json:"extendedLocation,omitempty"`
	// SKU is that member of the ARM document.
	// +kubebuilder:pruning:PreserveUnknownFields
	SKU *runtime.RawExtension `json:"sku,omitempty"`
	// Identity is that member of the ARM document.
	// +kubebuilder:pruning:PreserveUnknownFields
	Identity *runtime.RawExtension `json:"identity,omitempty"`
	// Properties is that member of the ARM document.
	// +kubebuilder:pruning:PreserveUnknownFields
	Properties *runtime.RawExtension `json:"properties,omitempty"`
}

// Status is the resource as the operator last read it.
// +kubebuilder:pruning:PreserveUnknownFields
type Status struct {
	// ID is the resource's ARM ID.
	ID       string `json:"id,omitempty"`
	Document `json:",inline"`
	// Conditions holds the condition Ready.
	Conditions []Condition `json:"conditions,omitempty"`
	// AppliedGeneration is the generation whose spec ARM last carried out.
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`
	// Operation is the ARM operation that is running, if any.
	Operation *Operation `json:"operation,omitempty"`
	// Flattened is a JSON object of the resource's properties, which ASO's own form has at the top of the status.
	Flattened string `json:"-"`
}

// Operation is a running ARM operation.
type Operation struct {
	// Method is the HTTP method that started the operation.
	Method string `json:"method"`
	// ResumeToken is the SDK poller's resume token in URL-safe base64.
	ResumeToken string `json:"resumeToken"`
	// Generation is the object's generation when the operation started.
	Generation int64 `json:"generation"`
}

// Condition is the state of an object. Its only type is Ready.
type Condition struct {
	// Type is Ready.
	Type string `json:"type"`
	// Status is True or False.
	Status string `json:"status"`
	// Severity is Info, Warning or, when trying again is unlikely to help, Error.
	Severity string `json:"severity,omitempty"`
	// Reason is one word, such as the code of ARM's error.
	Reason string `json:"reason"`
	// Message explains Reason.
	Message string `json:"message,omitempty"`
	// ObservedGeneration is the generation that the condition is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastTransitionTime is when Status last changed.
	// +nullable
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`
}
