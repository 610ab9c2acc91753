package embedded

import (
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// scheme holds the built-in kinds.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	// The handlers convert to an internal version; the same Go type serves as both.
	add := func(version schema.GroupVersion, objects ...runtime.Object) {
		s.AddKnownTypes(version, objects...)
		s.AddKnownTypes(schema.GroupVersion{Group: version.Group, Version: runtime.APIVersionInternal}, objects...)
	}
	for _, k := range kinds {
		add(k.version, k.object, k.list)
		s.AddTypeDefaultingFunc(k.object, setDefaults)
		utilruntime.Must(s.AddFieldLabelConversionFunc(k.version.WithKind(k.name()), k.checkFieldLabel))
	}
	for version := range builtinVersions() {
		metav1.AddToGroupVersion(s, version)
	}
	add(policyv1.SchemeGroupVersion, &policyv1.Eviction{})
	add(autoscalingv1.SchemeGroupVersion, &autoscalingv1.Scale{})
	return s
})

var codecs = sync.OnceValue(func() serializer.CodecFactory { return serializer.NewCodecFactory(scheme()) })

func (k kind) storageCodec() runtime.Codec {
	binary := protobuf.NewSerializer(scheme(), scheme())
	return codecs().CodecForVersions(binary, binary, k.version, runtime.InternalGroupVersioner)
}

// builtinTypes gives field management the schemas of the built-in kinds. They
// are slow to parse, and only writes need them.
type builtinTypes struct{}

var parsedTypes = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme()) })

func (builtinTypes) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return parsedTypes().ObjectToTyped(object, options...)
}

func (builtinTypes) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return parsedTypes().TypedToObject(value)
}
