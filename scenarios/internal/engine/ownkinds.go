package engine

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/scenarios/internal/admission"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

// A kind whose CRD the script brings is the user's own. Its objects go to the API
// server as they are written, and meet the user's webhooks in place of the bundled checks.

var crdKind = apiextensionsv1.Kind("CustomResourceDefinition")

// learnKinds lets later lines name the kinds that a manifest defines.
func (c *checker) learnKinds(written []manifest.Object) error {
	for _, o := range written {
		if o.GroupVersionKind().GroupKind() != crdKind {
			continue
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if want := apiextensionsv1.SchemeGroupVersion.String(); o.GetAPIVersion() != want {
			return o.Errorf("apiVersion", "%s is no longer served; want %s", o.GetAPIVersion(), want)
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, crd); err != nil {
			return o.Errorf("", "%s %s: %w", o.GetKind(), o.GetName(), err)
		}
		if err := checkContract(crd); err != nil && !c.Bare {
			return o.Errorf("metadata.name", "%w", err)
		}
		c.CRDs = append(c.CRDs, crd)
	}
	c.known.crds = c.CRDs
	return nil
}

func (c *checker) isOwn(kind schema.GroupKind) bool {
	return c.Bare || kind == crdKind || c.known.crd(kind) != nil
}

func (r *Run) learnKinds(written []manifest.Object) {
	for _, o := range written {
		if o.GroupVersionKind().GroupKind() == crdKind {
			group, _, _ := unstructured.NestedString(o.Object, "spec", "group") // the checker has read both
			kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
			r.ownKinds[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
}

func (r *Run) isOwn(o *unstructured.Unstructured) bool {
	kind := o.GroupVersionKind().GroupKind()
	return r.bare || kind == crdKind || r.ownKinds[kind]
}

// admit returns an object as it is to be sent. Old is the one that it replaces, or nil.
func (r *Run) admit(o, old *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if r.isOwn(o) {
		return o.DeepCopy(), nil
	}
	return admission.Admit(r.World.Context(), o, old)
}
