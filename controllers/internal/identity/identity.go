// Package identity turns a reference to an AzureClusterIdentity into a principal,
// and keeps the identity from being deleted while a cluster needs it.
package identity

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Resolve returns the principal that ref names, if the pass's namespace may use it.
func Resolve(ctx context.Context, pass *loop.Pass, ref *infrav1.IdentityReference) (credential.Identity, error) {
	identity, err := get(ctx, pass, pass.Client, ref)
	if err != nil {
		return credential.Identity{}, err
	}
	spec := identity.Spec
	allowed, err := allows(ctx, pass.Client, spec.AllowedNamespaces, pass.Object.GetNamespace())
	if err == nil && !allowed {
		err = fmt.Errorf("allowedNamespaces does not include %s", pass.Object.GetNamespace())
	}
	var secret corev1.Secret
	if err == nil && spec.ClientSecret.Name != "" {
		key := client.ObjectKey{Namespace: cmp.Or(spec.ClientSecret.Namespace, identity.Namespace), Name: spec.ClientSecret.Name}
		err = pass.Client.Get(ctx, key, &secret)
	}
	if err != nil {
		return credential.Identity{}, fmt.Errorf("AzureClusterIdentity %s: %w", identity.Name, err)
	}
	return credential.Identity{
		Type: spec.Type, TenantID: spec.TenantID, ClientID: spec.ClientID, Secret: string(secret.Data["clientSecret"]),
	}, nil
}

// Hold adds to the identity a finalizer of the pass's object, whose own finalizer is given.
func Hold(ctx context.Context, pass *loop.Pass, ref *infrav1.IdentityReference, finalizer string) error {
	identity, err := get(ctx, pass, pass.Client, ref)
	if err != nil || identity.DeletionTimestamp != nil {
		return err
	}
	return edit(ctx, pass, identity, finalizer, controllerutil.AddFinalizer)
}

// Release removes the finalizer that [Hold] added.
func Release(ctx context.Context, pass *loop.Pass, ref *infrav1.IdentityReference, finalizer string) error {
	if ref == nil {
		return nil
	}
	// There is no later pass to make up for a cache that has not seen the finalizer yet.
	identity, err := get(ctx, pass, pass.Live, ref)
	if err == nil {
		err = edit(ctx, pass, identity, finalizer, controllerutil.RemoveFinalizer)
	}
	return client.IgnoreNotFound(err)
}

func edit(ctx context.Context, pass *loop.Pass, identity client.Object, prefix string, change func(client.Object, string) bool) error {
	before := identity.DeepCopyObject().(client.Object)
	user := sha256.Sum224([]byte(pass.Object.GetNamespace() + "-" + pass.Object.GetName()))
	if !change(identity, fmt.Sprintf("%s/%x", prefix, user)) {
		return nil
	}
	return pass.Client.Patch(ctx, identity, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func get(
	ctx context.Context, pass *loop.Pass, reader client.Reader, ref *infrav1.IdentityReference,
) (*infrav1.AzureClusterIdentity, error) {
	if ref == nil {
		return nil, requeue.Never("spec.identityRef is not set")
	}
	identity := &infrav1.AzureClusterIdentity{}
	return identity, reader.Get(ctx, client.ObjectKey{
		Namespace: cmp.Or(ref.Namespace, pass.Object.GetNamespace()), Name: ref.Name,
	}, identity)
}

func allows(ctx context.Context, reader client.Reader, allowed *infrav1.AllowedNamespaces, name string) (bool, error) {
	switch {
	case allowed == nil:
		return false, nil
	case slices.Contains(allowed.List, name), len(allowed.List) == 0 && allowed.Selector == nil:
		return true, nil
	case allowed.Selector == nil:
		return false, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
	if err != nil || selector.Empty() {
		return false, err // as upstream, an empty selector selects nothing
	}
	var namespace corev1.Namespace
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return false, err
	}
	return selector.Matches(labels.Set(namespace.Labels)), nil
}
