package embedded

import (
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// customKind is what the shortcut needs of a CRD's storage version. The real
// handler builds the same, but keeps it to itself.
type customKind struct {
	apiVersion string
	schema     *structuralschema.Structural
	types      managedfields.TypeConverter
	// strategies is by subresource: "", and "status" if there is one.
	strategies map[string]rest.RESTUpdateStrategy
}

func compileKind(
	crd *apiextensionsv1.CustomResourceDefinition, version apiextensionsv1.CustomResourceDefinitionVersion,
) (*customKind, error) {
	var v apiextensions.CustomResourceDefinitionVersion
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(&version,
		&v, nil); err != nil {
		return nil, err
	}
	properties := v.Schema.OpenAPIV3Schema
	structural, err := structuralschema.NewStructural(properties)
	if err != nil {
		return nil, err
	}
	k := &customKind{apiVersion: crd.Spec.Group + "/" + v.Name, schema: structural.DeepCopy()}
	if err := defaulting.PruneDefaults(k.schema); err != nil {
		return nil, err
	}
	models, err := builder.BuildOpenAPIV3(crd, v.Name, builder.Options{})
	if err != nil {
		return nil, err
	}
	if k.types, err = managedfields.NewTypeConverter(models.Components.Schemas, false); err != nil {
		return nil, err
	}

	validator := newChangeValidator(*properties)
	if v.Subresources == nil {
		v.Subresources = &apiextensions.CustomResourceSubresources{}
	}
	main := customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
		schema.GroupVersionKind{Group: crd.Spec.Group, Version: v.Name, Kind: crd.Spec.Names.Kind},
		validator, validator.properties["status"], k.schema, v.Subresources.Status, v.Subresources.Scale, nil)
	k.strategies = map[string]rest.RESTUpdateStrategy{"": main}
	if v.Subresources.Status != nil {
		k.strategies["status"] = customresource.NewStatusStrategy(main)
	}
	return k, nil
}

// decode reads a stored object.
func (k *customKind) decode(value []byte) (*unstructured.Unstructured, owners, error) {
	const managedFields = "metadata.managedFields"
	object := &unstructured.Unstructured{}
	remainder, err := sjson.DeleteBytes(value, managedFields)
	if err == nil {
		err = utiljson.Unmarshal(remainder, &object.Object)
	}
	if err != nil {
		return nil, nil, err
	}
	if object.GetAPIVersion() != k.apiVersion { // it was stored under an earlier storage version
		return nil, nil, errNotPlain
	}
	defaulting.Default(object.Object, k.schema)
	owners, err := decodeOwners(gjson.GetBytes(value, managedFields).Raw, object.GetAPIVersion())
	return object, owners, err
}

// coerce prunes and defaults a patched object. It fails where the real handler
// would warn of an unknown field.
func (k *customKind) coerce(object *unstructured.Unstructured, metadataChanged bool) error {
	if metadataChanged {
		metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object,
			objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
		if err != nil || len(unknown) > 0 || objectmeta.SetObjectMeta(object.Object, metadata) != nil {
			return errNotPlain
		}
	}
	pruned := pruning.PruneWithOptions(object.Object, k.schema, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, k.schema)
	invalid, unknown := objectmeta.CoerceWithOptions(nil, object.Object,
		k.schema, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil || len(pruned)+len(unknown) > 0 {
		return errNotPlain
	}
	defaulting.Default(object.Object, k.schema)
	return nil
}

// compare returns the fields that a patch changed, less those that its endpoint
// ignores.
func (k *customKind) compare(old, patched *unstructured.Unstructured, subresource string) (*typed.Comparison, error) {
	var sides [2]*typed.TypedValue
	before, after := differingParts(old.Object, patched.Object)
	for i, parts := range []map[string]any{before, after} {
		parts["apiVersion"], parts["kind"] = old.GetAPIVersion(), old.GetKind()
		var err error
		if sides[i], err = k.types.ObjectToTyped(&unstructured.Unstructured{Object: parts}, typed.AllowDuplicates); err != nil {
			return nil, err
		}
	}
	changes, err := sides[0].Compare(sides[1])
	if err != nil {
		return nil, err
	}
	ignored := k.strategies[subresource].(rest.ResetFieldsStrategy).GetResetFields()
	return changes.ExcludeFields(ignored[fieldpath.APIVersion(old.GetAPIVersion())]), nil
}
