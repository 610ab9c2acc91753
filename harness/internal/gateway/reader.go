package gateway

import (
	"context"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Reader returns a client that looks at the mirror. It takes no time, leaves no
// trace and never blocks.
func (c *Cluster) Reader(scheme *runtime.Scheme) client.Reader { return reader{c, scheme} }

// Documents returns the JSON of every object of a kind, by namespace and name.
func (c *Cluster) Documents(kind schema.GroupKind) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.kinds[kind]
	if t == nil {
		return nil
	}
	documents := make([][]byte, len(t.objects))
	for i, o := range t.objects {
		documents[i] = o.document
	}
	return documents
}

type reader struct {
	cluster *Cluster
	scheme  *runtime.Scheme
}

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(into, r.scheme)
	if err != nil {
		return err
	}
	found := r.find(gvk.GroupKind(), func(t *table) []*object {
		for _, namespace := range []string{key.Namespace, ""} { // clients ignore it for cluster-scoped kinds
			if o := t.get(namespace, key.Name); o != nil {
				return []*object{o}
			}
		}
		return nil
	})
	if found == nil {
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		return apierrors.NewNotFound(plural.GroupResource(), key.Name)
	}
	decoded, err := r.cluster.decodeAs(found[0], gvk.Version, into)
	if err != nil {
		return err
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(decoded).Elem())
	return nil
}

func (r reader) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	gvk, err := apiutil.GVKForObject(into, r.scheme)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	blank, err := r.blankItem(into, gvk)
	if err != nil {
		return err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	chosen := newSelector(options.Namespace, options.LabelSelector, options.FieldSelector)
	found := r.find(gvk.GroupKind(), func(t *table) []*object { return t.list(chosen) })
	items := make([]runtime.Object, len(found))
	for i, o := range found {
		if items[i], err = r.cluster.decodeAs(o, gvk.Version, blank); err != nil {
			return err
		}
	}
	return meta.SetList(into, items)
}

func (r reader) find(kind schema.GroupKind, search func(*table) []*object) []*object {
	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	if t := r.cluster.kinds[kind]; t != nil {
		return search(t)
	}
	return nil
}

func (r reader) blankItem(list client.ObjectList, gvk schema.GroupVersionKind) (runtime.Object, error) {
	switch list.(type) {
	case *unstructured.UnstructuredList:
		return &unstructured.Unstructured{}, nil
	case *metav1.PartialObjectMetadataList:
		return &metav1.PartialObjectMetadata{}, nil
	default:
		return r.scheme.New(gvk)
	}
}
