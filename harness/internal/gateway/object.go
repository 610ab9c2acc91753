package gateway

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// An object is one version of a Kubernetes object. It never changes.
type object struct {
	target
	stamps stamps
	kind   string
	// document is the object's JSON, with virtual metadata.
	document []byte

	labels     labels.Set
	owners     []metav1.OwnerReference
	finalizers []string

	mu      sync.Mutex
	decoded map[reflect.Type]runtime.Object
}

func newObject(resource schema.GroupVersionResource, document []byte, s stamps) *object {
	o := &object{target: target{resource: resource}, stamps: s, kind: gjson.GetBytes(document, "kind").Str, document: document}
	// Every version is kept, and a string that was not cloned would keep a copy of all its metadata.
	gjson.GetBytes(document, "metadata").ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "namespace":
			o.namespace = strings.Clone(value.Str)
		case "name":
			o.name = strings.Clone(value.Str)
		case "labels":
			o.labels = labels.Set{}
			for name, label := range value.Map() {
				o.labels[strings.Clone(name)] = strings.Clone(label.Str)
			}
		case "finalizers":
			for _, finalizer := range value.Array() {
				o.finalizers = append(o.finalizers, strings.Clone(finalizer.Str))
			}
		case "ownerReferences":
			_ = json.Unmarshal([]byte(value.Raw), &o.owners) // the server has validated them
		}
		return true
	})
	return o
}

func (o *object) uid() types.UID { return types.UID(o.stamps.uid) }

func (o *object) deleting() bool { return !o.stamps.deleted.IsZero() }

// finalizing reports whether o is being deleted and waits for this finalizer.
func (o *object) finalizing(finalizer string) bool {
	return o.deleting() && slices.Contains(o.finalizers, finalizer)
}

// json returns the document of o, which may be nil.
func (o *object) json() []byte {
	if o == nil {
		return nil
	}
	return o.document
}

// A view is the form in which a caller wants objects. The zero view leaves them as they are.
type view struct {
	version      schema.GroupVersion
	metadataOnly bool
}

func (q *request) view() view {
	if q.asStored {
		return view{}
	}
	return view{q.resource.GroupVersion(), q.wantsMetadata()}
}

// render returns o in the form v. It only renames the version: a kind with a
// conversion webhook is served by a [convertedRead].
func (o *object) render(v view) []byte {
	switch {
	case v.metadataOnly:
		return onlyMetadata(o.document)
	case !v.version.Empty() && v.version != o.resource.GroupVersion():
		return setString(o.document, "apiVersion", v.version.String())
	default:
		return o.document
	}
}

var partialKind = metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata")

func onlyMetadata(document []byte) []byte {
	return slices.Concat(typeHeader(partialKind), []byte(`"metadata":`), []byte(gjson.GetBytes(document, "metadata").Raw), []byte("}"))
}

// typeHeader opens a JSON object of the given kind.
func typeHeader(gvk schema.GroupVersionKind) []byte {
	return []byte(`{"kind":"` + gvk.Kind + `","apiVersion":"` + gvk.GroupVersion().String() + `",`)
}

// kindOf returns the kind of the objects that a caller gets.
func (v view) kindOf(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if v.metadataOnly {
		return partialKind
	}
	return gvk
}

// decode returns a copy of o as the type of blank. Decoding is done once per type.
func (o *object) decode(blank runtime.Object) (runtime.Object, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	goType := reflect.TypeOf(blank)
	if o.decoded[goType] == nil {
		decoded := reflect.New(goType.Elem()).Interface().(runtime.Object)
		if err := json.Unmarshal(o.document, decoded); err != nil {
			return nil, err
		}
		if o.decoded == nil {
			o.decoded = map[reflect.Type]runtime.Object{}
		}
		o.decoded[goType] = decoded
	}
	return o.decoded[goType].DeepCopyObject(), nil
}

// forget drops what decode has kept, once o has been replaced.
func (o *object) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.decoded = nil
}
