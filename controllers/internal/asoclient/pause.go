package asoclient

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Pause returns a [loop.Kind] Pause function. It turns the owner's objects of
// these kinds to "skip" and saves their policies, so that a move can delete
// them without deleting their resources.
func Pause(kinds ...*asokind.Kind) func(context.Context, *loop.Pass) error {
	return func(ctx context.Context, pass *loop.Pass) error {
		return requeue.Each(kinds, func(kind *asokind.Kind) error {
			// The cache may not show the last switch to "manage" yet.
			objects, err := owned(ctx, pass, pass.Live, kind)
			if err != nil {
				return err
			}
			return requeue.Each(objects, func(object asoapi.Object) error {
				return edit(ctx, pass, object, pause)
			})
		})
	}
}

func pause(object asoapi.Object) bool {
	if _, saved := object.GetAnnotations()[asoapi.PrePausePolicyAnnotation]; saved {
		return skip(object)
	}
	loop.Annotate(object, asoapi.PrePausePolicyAnnotation, asokind.Policy(object))
	skip(object)
	return true
}

func unpause(object asoapi.Object) bool {
	policy, saved := object.GetAnnotations()[asoapi.PrePausePolicyAnnotation]
	if saved {
		loop.Annotate(object, asoapi.ReconcilePolicyAnnotation, policy)
		delete(object.GetAnnotations(), asoapi.PrePausePolicyAnnotation)
	}
	return saved
}

func skip(object asoapi.Object) bool {
	managed := asokind.Managed(object)
	loop.Annotate(object, asoapi.ReconcilePolicyAnnotation, asoapi.PolicySkip)
	return managed
}

// edit patches an object if change reports that it changed it.
func edit(ctx context.Context, pass *loop.Pass, object asoapi.Object, change func(asoapi.Object) bool) error {
	before := object.DeepCopyObject().(asoapi.Object)
	if !change(object) {
		return nil
	}
	return client.IgnoreNotFound(pass.Client.Patch(ctx, object, client.MergeFrom(before)))
}

// owned lists the objects of a kind that the pass's object controls.
func owned(ctx context.Context, pass *loop.Pass, reader client.Reader, kind *asokind.Kind) ([]asoapi.Object, error) {
	list := kind.NewList()
	if err := reader.List(ctx, list, pass.InCluster()...); err != nil {
		return nil, err
	}
	var objects []asoapi.Object
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if object := item.(asoapi.Object); metav1.IsControlledBy(object, pass.Object) {
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}
