// Package loop is the outline that every Azure-facing reconciler follows:
// debounce; find the Cluster; pause, delete or reconcile; save, even after errors.
package loop

import (
	"context"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/requeue"
	"github.com/azsim/azsim/controllers/internal/store"
)

// deleteForMoveAnnotation marks an object that a move is taking out of this management cluster.
const deleteForMoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// Intervals are the provider's timers, as package controllers describes them.
type Intervals struct {
	Debounce, APICall, Requeue, ASORequeue, PoolRequeue, Resync time.Duration
}

// Env is what the provider's reconcilers share.
type Env struct {
	Client    client.Client // reads from the cache
	Live      client.Reader // reads from the API server
	Workloads func(ctx context.Context, cluster client.ObjectKey) (client.Reader, error)
	Azure     *azure.Clients
	Intervals Intervals
	Defects   defect.Set
}

// Kind is what one reconciler adds to the outline. Its functions return nil
// when they are done, and a [requeue.Pending] when they are not.
type Kind[T client.Object] struct {
	New       func() T
	Finalizer string // persisted before Reconcile runs and removed once Delete is done; may be empty
	BlockMove bool   // persist block-move with the finalizer, and remove it once Pause is done

	Reconcile func(context.Context, *Pass, T) error
	Delete    func(context.Context, *Pass, T) error // may be nil
	Pause     func(context.Context, *Pass) error    // may be nil
}

// Pass is one reconcile of one object.
type Pass struct {
	*Env
	Cluster *clusterv1.Cluster
	// Object is the object being reconciled. Changes to it are saved when the pass ends.
	Object client.Object
	// Progress is the object's conditions and futures. For a kind without any it is thrown away.
	Progress *infrav1.Progress
	// Save saves the object before the pass ends.
	Save func(context.Context) error
}

// Operations returns the means to start and follow operations whose futures the object holds.
func (p *Pass) Operations(client *azure.Client) *async.Operations {
	return &async.Operations{
		Azure: client, Progress: p.Progress, Cluster: p.Cluster.Name,
		Budget: p.Intervals.APICall, Requeue: p.Intervals.Requeue, Defects: p.Defects,
	}
}

// Await returns the outcome of a pass that needs something which a watch will announce.
func (p *Pass) Await(what string) error {
	return requeue.After(p.Intervals.Resync, "waiting for %s", what)
}

// Get reads an object of the pass's namespace from the cache, and reports whether it exists.
func (p *Pass) Get(ctx context.Context, name string, into client.Object) (bool, error) {
	err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.Object.GetNamespace(), Name: name}, into)
	return err == nil, client.IgnoreNotFound(err)
}

// InCluster returns the options that list the objects of the pass's Cluster.
func (p *Pass) InCluster() []client.ListOption { return inCluster(p.Cluster.Namespace, p.Cluster.Name) }

func inCluster(namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: name}}
}

type reconciler[T client.Object] struct {
	env   *Env
	kind  Kind[T]
	store *store.Store[T]
}

// Reconcile implements [reconcile.Reconciler].
func (r *reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	draft, err := r.store.Load(ctx, request.NamespacedName)
	if draft == nil || hasAnnotation(draft.Object, deleteForMoveAnnotation) {
		return reconcile.Result{}, err
	}
	object := draft.Object
	if _, ok := object.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; ok {
		// The topology controller would take defaults out of its lists again, so they are not saved.
		draft.Assume(func(o T) { setDefaults(o) })
	}
	pass := &Pass{Env: r.env, Cluster: &clusterv1.Cluster{}, Object: object, Progress: &infrav1.Progress{}, Save: draft.Save}
	if holder, ok := pass.Object.(interface{ GetProgress() *infrav1.Progress }); ok {
		pass.Progress = holder.GetProgress()
	}
	if found, err := pass.Get(ctx, ClusterName(object), pass.Cluster); !found {
		return reconcile.Result{}, err
	}

	var resync time.Duration
	switch paused := pass.Cluster.Spec.Paused; {
	case paused != nil && *paused || hasAnnotation(object, clusterv1.PausedAnnotation):
		err = r.pause(ctx, pass)
	case hasAnnotation(object, clusterv1.ManagedByAnnotation):
		// By Cluster API's contract, something else makes and deletes the resources, and writes the status.
		controllerutil.RemoveFinalizer(object, r.kind.Finalizer)
	case object.GetDeletionTimestamp() != nil:
		err = r.delete(ctx, pass, object)
	default:
		err, resync = r.reconcile(ctx, pass, object), r.env.Intervals.Resync
	}
	return requeue.Result(ctx, requeue.Worst(client.IgnoreNotFound(draft.Save(ctx)), err), resync)
}

func (r *reconciler[T]) pause(ctx context.Context, pass *Pass) error {
	if r.kind.Pause != nil {
		if err := r.kind.Pause(ctx, pass); err != nil {
			return err
		}
	}
	ctrl.LoggerFrom(ctx).Info("Paused")
	delete(pass.Object.GetAnnotations(), infrav1.BlockMoveAnnotation)
	return nil
}

func (r *reconciler[T]) reconcile(ctx context.Context, pass *Pass, object T) error {
	if r.kind.Finalizer != "" {
		controllerutil.AddFinalizer(object, r.kind.Finalizer)
	}
	if err := r.prepare(ctx, pass); err != nil {
		return err
	}
	err := r.kind.Reconcile(ctx, pass, object)
	if err == nil {
		// Whatever is left belongs to a resource that has since left the spec.
		pass.Progress.LongRunningOperationStates = nil
	}
	pass.summarize(err)
	return err
}

func (r *reconciler[T]) delete(ctx context.Context, pass *Pass, object T) error {
	if !controllerutil.ContainsFinalizer(object, r.kind.Finalizer) {
		return nil
	}
	err := r.prepare(ctx, pass)
	if err == nil && r.kind.Delete != nil {
		err = r.kind.Delete(ctx, pass, object)
	}
	if err != nil {
		pass.record(ready, err, reasonDeleting, reasonDeletionFailed)
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Deleted; releasing the object")
	controllerutil.RemoveFinalizer(object, r.kind.Finalizer)
	return nil
}

// prepare persists what must be in place before anything is written to Azure or to an ASO object.
func (r *reconciler[T]) prepare(ctx context.Context, pass *Pass) error {
	setDefaults(pass.Object)
	if r.kind.BlockMove && !r.env.Defects.Has(defect.NoBlockMove) {
		Annotate(pass.Object, infrav1.BlockMoveAnnotation, "true")
	}
	return pass.Save(ctx)
}

func setDefaults(object client.Object) {
	if defaulter, ok := object.(interface{ Default() }); ok {
		defaulter.Default()
	}
}

// ClusterName returns the name of an object's Cluster, or "" until Cluster API has claimed the object.
func ClusterName(object client.Object) string {
	if name := object.GetLabels()[clusterv1.ClusterNameLabel]; name != "" {
		return name
	}
	return OwnerName(object, "Cluster")
}

// OwnerName returns the name of an object's owner of a kind, or "" if it has none.
func OwnerName(object client.Object, kind string) string {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == kind {
			return owner.Name
		}
	}
	return ""
}

// Annotate sets one annotation.
func Annotate(object client.Object, name, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	object.SetAnnotations(annotations)
}

func hasAnnotation(object client.Object, name string) bool {
	_, ok := object.GetAnnotations()[name]
	return ok
}
