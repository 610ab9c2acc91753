// Package mover carries every Cluster from one management cluster to another
// with the protocol of clusterctl move. It exists because clusterctl ranges over
// maps, so that its moves cannot be replayed.
//
// By default it is more careful than clusterctl; see [Options].
package mover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The patience of clusterctl, without its jitter.
var (
	requestBackoff = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 1.5, Steps: 13}
	unblockBackoff = wait.Backoff{Duration: 5 * time.Second, Factor: 1.5, Steps: 10}
)

// Options describe a move.
type Options struct {
	// AsClusterctl takes two risks that clusterctl takes. It moves exactly the objects that
	// it found before the pause, and fails if one has gone. And it replaces an object's
	// annotations with delete-for-move, so that ASO may see the deletion without its policy.
	AsClusterctl bool
}

// Move pauses the Clusters, waits until nothing blocks the move, creates each
// object in the target after its owners, deletes them from the source in
// reverse, and unpauses the copies. An error after the pause leaves it in place.
func Move(ctx context.Context, from, to client.Client, options Options) error {
	found, err := discover(ctx, from)
	if err != nil {
		return err
	}
	if err := checkMovable(found); err != nil {
		return err
	}
	if err := setPaused(ctx, from, found, "true"); err != nil {
		return err
	}
	if err := awaitUnblocked(ctx, from, found); err != nil {
		return err
	}
	if found, err = rediscover(ctx, from, found, options); err != nil {
		return err
	}
	if err := copyAll(ctx, to, found); err != nil {
		return err
	}
	for _, o := range slices.Backward(found) {
		if o.GetNamespace() == "" {
			continue // other clusters may share it
		}
		if err := retry(ctx, requestBackoff, func() error { return client.IgnoreNotFound(remove(ctx, from, o, options)) }); err != nil {
			return fmt.Errorf("deleting %s from the source: %w", name(o), err)
		}
	}
	return setPaused(ctx, to, found, "null")
}

// rediscover returns the objects to move as they are now that they are paused.
func rediscover(ctx context.Context, from client.Client, before []*object, options Options) ([]*object, error) {
	now, err := discover(ctx, from)
	if err != nil || !options.AsClusterctl {
		return now, err
	}
	in := func(objects []*object, o *object) bool {
		return slices.ContainsFunc(objects, func(other *object) bool { return other.GetUID() == o.GetUID() })
	}
	for _, o := range before {
		if !in(now, o) {
			return nil, fmt.Errorf("%s has gone since the move began", name(o))
		}
	}
	return slices.DeleteFunc(now, func(o *object) bool { return !in(before, o) }), nil
}

func checkMovable(objects []*object) error {
	if !slices.ContainsFunc(objects, isCluster) {
		return errors.New("there is no Cluster to move")
	}
	var errs []error
	for _, o := range objects {
		is := func(path ...string) bool {
			value, _, _ := unstructured.NestedBool(o.Object, path...)
			return value
		}
		node, _, _ := unstructured.NestedString(o.Object, "status", "nodeRef", "name")
		switch {
		case o.GroupVersionKind().GroupKind() == machineKind && node == "":
			errs = append(errs, fmt.Errorf("%s has no Node yet", name(o)))
		case !isCluster(o):
		case is("spec", "paused"):
			errs = append(errs, fmt.Errorf("%s is paused", name(o)))
		case !is("status", "initialization", "infrastructureProvisioned") || !is("status", "initialization", "controlPlaneInitialized"):
			errs = append(errs, fmt.Errorf("%s is still being provisioned", name(o)))
		}
	}
	return errors.Join(errs...)
}

func setPaused(ctx context.Context, c client.Client, objects []*object, value string) error {
	for _, o := range objects {
		if !isCluster(o) {
			continue
		}
		if err := retry(ctx, requestBackoff, func() error { return patch(ctx, c, o, `{"spec":{"paused":`+value+`}}`) }); err != nil {
			return fmt.Errorf("setting spec.paused of %s: %w", name(o), err)
		}
	}
	return nil
}

// awaitUnblocked waits only for the objects that blocked the move before the pause.
func awaitUnblocked(ctx context.Context, from client.Client, objects []*object) error {
	blocks := func(o *object) bool {
		_, ok := o.GetAnnotations()[clusterctlv1.BlockMoveAnnotation]
		return ok
	}
	for _, o := range objects {
		if !blocks(o) {
			continue
		}
		err := retry(ctx, unblockBackoff, func() error {
			current := blank(o)
			if err := from.Get(ctx, client.ObjectKeyFromObject(o), current); err != nil || !blocks(current) {
				return client.IgnoreNotFound(err)
			}
			return errors.New("it still has the block-move annotation")
		})
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", name(o), err)
		}
	}
	return nil
}

func copyAll(ctx context.Context, to client.Client, objects []*object) error {
	uids := map[types.UID]types.UID{}
	namespaces := map[string]bool{"": true, metav1.NamespaceDefault: true}
	for _, o := range objects {
		err := retry(ctx, requestBackoff, func() (err error) {
			if namespace := o.GetNamespace(); !namespaces[namespace] {
				if err := to.Create(ctx,
					&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); client.IgnoreAlreadyExists(err) != nil {
					return err
				}
				namespaces[namespace] = true
			}
			uids[o.GetUID()], err = copyOne(ctx, to, o, uids)
			return err
		})
		if err != nil {
			return fmt.Errorf("creating %s in the target: %w", name(o), err)
		}
	}
	return nil
}

// copyOne returns the UID of the copy. The server drops the status.
func copyOne(ctx context.Context, to client.Client, o *object, uids map[types.UID]types.UID) (types.UID, error) {
	duplicate := o.DeepCopy()
	for _, field := range []string{
		"uid", "resourceVersion", "generateName", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		unstructured.RemoveNestedField(duplicate.Object, "metadata", field)
	}
	var owners []metav1.OwnerReference
	for _, owner := range o.GetOwnerReferences() {
		if owner.UID = uids[owner.UID]; owner.UID != "" {
			owners = append(owners, owner)
		}
	}
	duplicate.SetOwnerReferences(owners)

	err := to.Create(ctx, duplicate)
	if !apierrors.IsAlreadyExists(err) {
		return duplicate.GetUID(), err
	}
	existing := blank(o)
	if err := to.Get(ctx, client.ObjectKeyFromObject(o), existing); err != nil {
		return "", err
	}
	if o.GetNamespace() == "" {
		return existing.GetUID(), nil
	}
	duplicate.SetResourceVersion(existing.GetResourceVersion())
	return existing.GetUID(), to.Update(ctx, duplicate)
}

// remove deletes an object without waiting for its controllers. They may still
// see it between the last two requests, which is what block-move guards against.
func remove(ctx context.Context, from client.Client, o *object, options Options) error {
	patchType, format := types.MergePatchType, `{"metadata":{"annotations":{%q:""}}}`
	if options.AsClusterctl {
		patchType, format = types.JSONPatchType, `[{"op":"add","path":"/metadata/annotations","value":{%q:""}}]`
	}
	marked, mark := blank(o), fmt.Appendf(nil, format, clusterctlv1.DeleteForMoveAnnotation)
	if err := from.Patch(ctx, marked, client.RawPatch(patchType, mark)); err != nil {
		return err
	}
	if err := from.Delete(ctx, blank(o)); err != nil || len(marked.GetFinalizers()) == 0 {
		return err
	}
	return patch(ctx, from, o, `{"metadata":{"finalizers":[]}}`)
}

func patch(ctx context.Context, c client.Client, o *object, merge string) error {
	return c.Patch(ctx, blank(o), client.RawPatch(types.MergePatchType, []byte(merge)))
}

// retry returns nil as soon as try does, or else its last error.
func retry(ctx context.Context, backoff wait.Backoff, try func() error) error {
	last := ctx.Err()
	_ = wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) { // last says more
		last = try()
		return last == nil, nil
	})
	return last
}
