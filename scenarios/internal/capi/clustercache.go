package capi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/setup"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness"
)

// NewClusterCache adds upstream's ClusterCache to a manager of the process. Its
// connections to workload clusters end when the process crashes, and its lists
// are in name order.
func NewClusterCache(ctx context.Context, mgr ctrl.Manager, process *harness.Process) (clustercache.ClusterCache, error) {
	secrets, err := setup.CreateSecretCachingClient(mgr)
	if err != nil {
		return nil, fmt.Errorf("creating the kubeconfig reader: %w", err)
	}
	options := clustercache.Options{
		SecretClient: secrets,
		Cache:        setup.ClusterCacheCacheOptions(),
		// A rate limiter would admit simultaneous requests in a racy order.
		Client: setup.ClusterCacheClientOptions(process.Name(), -1, 0),
	}
	options.Client.UserAgent = process.UserAgent()
	// The remote caches take no informer hook, so their resync could not be seeded.
	options.Cache.SyncPeriod = new(time.Duration)

	cache, err := clustercache.SetupWithManager(ctx, mgr, options, workers)
	if err != nil {
		return nil, err
	}
	// The remote caches hang off context.Background and would outlive the manager.
	stoppable, ok := cache.(interface{ Shutdown() })
	if !ok {
		return nil, fmt.Errorf("%T cannot be shut down", cache)
	}
	context.AfterFunc(ctx, stoppable.Shutdown)
	return wrappedCache{cache, func(c client.Client) client.Client { return orderedLists{c} }}, nil
}

// wrappedCache hands out its cached clients through a wrapper.
type wrappedCache struct {
	clustercache.ClusterCache
	wrap func(client.Client) client.Client
}

func (c wrappedCache) GetClient(ctx context.Context, cluster client.ObjectKey) (client.Client, error) {
	remote, err := c.ClusterCache.GetClient(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return c.wrap(remote), nil
}

func (c wrappedCache) GetReader(ctx context.Context, cluster client.ObjectKey) (client.Reader, error) {
	return c.GetClient(ctx, cluster)
}

// orderedLists replaces the map order of cached lists with name order.
type orderedLists struct{ client.Client }

func (c orderedLists) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.Client.List(ctx, list, options...); err != nil || meta.LenList(list) < 2 {
		return err
	}
	items, err := meta.ExtractListWithAlloc(list)
	if err != nil {
		return err
	}
	slices.SortFunc(items, func(a, b runtime.Object) int {
		x, y := a.(client.Object), b.(client.Object)
		return cmp.Or(cmp.Compare(x.GetNamespace(), y.GetNamespace()), cmp.Compare(x.GetName(), y.GetName()))
	})
	return meta.SetList(list, items)
}

// withParallelDeletes adapts a cache for the pool reconciler, which deletes
// retired Nodes one by one in map order. Each delete is acknowledged at once and
// sent from a goroutine, so that they all reach the scheduler together and it
// decides their order. The reconciler never learns of a failure; the Node then
// stays until its instance is gone.
func withParallelDeletes(life context.Context, cache clustercache.ClusterCache) clustercache.ClusterCache {
	return wrappedCache{cache, func(c client.Client) client.Client { return parallelDeletes{c, life} }}
}

type parallelDeletes struct {
	client.Client
	life context.Context // the reconcile's own context ends too soon
}

func (c parallelDeletes) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	go func() {
		if err := c.Client.Delete(c.life, object, options...); client.IgnoreNotFound(err) != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Deleting a retired Node failed", "node", object.GetName())
		}
	}()
	return nil
}
