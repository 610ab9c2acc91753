package embedded

import (
	"context"
	"path"
	"reflect"
	"sync"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/client-go/tools/cache"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// storageOptions gives a resource the real etcd3 store over the database.
type storageOptions struct {
	codec runtime.Codec
	// converts is set if decoding may call a webhook, and so must not be skipped.
	converts bool
}

func (s storageOptions) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	return generic.RESTOptions{
		StorageConfig:           &storagebackend.ConfigForResource{Config: storagebackend.Config{Codec: s.codec}, GroupResource: resource},
		Decorator:               s.newStorage,
		ResourcePrefix:          path.Join("/", resource.Group, resource.Resource),
		EnableGarbageCollection: true, // foreground and orphan deletion add their finalizers
		DeleteCollectionWorkers: 1,
	}, nil
}

func (s storageOptions) newStorage(config *storagebackend.ConfigForResource, prefix string, _ func(runtime.Object) (string, error),
	newObject, newList func() runtime.Object, _ storage.AttrFunc, _ storage.IndexerFuncs, _ *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	client := &kubernetes.Client{Client: clientv3.NewCtxClient(context.Background()), Kubernetes: etcd{}}
	versioner := storage.APIObjectVersioner{}
	decoder := etcd3.NewDefaultDecoder(config.Codec, versioner)
	if !s.converts {
		decoder = &cachingDecoder{inner: decoder, seen: map[string]runtime.Object{}}
	}
	store, err := etcd3.New(client, nil, config.Codec, newObject, newList, apiserver.KeyPrefix, prefix, config.GroupResource,
		identity.NewEncryptCheckTransformer(), etcd3.NewDefaultLeaseManagerConfig(), decoder, versioner)
	return store, func() {}, err
}

// seed stores a cluster-scoped built-in object without building its handlers. It
// gets the database's first revision.
func (d *database) seed(object apiObject) error {
	kind := kindOf(object)
	value, err := runtime.Encode(kind.storageCodec(), object)
	if err != nil {
		return err
	}
	key := apiserver.StorageKey(kind.resource(), "", object.GetName())
	d.keys.ReplaceOrInsert(&mvccpb.KeyValue{Key: []byte(key), Value: value, ModRevision: d.revision})
	return nil
}

// cachingDecoder remembers decoded objects by their stored bytes. Decoding a
// custom resource prunes and defaults it again, which is most of the cost of a
// read; a deep copy is far cheaper.
type cachingDecoder struct {
	inner etcd3.Decoder
	mutex sync.Mutex
	seen  map[string]runtime.Object
}

const cachedPerResource = 256

func (d *cachingDecoder) Decode(data []byte, into runtime.Object, revision int64) error {
	d.mutex.Lock()
	object := d.seen[string(data)]
	d.mutex.Unlock()
	if object != nil {
		overwrite(into, object.DeepCopyObject())
		return storage.APIObjectVersioner{}.UpdateObject(into, uint64(revision))
	}
	if err := d.inner.Decode(data, into, revision); err != nil {
		return err
	}
	object = into.DeepCopyObject()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.seen) >= cachedPerResource {
		clear(d.seen)
	}
	d.seen[string(data)] = object
	return nil
}

func (d *cachingDecoder) DecodeListItem(
	_ context.Context, data []byte, revision uint64, newItem func() runtime.Object,
) (runtime.Object, error) {
	object := newItem()
	err := d.Decode(data, object, int64(revision))
	if _, custom := object.(runtime.Unstructured); !custom { // only custom resources name their kind in a list
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	return object, err
}

// overwrite does *target = *source for two objects of one Go type.
func overwrite(target, source runtime.Object) {
	reflect.ValueOf(target).Elem().Set(reflect.ValueOf(source).Elem())
}
