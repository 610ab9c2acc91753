package embedded

import (
	"bytes"
	"context"
	"sync"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// maxValueBytes is etcd's default --max-request-bytes.
const maxValueBytes = 1536 << 10

type tree = btree.BTree[*mvccpb.KeyValue]

// database stands in for one cluster's etcd.
type database struct {
	mutex    sync.Mutex
	revision int64
	keys     *tree
	// paged holds the keys as they were when each paged list began.
	paged map[int64]*tree
}

func newDatabase() *database {
	byKey := func(a, b *mvccpb.KeyValue) bool { return bytes.Compare(a.Key, b.Key) < 0 }
	return &database{revision: 1, keys: btree.New(16, byKey), paged: map[int64]*tree{}}
}

// fork returns an independent copy in constant time.
func (d *database) fork() *database {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return &database{revision: d.revision, keys: d.keys.Clone(), paged: map[int64]*tree{}}
}

// at returns the keys as of a revision; zero means now. Revisions at which no
// paged list began count as compacted, which clients see as 410 Gone.
func (d *database) at(revision int64) (*tree, error) {
	switch {
	case revision == 0 || revision == d.revision:
		return d.keys, nil
	case revision > d.revision:
		return nil, rpctypes.ErrFutureRev
	case d.paged[revision] != nil:
		return d.paged[revision], nil
	}
	return nil, rpctypes.ErrCompacted
}

// get returns nil if the key is not there.
func (d *database) get(key string) *mvccpb.KeyValue {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	entry, _ := d.keys.Get(&mvccpb.KeyValue{Key: []byte(key)})
	return entry
}

func (d *database) put(key string, value []byte, expected int64) (kubernetes.PutResponse, error) {
	if len(value) > maxValueBytes {
		return kubernetes.PutResponse{}, rpctypes.ErrRequestTooLarge
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	entry := &mvccpb.KeyValue{Key: []byte(key), Value: value, ModRevision: d.revision + 1}
	if old, found := d.keys.Get(entry); found && old.ModRevision != expected || !found && expected != 0 {
		return kubernetes.PutResponse{KV: old, Revision: d.revision}, nil
	}
	d.revision++
	d.keys.ReplaceOrInsert(entry)
	return kubernetes.PutResponse{Succeeded: true, Revision: d.revision}, nil
}

// etcd is the client that the real etcd3 store needs. It has no state of its
// own: it serves the database of the request's context.
type etcd struct{}

func (etcd) Get(ctx context.Context, key string, options kubernetes.GetOptions) (kubernetes.GetResponse, error) {
	d := callFrom(ctx).data
	d.mutex.Lock()
	defer d.mutex.Unlock()
	keys, err := d.at(options.Revision)
	if err != nil {
		return kubernetes.GetResponse{}, err
	}
	entry, _ := keys.Get(&mvccpb.KeyValue{Key: []byte(key)})
	return kubernetes.GetResponse{KV: entry, Revision: d.revision}, nil
}

func (etcd) List(ctx context.Context, prefix string, options kubernetes.ListOptions) (kubernetes.ListResponse, error) {
	d := callFrom(ctx).data
	d.mutex.Lock()
	defer d.mutex.Unlock()
	list := kubernetes.ListResponse{Revision: d.revision}
	keys, err := d.at(options.Revision)
	if err != nil {
		return list, err
	}
	keys.AscendGreaterOrEqual(&mvccpb.KeyValue{Key: []byte(max(prefix, options.Continue))}, func(entry *mvccpb.KeyValue) bool {
		if !bytes.HasPrefix(entry.Key, []byte(prefix)) {
			return false
		}
		if list.Count++; options.Limit <= 0 || list.Count <= options.Limit {
			list.Kvs = append(list.Kvs, entry)
		}
		return true
	})
	if keys == d.keys && list.Count > int64(len(list.Kvs)) {
		d.paged[d.revision] = keys.Clone()
	}
	return list, nil
}

func (e etcd) Count(ctx context.Context, prefix string, _ kubernetes.CountOptions) (int64, error) {
	list, err := e.List(ctx, prefix, kubernetes.ListOptions{})
	return list.Count, err
}

func (etcd) OptimisticPut(
	ctx context.Context, key string, value []byte, expected int64, _ kubernetes.PutOptions,
) (kubernetes.PutResponse, error) {
	return callFrom(ctx).data.put(key, value, expected)
}

func (etcd) OptimisticDelete(
	ctx context.Context, key string, expected int64, _ kubernetes.DeleteOptions,
) (kubernetes.DeleteResponse, error) {
	d := callFrom(ctx).data
	d.mutex.Lock()
	defer d.mutex.Unlock()
	old, found := d.keys.Get(&mvccpb.KeyValue{Key: []byte(key)})
	if !found || old.ModRevision != expected {
		return kubernetes.DeleteResponse{KV: old, Revision: d.revision}, nil
	}
	d.revision++
	d.keys.Delete(old)
	return kubernetes.DeleteResponse{Succeeded: true, Revision: d.revision}, nil
}
