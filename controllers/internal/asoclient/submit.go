package asoclient

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Submit is [Apply] for an object that a user wrote. Its name, its policy and its
// credential are the user's, so an existing resource is taken over unless the policy says otherwise.
func Submit(ctx context.Context, pass *loop.Pass, kind *asokind.Kind, want asoapi.Object) (asoapi.Object, error) {
	name := kind.Name + " " + want.GetName()
	waiting := requeue.After(pass.Intervals.ASORequeue, "waiting for %s", name)
	if err := pass.Own(want); err != nil {
		return nil, err
	}
	object := kind.New()
	switch found, err := pass.Get(ctx, want.GetName(), object); {
	case err != nil:
		return nil, err
	case !found:
		return nil, requeue.Worst(client.IgnoreAlreadyExists(pass.Client.Create(ctx, want)), waiting)
	case object.GetDeletionTimestamp() != nil:
		return nil, waiting
	}
	before := object.DeepCopyObject().(asoapi.Object)
	if err := pass.Own(object); err != nil {
		return nil, err
	}
	unpause(object)
	object.SetLabels(labels.Merge(object.GetLabels(), want.GetLabels()))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), want.GetAnnotations()))
	object.GetResource().Spec = want.GetResource().Spec
	patch, err := client.MergeFrom(before).Data(object)
	if err != nil {
		return nil, err
	}
	if string(patch) != "{}" {
		return nil, requeue.Worst(pass.Client.Patch(ctx, object, client.MergeFrom(before)), waiting)
	}
	return whenReady(pass, object, name)
}
