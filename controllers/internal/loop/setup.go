package loop

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/debounce"
	"github.com/azsim/azsim/controllers/internal/requeue"
	"github.com/azsim/azsim/controllers/internal/store"
)

// Watch wakes a reconciler when objects of another kind change.
type Watch struct {
	object    client.Object
	predicate predicate.Predicate
	name      func(client.Object) string
}

// On returns a watch of the kind of object. It fires when one is created or
// removed, and when the result of view changes: view picks out what matters,
// because every needless pass costs ARM requests. name says which object to
// reconcile, or "" for none; if it is nil, all those in the same Cluster are.
func On[T client.Object, V comparable](object T, view func(T) V, name func(T) string) Watch {
	watch := Watch{object: object, predicate: predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return view(e.ObjectOld.(T)) != view(e.ObjectNew.(T))
	}}}
	if name != nil {
		watch.name = func(o client.Object) string { return name(o.(T)) }
	}
	return watch
}

// Setup adds the controller of a kind to a manager. Besides watches, it is
// woken by edits to its objects, and when their Cluster is paused or provisioned.
func Setup[T client.Object](mgr ctrl.Manager, env *Env, kind Kind[T], watches ...Watch) error {
	gvk, err := apiutil.GVKForObject(kind.New(), mgr.GetScheme())
	if err != nil {
		return err
	}
	list, err := mgr.GetScheme().New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	if err != nil {
		return err
	}
	b := ctrl.NewControllerManagedBy(mgr).WithOptions(requeue.ControllerOptions()).
		For(kind.New(), builder.WithPredicates(store.Edited()))
	for _, watch := range append(watches, On(&clusterv1.Cluster{}, clusterView, nil)) {
		b = b.Watches(watch.object, handler.EnqueueRequestsFromMapFunc(watch.mapper(env.Client, list)),
			builder.WithPredicates(watch.predicate))
	}
	var r reconcile.Reconciler = &reconciler[T]{
		env: env, kind: kind, store: &store.Store[T]{Client: env.Client, Live: env.Live, New: kind.New},
	}
	if env.Intervals.Debounce > 0 && !env.Defects.Has(defect.NoDebounce) {
		r = debounce.Wrap(r, env.Intervals.Debounce)
	}
	return b.Complete(r)
}

func clusterView(cluster *clusterv1.Cluster) [2]bool {
	return [2]bool{ptr.Deref(cluster.Spec.Paused, false), ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false)}
}

func (w Watch) mapper(reader client.Reader, emptyList runtime.Object) handler.MapFunc {
	return func(ctx context.Context, changed client.Object) []reconcile.Request {
		var requests []reconcile.Request
		wake := func(name string) {
			if name != "" {
				requests = append(requests, reconcile.Request{
					NamespacedName: client.ObjectKey{Namespace: changed.GetNamespace(), Name: name},
				})
			}
		}
		if w.name != nil {
			wake(w.name(changed))
			return requests
		}
		cluster := ClusterName(changed)
		if _, ok := changed.(*clusterv1.Cluster); ok {
			cluster = changed.GetName()
		}
		list := emptyList.DeepCopyObject().(client.ObjectList)
		err := reader.List(ctx, list, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if object := item.(client.Object); cluster != "" && ClusterName(object) == cluster {
					wake(object.GetName())
				}
				return nil
			})
		}
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot list the objects of a cluster", "cluster", cluster)
		}
		return requests
	}
}
