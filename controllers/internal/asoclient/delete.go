package asoclient

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Delete deletes the owner's objects of a kind, and with them the resources
// that they manage. It is done when the objects are gone.
func Delete(ctx context.Context, pass *loop.Pass, kind *asokind.Kind) error {
	// A stale policy would leave a resource behind.
	objects, err := owned(ctx, pass, pass.Live, kind)
	if err != nil {
		return err
	}
	return requeue.Each(objects, func(object asoapi.Object) error { return remove(ctx, pass, kind, object) })
}

// Prune deletes the owner's objects of a kind, except those of the wanted resources.
func Prune(ctx context.Context, pass *loop.Pass, kind *asokind.Kind, wanted []Resource) error {
	return PruneExcept(ctx, pass, kind, func(object asoapi.Object) bool {
		return slices.ContainsFunc(wanted, func(r Resource) bool { return r.is(object) })
	})
}

// PruneExcept deletes the owner's objects of a kind, except those to keep.
func PruneExcept(ctx context.Context, pass *loop.Pass, kind *asokind.Kind, keep func(asoapi.Object) bool) error {
	objects, err := owned(ctx, pass, pass.Client, kind)
	if err != nil {
		return err
	}
	return requeue.Each(slices.DeleteFunc(objects, keep), func(object asoapi.Object) error { return remove(ctx, pass, kind, object) })
}

func remove(ctx context.Context, pass *loop.Pass, kind *asokind.Kind, object asoapi.Object) error {
	if err := deleteAfter(ctx, pass, object, unpause); err != nil || len(object.GetFinalizers()) == 0 {
		return err
	}
	return requeue.After(pass.Intervals.ASORequeue, "waiting for %s %s to be deleted", kind.Name, object.GetName())
}

// Abandon deletes the owner's objects of a kind but not their resources, which
// are about to go with their parent.
func Abandon(ctx context.Context, pass *loop.Pass, kind *asokind.Kind) error {
	objects, err := owned(ctx, pass, pass.Client, kind)
	if err != nil {
		return err
	}
	return requeue.Each(objects, func(object asoapi.Object) error { return deleteAfter(ctx, pass, object, skip) })
}

func deleteAfter(ctx context.Context, pass *loop.Pass, object asoapi.Object, setPolicy func(asoapi.Object) bool) error {
	if err := edit(ctx, pass, object, setPolicy); err != nil || object.GetDeletionTimestamp() != nil {
		return err
	}
	return client.IgnoreNotFound(pass.Client.Delete(ctx, object))
}

// MayOwn is false only if the owner is known to have no object of a kind.
func MayOwn(ctx context.Context, pass *loop.Pass, kind *asokind.Kind) bool {
	objects, err := owned(ctx, pass, pass.Client, kind)
	return err != nil || len(objects) > 0
}

// Manages reports whether a resource has an object that owner controls, and
// that manages it or will once it is unpaused.
func Manages(ctx context.Context, pass *loop.Pass, owner client.Object, resource Resource) (bool, error) {
	object, found, err := Find(ctx, pass, resource)
	if !found {
		return false, err
	}
	unpause(object)
	return metav1.IsControlledBy(object, owner) && asokind.Policy(object) == asoapi.PolicyManage, nil
}
