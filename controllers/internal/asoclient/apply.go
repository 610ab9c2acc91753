// Package asoclient is how the provider has resources made through ASO objects.
//
// An object starts with the policy "skip", so that the operator only looks. It
// turns to "manage" if the resource is absent or already the cluster's. A
// resource that someone else made therefore is never written or deleted.
package asoclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Resource is a resource that should exist.
type Resource struct {
	Kind    *asokind.Kind
	Name    string // in Azure
	OwnerID string // the ID of the subscription, resource group or parent
	// Prefix sets the object's name apart when Name is unique only within a parent.
	Prefix string
	// Model is the body of a PUT: an SDK model, or anything else that encodes as one.
	Model any
	// Adopt manages an existing resource that has no tags to show whose it is, such as a subnet of an owned network.
	Adopt bool
}

var notInNames = regexp.MustCompile(`[^a-z0-9-]+`)

// objectName returns the usual name of the resource's ASO object. Two resources may get the same.
func (r Resource) objectName() string {
	return strings.Trim(notInNames.ReplaceAllString(strings.ToLower(r.Prefix+"-"+r.Name), "-"), "-")
}

func (r Resource) id() string { return r.Kind.ID(r.OwnerID, r.Name) }

func (r Resource) is(object asoapi.Object) bool {
	spec := &object.GetResource().Spec
	if spec.Owner.ARMID == "" { // a user's own, in ASO's form, whose ID only the operator can work out
		return strings.EqualFold(cmp.Or(object.GetResource().Status.ID, r.id()), r.id())
	}
	return strings.EqualFold(r.Kind.ID(spec.Owner.ARMID, spec.AzureName), r.id())
}

// Find returns the object of a resource. If there is none, it returns an empty
// one with the name to give it: the usual name or, if that stands for another
// resource, one that ends in a hash of the ID.
func Find(ctx context.Context, pass *loop.Pass, resource Resource) (object asoapi.Object, found bool, err error) {
	name := resource.objectName()
	hashed := fmt.Sprintf("%s-%08x", name, crc32.ChecksumIEEE([]byte(strings.ToLower(resource.id()))))
	object = resource.Kind.New()
	if found, err := pass.Get(ctx, hashed, object); found || err != nil {
		return object, found, err
	}
	if found, err = pass.Get(ctx, name, object); found && !resource.is(object) {
		object, name, found = resource.Kind.New(), hashed, false
	}
	object.SetName(name)
	return object, found, err
}

func (r Resource) String() string { return r.Kind.Name + " " + r.objectName() }

func (r Resource) spec() (asoapi.Spec, error) {
	spec := asoapi.Spec{AzureName: r.Name, Owner: asoapi.Owner{ARMID: r.OwnerID}}
	model, err := json.Marshal(r.Model)
	if err == nil {
		err = json.Unmarshal(model, &spec.Document)
	}
	return spec, err
}

func secretName(pass *loop.Pass) string { return pass.Cluster.Name + "-aso-secret" }

// WriteCredential writes the Secret with which the operator logs in for the pass's Cluster.
func WriteCredential(ctx context.Context, pass *loop.Pass, identity credential.Identity) error {
	return pass.WriteSecret(ctx, secretName(pass), asokind.SecretData(identity))
}

// Apply creates or updates the object of a resource, and returns it once it is
// Ready. It also undoes [Pause]. An object with another owner is only read.
func Apply(ctx context.Context, pass *loop.Pass, want Resource) (asoapi.Object, error) {
	spec, err := want.spec()
	if err != nil {
		return nil, err
	}
	waiting := requeue.After(pass.Intervals.ASORequeue, "waiting for %s", want)
	object, found, err := Find(ctx, pass, want)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, requeue.Worst(create(ctx, pass, object, spec), waiting)
	case object.GetDeletionTimestamp() != nil:
		return nil, waiting
	}
	if metav1.IsControlledBy(object, pass.Object) {
		if changed, err := update(ctx, pass, want, object, spec); changed || err != nil {
			return nil, requeue.Worst(err, waiting)
		}
	}
	return whenReady(pass, object, want.String())
}

// whenReady returns an object if the operator has carried out its spec.
func whenReady(pass *loop.Pass, object asoapi.Object, name string) (asoapi.Object, error) {
	switch ready := object.GetResource().Ready(); {
	case ready.ObservedGeneration != object.GetGeneration():
	case ready.Status == string(metav1.ConditionTrue):
		return object, nil
	case ready.Severity == "Error":
		return nil, fmt.Errorf("%s: %s", name, ready.Message)
	case ready.Severity == "Warning" && ready.Reason != asoapi.ReasonNotFound:
		return nil, requeue.After(pass.Intervals.ASORequeue, "waiting for %s: %s", name, ready.Message)
	}
	return nil, requeue.After(pass.Intervals.ASORequeue, "waiting for %s", name)
}

func create(ctx context.Context, pass *loop.Pass, object asoapi.Object, spec asoapi.Spec) error {
	object.SetAnnotations(map[string]string{
		asoapi.ReconcilePolicyAnnotation: asoapi.PolicySkip,
		asoapi.CredentialFromAnnotation:  secretName(pass),
	})
	object.GetResource().Spec = spec
	if err := pass.Own(object); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(pass.Client.Create(ctx, object))
}

func update(ctx context.Context, pass *loop.Pass, want Resource, object asoapi.Object, spec asoapi.Spec) (changed bool, err error) {
	before := object.DeepCopyObject().(asoapi.Object)
	resource := object.GetResource()
	changed = unpause(object)
	ready := resource.Ready()
	ours := ready.Status == string(metav1.ConditionTrue) && (want.Adopt || azure.Owned(resource.Status.Tags, pass.Cluster.Name))
	if !asokind.Managed(object) && (ours || ready.Reason == asoapi.ReasonNotFound) {
		loop.Annotate(object, asoapi.ReconcilePolicyAnnotation, asoapi.PolicyManage)
		changed = true
	}
	if !sameJSON(resource.Spec, spec) {
		resource.Spec, changed = spec, true
	}
	if !changed {
		return false, nil
	}
	// The lock keeps a stale "not found" from claiming a resource.
	return true, pass.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func sameJSON(a, b asoapi.Spec) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && jsonpatch.Equal(first, second)
}

// Properties decodes the properties of the resource as the operator last read it.
func Properties[T any](object asoapi.Object) (*T, error) {
	properties := object.GetResource().Status.Properties
	if properties == nil {
		properties = &runtime.RawExtension{Raw: []byte("{}")}
	}
	return azure.Decode[T](properties.Raw)
}
