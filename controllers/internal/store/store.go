// Package store loads the object that a reconcile is about and saves what the
// reconcile changed, in as few requests as it can.
//
// A cache lags. A reconcile that was handed the object from before its
// predecessor's patch would poll a future that is over, or miss one that has
// begun. So a [Store] reads from the API server until its cache has caught up.
package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// unknown stands for the version after a write whose result was not learnt.
const unknown = "unknown"

// Store holds the objects of one kind.
type Store[T client.Object] struct {
	Client client.Client // reads from the cache
	Live   client.Reader // reads from the API server
	New    func() T

	written sync.Map // the resource version after the last write, by client.ObjectKey
}

// Draft is an object that a reconcile may change.
type Draft[T client.Object] struct {
	Object T
	saved  T
	store  *Store[T]
}

// Load returns an object at least as new as the last one saved, or nil if there is none.
func (s *Store[T]) Load(ctx context.Context, key client.ObjectKey) (*Draft[T], error) {
	object := s.New()
	if err := s.Client.Get(ctx, key, object); err != nil {
		s.written.Delete(key)
		return nil, client.IgnoreNotFound(err)
	}
	if written, ok := s.written.Load(key); ok {
		order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), written.(string))
		if err != nil || order < 0 {
			object = s.New()
			if err := s.Live.Get(ctx, key, object); err != nil {
				return nil, client.IgnoreNotFound(err)
			}
			s.written.Store(key, object.GetResourceVersion())
		}
	}
	return &Draft[T]{Object: object, saved: object.DeepCopyObject().(T), store: s}, nil
}

// Assume changes the object for this reconcile alone: the change is not saved.
func (d *Draft[T]) Assume(change func(T)) {
	change(d.Object)
	change(d.saved)
}

// Save patches what has changed since the object was loaded or last saved.
// Spec and metadata go first, so that nobody sees a status that is ahead of them.
func (d *Draft[T]) Save(ctx context.Context) error {
	rest, status, err := d.changes()
	if err != nil {
		return err
	}
	if rest != nil {
		err = d.patchUnlessChanged(ctx, rest)
	}
	gone := d.Object.GetDeletionTimestamp() != nil && len(d.Object.GetFinalizers()) == 0
	if gone {
		d.store.written.Store(client.ObjectKeyFromObject(d.Object), unknown)
		return client.IgnoreNotFound(err)
	}
	// The status holds futures, which are worth saving even if the rest failed.
	if status != nil {
		if statusErr := d.patch(ctx, status, true); err == nil {
			err = statusErr
		}
	}
	if err == nil {
		d.saved = d.Object.DeepCopyObject().(T)
	}
	return err
}

// changes returns two merge patches, each nil if it would be empty.
func (d *Draft[T]) changes() (rest, status []byte, err error) {
	if equality.Semantic.DeepEqual(d.saved, d.Object) {
		return nil, nil, nil
	}
	before, err := json.Marshal(d.saved)
	if err != nil {
		return nil, nil, err
	}
	after, err := json.Marshal(d.Object)
	if err != nil {
		return nil, nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(patch, &fields); err != nil {
		return nil, nil, err
	}
	if changed, ok := fields["status"]; ok {
		status = slices.Concat([]byte(`{"status":`), changed, []byte(`}`))
		delete(fields, "status")
	}
	if len(fields) > 0 {
		rest, err = json.Marshal(fields)
	}
	return rest, status, err
}

// patchUnlessChanged fails if someone else has changed the spec or the
// finalizers, since a merge patch replaces lists whole. Other changes, such as
// Cluster API's labels and owner references, cost one more try.
func (d *Draft[T]) patchUnlessChanged(ctx context.Context, patch []byte) error {
	try := func(version string) error {
		locked, err := sjson.SetBytes(patch, "metadata.resourceVersion", version)
		if err != nil {
			return err
		}
		return d.patch(ctx, locked, false)
	}
	err := try(d.saved.GetResourceVersion())
	if !apierrors.IsConflict(err) {
		return err
	}
	now := d.store.New()
	if err := d.store.Live.Get(ctx, client.ObjectKeyFromObject(d.Object), now); err != nil {
		return err
	}
	if now.GetUID() != d.saved.GetUID() || now.GetGeneration() != d.saved.GetGeneration() ||
		!slices.Equal(now.GetFinalizers(), d.saved.GetFinalizers()) {
		return err
	}
	return try(now.GetResourceVersion())
}

func (d *Draft[T]) patch(ctx context.Context, data []byte, status bool) error {
	key, reply := client.ObjectKeyFromObject(d.Object), d.store.New()
	reply.SetNamespace(key.Namespace)
	reply.SetName(key.Name)
	var err error
	if patch := client.RawPatch(types.MergePatchType, data); status {
		err = d.store.Client.Status().Patch(ctx, reply, patch)
	} else {
		err = d.store.Client.Patch(ctx, reply, patch)
	}
	if err != nil {
		d.store.written.Store(key, unknown)
		return err
	}
	d.store.written.Store(key, reply.GetResourceVersion())
	if !status {
		// Only a locked patch proves that the draft has everything in this version.
		d.Object.SetResourceVersion(reply.GetResourceVersion())
		d.Object.SetGeneration(reply.GetGeneration())
	}
	return nil
}

// Edited passes the events that can ask something new of an object's own
// controller. Changes to status and finalizers are that controller's own echo.
// The annotations that are named are the controller's own notes, and no edits.
func Edited(notes ...string) predicate.Predicate {
	annotations := func(object client.Object) map[string]string {
		all := maps.Clone(object.GetAnnotations())
		maps.DeleteFunc(all, func(name, _ string) bool { return slices.Contains(notes, name) })
		return all
	}
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, is := e.ObjectOld, e.ObjectNew
		return was.GetGeneration() != is.GetGeneration() || was.GetUID() != is.GetUID() ||
			!was.GetDeletionTimestamp().Equal(is.GetDeletionTimestamp()) ||
			!maps.Equal(annotations(was), annotations(is)) || !maps.Equal(was.GetLabels(), is.GetLabels()) ||
			len(was.GetOwnerReferences()) != len(is.GetOwnerReferences())
	}}
}
