package gateway

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// CollectorName is the actor of the garbage collector's requests.
const CollectorName = "gc"

// collectorRetry is the pause after the server, or a webhook, refuses a step.
const collectorRetry = 30 * time.Second

// A collector does the work of kube-controller-manager's garbage collector and
// namespace controller. It reads the mirror, and writes through the gates like
// any other caller.
type collector struct {
	cluster *Cluster
	queue   []types.UID // guarded by cluster.mu
	wake    chan struct{}
}

// A chore is one request that the collector wants to make.
type chore struct {
	method, contentType string
	target              target
	body                []byte
}

func newCollector(c *Cluster) *collector { return &collector{cluster: c, wake: make(chan struct{}, 1)} }

// notice queues the objects for which a change may have made work. The caller
// holds cluster.mu.
func (gc *collector) notice(made change) {
	m, subject := &gc.cluster.mirror, made.subject()
	gc.consider(made.after)
	if made.after == nil || made.after.finalizing(metav1.FinalizerDeleteDependents) {
		for _, dependent := range m.dependentsOf(subject.uid()) {
			gc.consider(dependent)
		}
	}
	if made.before != nil {
		for _, owner := range made.before.owners {
			gc.consider(m.byUID[owner.UID])
		}
	}
	if made.after == nil {
		gc.consider(m.crdOf(subject.resource))
	}
	if made.after == nil && subject.namespace != "" {
		gc.consider(m.table(namespaceResource).get("", subject.namespace))
	}
}

func (gc *collector) consider(o *object) {
	if o == nil || gc.plan(o) == nil || slices.Contains(gc.queue, o.uid()) {
		return
	}
	gc.queue = append(gc.queue, o.uid())
	select {
	case gc.wake <- struct{}{}:
	default:
	}
}

func (gc *collector) run() {
	c := gc.cluster
	transport := c.gateway.KubeTransport(Caller{Name: CollectorName, Life: c.life})
	for c.life.Err() == nil {
		uid, next := gc.next()
		if next == nil {
			select {
			case <-gc.wake:
			case <-c.life.Done():
			}
			continue
		}
		again := func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			gc.consider(c.byUID[uid])
		}
		if gc.do(transport, next) {
			again()
		} else {
			time.AfterFunc(collectorRetry, again)
		}
	}
}

func (gc *collector) next() (types.UID, *chore) {
	c := gc.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(gc.queue) > 0 {
		uid := gc.queue[0]
		gc.queue = gc.queue[1:]
		if o := c.byUID[uid]; o != nil {
			if next := gc.plan(o); next != nil {
				return uid, next
			}
		}
	}
	return "", nil
}

// do makes the request, and reports whether to plan again without a pause.
func (gc *collector) do(transport Transport, next *chore) bool {
	request, err := http.NewRequestWithContext(gc.cluster.life, next.method, "https://"+gc.cluster.host+gc.cluster.served(next.target).urlPath(), bytes.NewReader(next.body))
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", next.contentType)
	request.Header.Set("User-Agent", "kube-controller-manager")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close() // it is in memory
	return response.StatusCode < http.StatusMultipleChoices || response.StatusCode == http.StatusConflict
}

// plan returns the next thing to do for o, or nil.
func (gc *collector) plan(o *object) *chore {
	switch {
	case o.finalizing(metav1.FinalizerOrphanDependents):
		if dependents := gc.cluster.dependentsOf(o.uid()); len(dependents) > 0 {
			return keepOwners(dependents[0], func(owner metav1.OwnerReference) bool { return owner.UID != o.uid() })
		}
		return removeFinalizer(o, metav1.FinalizerOrphanDependents)
	case o.finalizing(metav1.FinalizerDeleteDependents):
		if slices.ContainsFunc(gc.cluster.dependentsOf(o.uid()), func(dependent *object) bool { return dependent.blocks(o) }) {
			return nil
		}
		return removeFinalizer(o, metav1.FinalizerDeleteDependents)
	case o.deleting() && o.resource == namespaceResource:
		return gc.planNamespace(o)
	case o.resource == crdResource && o.finalizing(crdFinalizer):
		return gc.planCRD(o)
	case o.deleting():
		return nil
	default:
		return gc.planDependent(o)
	}
}

func (o *object) blocks(owner *object) bool {
	return slices.ContainsFunc(o.owners, func(ref metav1.OwnerReference) bool {
		return ref.UID == owner.uid() && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
	})
}

// planDependent deletes an object whose owners are all gone or waiting for it.
// If others remain, it only drops the references.
func (gc *collector) planDependent(o *object) *chore {
	awaited, staying := false, 0
	stays := func(ref metav1.OwnerReference) bool {
		owner := gc.cluster.byUID[ref.UID]
		if owner == nil || owner.namespace != "" && owner.namespace != o.namespace {
			return false
		}
		waits := owner.finalizing(metav1.FinalizerDeleteDependents)
		awaited = awaited || waits
		return !waits
	}
	for _, ref := range o.owners {
		if stays(ref) {
			staying++
		}
	}
	switch {
	case staying == len(o.owners):
		return nil
	case staying > 0:
		return keepOwners(o, stays)
	case awaited && len(gc.cluster.dependents[o.uid()]) > 0:
		return remove(o, metav1.DeletePropagationForeground)
	default:
		return remove(o, metav1.DeletePropagationBackground)
	}
}

func (gc *collector) planNamespace(namespace *object) *chore {
	contents := gc.cluster.contentsOf(namespace.name)
	if i := slices.IndexFunc(contents, func(o *object) bool { return !o.deleting() }); i >= 0 {
		return remove(contents[i], metav1.DeletePropagationBackground)
	}
	if len(contents) > 0 || !gjson.GetBytes(namespace.document, "spec.finalizers.0").Exists() {
		return nil
	}
	body, _ := sjson.DeleteBytes(namespace.document, "spec.finalizers") // the path is there
	finalize := namespace.target
	finalize.subresource = "finalize"
	return &chore{http.MethodPut, runtime.ContentTypeJSON, finalize, body}
}

func remove(o *object, propagation metav1.DeletionPropagation) *chore {
	return &chore{http.MethodDelete, runtime.ContentTypeJSON, o.target, encode(metav1.DeleteOptions{
		TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions: metav1.NewUIDPreconditions(o.stamps.uid), PropagationPolicy: &propagation,
	})}
}

func keepOwners(o *object, keep func(metav1.OwnerReference) bool) *chore {
	kept := slices.DeleteFunc(slices.Clone(o.owners), func(ref metav1.OwnerReference) bool { return !keep(ref) })
	return patchMetadata(o, "ownerReferences", encode(kept))
}

func removeFinalizer(o *object, finalizer string) *chore {
	kept := slices.DeleteFunc(slices.Clone(o.finalizers), func(f string) bool { return f == finalizer })
	return patchMetadata(o, "finalizers", encode(kept))
}

// patchMetadata replaces a list, unless the object has changed meanwhile.
func patchMetadata(o *object, field string, list []byte) *chore {
	patch := `{"metadata":{"resourceVersion":"` + o.stamps.version + `","` + field + `":` + string(list) + `}}`
	return &chore{http.MethodPatch, string(types.MergePatchType), o.target, []byte(patch)}
}
