package manager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/harness/internal/gateway"
)

// defaultSyncPeriod is controller-runtime's.
const defaultSyncPeriod = 10 * time.Hour

// orderCache takes the races out of the cache that options describe.
func (h Host) orderCache(options *manager.Options) {
	period := *cmp.Or(options.Cache.SyncPeriod, new(defaultSyncPeriod))
	newInformer, newCache := options.Cache.NewInformer, options.NewCache
	if newInformer == nil {
		newInformer = toolscache.NewSharedIndexInformer
	}
	if newCache == nil {
		newCache = cache.New
	}
	options.Cache.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object,
		_ time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		// The stock jitter is drawn by informers that start in racy order.
		draw := h.Scheduler.Hash(fmt.Sprintf("resync %s %T %v", h.Name, object, object.GetObjectKind().GroupVersionKind()))
		jitter := time.Duration(draw%uint64(period/5+1)) - period/10
		return settledInformer{newInformer(gateway.HandOver(source, object), object, period+jitter, indexers)}
	}
	options.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		inner, err := newCache(config, options)
		return orderedCache{Cache: inner, host: h}, err
	}
}

// A settledInformer lets a new handler take its initial events before the caller
// asks whether it has synced. The answer is otherwise a race, which one start-up
// in a hundred loses.
type settledInformer struct{ toolscache.SharedIndexInformer }

func (i settledInformer) AddEventHandlerWithOptions(
	handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions,
) (toolscache.ResourceEventHandlerRegistration, error) {
	defer time.Sleep(time.Nanosecond)
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

// An orderedCache lists in a seeded order, where the stock one uses map order.
type orderedCache struct {
	cache.Cache
	host Host
}

// WaitForCacheSync gives up once the process is dead. A manager that is stopped
// before its caches have synced would otherwise spin for ever.
func (c orderedCache) WaitForCacheSync(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.host.Life, cancel)()
	return c.Cache.WaitForCacheSync(ctx) || c.host.Life.Err() != nil
}

// List applies a limit itself, since the stock cache would cut before the sort.
func (c orderedCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	limit := int(options.Limit)
	options.Limit = 0
	if err := c.Cache.List(ctx, list, options); err != nil || meta.LenList(list) < 2 {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	ranks := make(map[runtime.Object]uint64, len(items))
	for _, item := range items {
		object, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		ranks[item] = c.host.Scheduler.Hash(object.GetNamespace() + "/" + object.GetName())
	}
	slices.SortFunc(items, func(a, b runtime.Object) int { return cmp.Compare(ranks[a], ranks[b]) })
	if limit > 0 && limit < len(items) {
		items = items[:limit]
	}
	return meta.SetList(list, items)
}
