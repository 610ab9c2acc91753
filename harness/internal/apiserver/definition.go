package apiserver

import (
	"path"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// CRDs is the resource of CustomResourceDefinitions.
var CRDs = apiextensionsv1.Resource("customresourcedefinitions")

// KeyPrefix begins every key that a server keeps in etcd.
const KeyPrefix = "/registry"

// StorageKey returns the key of a custom resource in etcd. The embedded server
// keeps built-in kinds under such keys too.
func StorageKey(resource schema.GroupResource, namespace, name string) string {
	return path.Join(KeyPrefix, resource.Group, resource.Resource, namespace, name)
}

// LongAgo dates the conditions of every CRD. The wall clock would not replay, and
// a server delays creations for as long as their CRD is newly established.
var LongAgo = metav1.Unix(1, 0)

// InitialCRD returns a CRD as it is in a cluster that starts with it.
func InitialCRD(given *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	crd := given.DeepCopy()
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	crd.UID, crd.ResourceVersion, crd.Generation, crd.CreationTimestamp = types.UID(crd.Name), "1", 1, LongAgo
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	Establish(crd)
	return crd
}

// Establish gives a defaulted CRD the status that kube-apiserver's naming and
// establishing controllers would give it.
func Establish(crd *apiextensionsv1.CustomResourceDefinition) {
	crd.Status.AcceptedNames = crd.Spec.Names
	if stored, err := apihelpers.GetCRDStorageVersion(crd); err == nil && !apihelpers.IsStoredVersion(crd, stored) {
		crd.Status.StoredVersions = append(slices.Clip(crd.Status.StoredVersions), stored)
	}
	if apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return
	}
	crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{
		Type: apiextensionsv1.NamesAccepted, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: LongAgo,
		Reason: "NoConflicts", Message: "no conflicts found",
	}, {
		Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: LongAgo,
		Reason: "InitialNamesAccepted", Message: "the initial names have been accepted",
	}}
}

// Definitions are the CRDs of a cluster.
type Definitions map[schema.GroupResource]*Definition

// HasGroup reports whether any of the CRDs is in an API group.
func (all Definitions) HasGroup(group string) bool {
	for resource := range all {
		if resource.Group == group {
			return true
		}
	}
	return false
}

// A Definition is what a CRD says about serving its kind. It never changes, and
// CRDs with the same spec share one.
type Definition struct {
	// CRD is defaulted. Only its name and its spec are to be relied on.
	CRD     *apiextensionsv1.CustomResourceDefinition
	schemas map[string]func() (*structuralschema.Structural, error)
}

// NewDefinition returns the definition of a defaulted CRD, which it keeps.
func NewDefinition(crd *apiextensionsv1.CustomResourceDefinition) *Definition {
	d := &Definition{CRD: crd, schemas: map[string]func() (*structuralschema.Structural, error){}}
	for _, version := range crd.Spec.Versions {
		d.schemas[version.Name] = sync.OnceValues(func() (*structuralschema.Structural, error) {
			var internal apiextensions.JSONSchemaProps
			given := version.Schema.OpenAPIV3Schema
			if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(given, &internal, nil); err != nil {
				return nil, err
			}
			return structuralschema.NewStructural(&internal)
		})
	}
	return d
}

// Resource returns the resource that d defines.
func (d *Definition) Resource() schema.GroupResource {
	return schema.GroupResource{Group: d.CRD.Spec.Group, Resource: d.CRD.Spec.Names.Plural}
}

// Version returns nil if d has no such version, served or not.
func (d *Definition) Version(name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i := range d.CRD.Spec.Versions {
		if version := &d.CRD.Spec.Versions[i]; version.Name == name {
			return version
		}
	}
	return nil
}

// Serves reports whether requests may name a version.
func (d *Definition) Serves(version string) bool {
	return d.Version(version) != nil && d.Version(version).Served
}

// Stores reports whether a version is the one in which objects are written to storage.
func (d *Definition) Stores(version string) bool {
	return d.Version(version) != nil && d.Version(version).Storage
}

// Schema returns the schema of a version, or nil if d has no such version.
func (d *Definition) Schema(version string) (*structuralschema.Structural, error) {
	if compile := d.schemas[version]; compile != nil {
		return compile()
	}
	return nil, nil
}

// Converts reports whether a webhook converts between d's versions. It is false
// for nil, which stands for a built-in kind.
func (d *Definition) Converts() bool { return d != nil && converts(d.CRD.Spec) }

func converts(spec apiextensionsv1.CustomResourceDefinitionSpec) bool {
	return len(spec.Versions) > 1 && spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// SharedName returns a name that both d and another CRD of its group claim, or "".
func (d *Definition) SharedName(other *apiextensionsv1.CustomResourceDefinition) string {
	if other.Spec.Group != d.CRD.Spec.Group || other.Name == d.CRD.Name {
		return ""
	}
	ours, theirs := d.CRD.Spec.Names, other.Spec.Names
	for _, name := range append([]string{theirs.Plural, theirs.Singular}, theirs.ShortNames...) {
		if name == ours.Plural || name == ours.Singular || slices.Contains(ours.ShortNames, name) {
			return name
		}
	}
	for _, kind := range []string{theirs.Kind, theirs.ListKind} {
		if kind == ours.Kind || kind == ours.ListKind {
			return kind
		}
	}
	return ""
}

// WorkingCopy returns the CRD for a server to serve, which sends its conversions
// to the [Conversions] at address. The copy shares its schemas with d.
func (d *Definition) WorkingCopy(address apiextensionsv1.WebhookClientConfig) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{Spec: d.CRD.Spec}
	crd.Name = d.CRD.Name
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "unapproved") // groups of k8s.io need one
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	if d.Converts() {
		crd.Spec.Conversion.Strategy = apiextensionsv1.WebhookConverter
		crd.Spec.Conversion.Webhook = &apiextensionsv1.WebhookConversion{ClientConfig: &address, ConversionReviewVersions: []string{"v1"}}
	}
	return crd
}
