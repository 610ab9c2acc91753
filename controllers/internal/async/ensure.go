package async

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Resource says what a resource should be. T is its SDK model.
type Resource[T any] struct {
	Target
	// Tags are kept on the resource, beside any that others add. If there are
	// some, a resource without the owned tag is someone else's: it is used as it
	// is, and never written. Types that cannot be tagged leave them nil.
	Tags map[string]string
	// Create returns the body of the first PUT, tags included.
	Create func() (*T, error)
	// Update, if set, adds to an existing resource what it lacks, and reports
	// whether it did. Whatever else others have put there is kept.
	Update func(actual *T) bool
}

// Ensure creates or updates a resource, and returns it once it has succeeded.
// A resource that is as it should be costs one GET.
func Ensure[T any](ctx context.Context, o *Operations, want Resource[T]) (*T, error) {
	body, err := o.Resume(ctx, want.Target)
	if err == nil && len(body) == 0 {
		body, err = o.Azure.Do(ctx, azure.Request{Method: http.MethodGet, Path: want.ID})
		if azure.IsNotFound(err) {
			return want.create(ctx, o)
		}
	}
	if err != nil {
		return nil, err
	}
	envelope, actual, err := decode[T](o, want.ID, body)
	if err != nil {
		return nil, err
	}
	if want.Tags != nil && !azure.Owned(envelope.Tags, o.Cluster) {
		return actual, nil
	}
	broken := azure.Broken(envelope.Properties.ProvisioningState)
	switch {
	case want.Update == nil && broken:
		return want.create(ctx, o)
	case want.Update != nil && (want.Update(actual) || broken):
		if actual, err = want.put(ctx, o, actual, azure.IfMatch(envelope.Etag)); err != nil {
			return nil, err
		}
	}
	return actual, o.SyncTags(ctx, want.ID, envelope.Tags, want.Tags)
}

// SyncTags adds the wanted tags that a resource lacks, and removes the dropped
// ones. It goes through the tags API, so nothing else is touched.
func (o *Operations) SyncTags(ctx context.Context, id string, actual, wanted map[string]string) error {
	dropped := map[string]string{}
	for _, name := range o.DroppedTags {
		value, present := actual[name]
		if _, kept := wanted[name]; present && !kept {
			dropped[name] = value
		}
	}
	if err := o.Azure.PatchTags(ctx, id, armresources.TagsPatchOperationDelete, dropped); err != nil {
		return err
	}
	return o.Azure.PatchTags(ctx, id, armresources.TagsPatchOperationMerge, azure.MissingTags(actual, wanted))
}

func (r Resource[T]) create(ctx context.Context, o *Operations) (*T, error) {
	model, err := r.Create()
	if err != nil {
		return nil, err
	}
	return r.put(ctx, o, model, nil)
}

func (r Resource[T]) put(ctx context.Context, o *Operations, model *T, header http.Header) (*T, error) {
	body, err := o.Start(ctx, r.Target, azure.Request{Method: http.MethodPut, Path: r.ID, Header: header, Body: model})
	if err != nil {
		return nil, err
	}
	_, actual, err := decode[T](o, r.ID, body)
	return actual, err
}

// decode parses a resource. One that is busy with an operation for which there is no future is waited for.
func decode[T any](o *Operations, id string, body json.RawMessage) (*azure.Envelope, *T, error) {
	envelope, err := azure.Decode[azure.Envelope](body)
	if err != nil {
		return nil, nil, err
	}
	if state := envelope.Properties.ProvisioningState; azure.Busy(state) {
		return nil, nil, requeue.After(o.Requeue, "%s is %s", azure.Short(id), state)
	}
	actual, err := azure.Decode[T](body)
	return envelope, actual, err
}

// EnsureAll attempts [Ensure] on every resource, and returns the worst outcome.
func EnsureAll[T any](ctx context.Context, o *Operations, resources []Resource[T]) error {
	return requeue.Each(resources, func(resource Resource[T]) error {
		_, err := Ensure(ctx, o, resource)
		return err
	})
}
