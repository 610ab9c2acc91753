package view

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/controllers"
	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/scenarios/internal/capi"
)

// An Object holds the fields, of whatever kind, that the view and the invariants
// read. Those that its kind lacks are zero.
type Object struct {
	Kind     string
	Metadata struct {
		Namespace, Name     string
		Generation          int64
		CreationTimestamp   string
		DeletionTimestamp   string
		Finalizers          []string
		Labels, Annotations map[string]string
		OwnerReferences     []Reference
	}
	Spec struct {
		ClusterName          string
		Paused               bool
		Replicas             int
		ProviderID           string
		ProviderIDList       []string
		ControlPlaneEndpoint clusterv1.APIEndpoint
		InfrastructureRef    Reference
		ControlPlaneRef      Reference
		Template             struct {
			Spec struct {
				InfrastructureRef Reference
				Bootstrap         struct{ ConfigRef Reference }
			}
		}
		MachineTemplate struct {
			Spec struct{ InfrastructureRef Reference }
		}
		Topology struct{ ClassRef Reference }
		Strategy infrav1.Strategy
		Rollout  struct{ Strategy struct{ Type string } }
		Files    []struct{ ContentFrom struct{ Secret Reference } }
	}
	Status struct {
		ID                                        string // of an ASO object's resource
		Phase, ProvisioningState                  string
		ObservedGeneration                        int64
		Replicas, ReadyReplicas, UpToDateReplicas int
		DisruptionsAllowed                        int
		Ready, LatestModelApplied                 bool
		Initialization                            struct{ InfrastructureProvisioned, ControlPlaneInitialized bool }
		NodeRef                                   Reference
		InfrastructureMachineKind, DataSecretName string
		FailureReason, FailureMessage             string
		Conditions                                []Condition
		LongRunningOperationStates                []infrav1.Future
		Operation                                 struct{ Method, ResumeToken string }
	}
}

// A Reference names another object in the same namespace.
type Reference struct{ Kind, Name string }

// A Condition is one of any API's conditions.
type Condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

// Parse reads a stored object. It returns nil for no object.
func Parse(stored []byte) *Object {
	if len(stored) == 0 {
		return nil
	}
	o := &Object{}
	_ = json.Unmarshal(stored, o) // a field that has another type in this kind stays zero
	return o
}

// String returns the object as a script names it.
func (o *Object) String() string { return strings.ToLower(o.Kind) + "/" + o.Metadata.Name }

// Deleting reports whether the object has been deleted and awaits its finalizers.
func (o *Object) Deleting() bool { return o.Metadata.DeletionTimestamp != "" }

// Annotated reports whether the object has an annotation, with any value.
func (o *Object) Annotated(name string) bool {
	_, ok := o.Metadata.Annotations[name]
	return ok
}

// Owner returns the name of the object's owner of a kind, or "".
func (o *Object) Owner(kind string) string {
	for _, owner := range o.Metadata.OwnerReferences {
		if owner.Kind == kind {
			return owner.Name
		}
	}
	return ""
}

// ExternallyScaled reports whether a MachinePool leaves its size to someone else.
func (o *Object) ExternallyScaled() bool {
	annotations := o.Metadata.Annotations
	return o.Annotated(clusterv1.ReplicasManagedByAnnotation) && annotations[clusterv1.ReplicasManagedByAnnotation] != "false" ||
		annotations[infrav1.ReplicasManagedByAutoscalerAnnotation] == "true"
}

// observedGeneration is the last generation that the object's controller has seen.
// Cluster API v1.14.2 skips a MachinePool's status patch when only that field would
// change, so after one failed reconcile it can lag for ever. The Paused condition
// does not.
func (o *Object) observedGeneration() int64 {
	if o.Kind == "MachinePool" {
		return max(o.Status.ObservedGeneration, o.condition(clusterv1.PausedCondition).ObservedGeneration)
	}
	return o.Status.ObservedGeneration
}

func (o *Object) condition(name string) Condition {
	for _, condition := range o.Status.Conditions {
		if condition.Type == name {
			return condition
		}
	}
	return Condition{}
}

func (o *Object) isReady() bool { return o.condition("Ready").Status == "True" }

// complaint returns what an object says is wrong with it, ready to end a sentence.
func (o *Object) complaint() string {
	if o == nil || o.isReady() && o.Status.FailureReason == "" {
		return ""
	}
	ready := o.condition("Ready")
	text, _, _ := strings.Cut(cmp.Or(o.Status.FailureMessage, ready.Message, ready.Reason), "\n")
	if text == "" {
		return ""
	}
	return " (" + o.Kind + ": " + text + ")"
}

// ClusterName returns the name of the Cluster that the object belongs to, or "".
func (o *Object) ClusterName() string {
	if o.Kind == "Cluster" {
		return o.Metadata.Name
	}
	return cmp.Or(o.Spec.ClusterName, o.Metadata.Labels[clusterv1.ClusterNameLabel], o.Owner("Cluster"))
}

// kinds lists those of Cluster API, the provider and ASO.
var kinds = sync.OnceValue(func() []schema.GroupKind {
	scheme := runtime.NewScheme()
	// No run starts if either fails.
	_, _ = capi.AddToScheme(scheme), controllers.AddToScheme(scheme)
	var kinds []schema.GroupKind
	for kind := range scheme.AllKnownTypes() {
		ours := strings.HasSuffix(kind.Group, clusterv1.GroupVersion.Group) || isASO(kind.Group)
		if ours && scheme.Recognizes(kind.GroupVersion().WithKind(kind.Kind+"List")) {
			kinds = append(kinds, kind.GroupKind())
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(kinds)
})

func isASO(group string) bool { return strings.HasSuffix(group, ".azure.com") }

// isOperated reports whether an object is one of ASO's.
func isOperated(o *Object) bool {
	return slices.ContainsFunc(kinds(), func(kind schema.GroupKind) bool { return kind.Kind == o.Kind && isASO(kind.Group) })
}

// isSettled reports whether the operator has carried out an ASO object's spec.
func (o *Object) isSettled() bool {
	return o.isReady() && o.Status.Operation.Method == "" && o.condition("Ready").ObservedGeneration == o.Metadata.Generation
}
